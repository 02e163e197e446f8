#!/usr/bin/env bash
# What the workflows ask of GitHub: `forge.sh propose`, `forge.sh merge` and `forge.sh comment FILE`.
# The token and the review travel in the environment and in files, never in arguments.
# shellcheck disable=SC2016,SC2153 # the $ in single quotes is jq's, and the workflows set NUMBER
set -euo pipefail
shopt -s inherit_errexit

branch=pfgitops/refresh
title="Follow the cluster"
marker="<!-- pfgitops review -->"

# api METHOD PATH [JQ_ARGUMENTS...]: the last make the request's body.
api() {
  local method=$1 path=$2 body=()
  shift 2
  if [ $# -gt 0 ]; then
    jq --null-input "$@" >"$RUNNER_TEMP/request.json"
    body=(--header "Content-Type: application/json" --data-binary "@$RUNNER_TEMP/request.json")
  fi
  curl --silent --show-error --fail --max-time 60 --request "$method" --header @- "${body[@]}" \
    "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$path" <<<"Authorization: Bearer $GITHUB_TOKEN"
}

remote() {
  GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.$GITHUB_SERVER_URL/.extraheader" \
    GIT_CONFIG_VALUE_0="Authorization: Basic $(printf 'x-access-token:%s' "$GITHUB_TOKEN" | base64 | tr -d '\n')" git "$@"
}

# A change that breaches an assertion (exit 4) is proposed all the same: its review says so, and it is never routine.
review_of() { pfgitops diff "$@" || [ $? = 4 ]; }

class() { review_of "$1" "$2" --format json | jq --raw-output .class; }

# Opens, updates or closes the one pull request that holds what has been rendered in the work tree.
propose() {
  local base number proposed="" change earlier=none review=$RUNNER_TEMP/review.md ignored=()
  base=$(git rev-parse HEAD)
  number=$(api GET "pulls?state=open&head=${GITHUB_REPOSITORY%%/*}:$branch" | jq --raw-output '.[0].number // empty')
  if [ -n "$number" ]; then
    remote fetch --quiet origin "refs/heads/$branch"
    proposed=$(git rev-parse FETCH_HEAD)
  fi
  git add --all
  git -c user.name="github-actions[bot]" -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
    commit --quiet --allow-empty --message "$title"
  if git diff --quiet "$base" HEAD; then
    withdraw "$number"
    return
  fi

  change=$(class "$base" HEAD)
  if [ "$GITHUB_EVENT_NAME" = schedule ]; then
    ignored=(':!cluster.yaml')
    if [ "$change" = none ]; then
      # A manual run's pull request for the snapshot alone stays open.
      if [ -n "$proposed" ]; then earlier=$(class "$proposed^" "$proposed"); fi
      if [ "$earlier" != none ]; then withdraw "$number"; fi
      return
    fi
  fi

  review_of "$base" HEAD --format markdown >"$review"
  cat "$review" >>"$GITHUB_STEP_SUMMARY"
  # Pushing the same change again would discard its approvals and checks.
  if [ -z "$proposed" ] || [ "$(git log -1 --format=%P "$proposed")" != "$base" ] ||
    ! git diff --quiet "$proposed" HEAD -- . "${ignored[@]}"; then
    remote push --quiet --force origin "HEAD:refs/heads/$branch"
    proposed=$(git rev-parse HEAD)
  fi
  if [ -n "$number" ]; then
    api PATCH "pulls/$number" --rawfile body "$review" '{$body}' >/dev/null
  else
    number=$(api POST pulls --rawfile body "$review" --arg title "$title" --arg head "$branch" \
      --arg base "$GITHUB_REF_NAME" '{$title, $head, $base, $body}' | jq --raw-output .number)
  fi
  printf 'number=%s\ncommit=%s\nclass=%s\n' "$number" "$proposed" "$change" >>"$GITHUB_OUTPUT"
}

withdraw() {
  if [ -n "$1" ]; then
    api PATCH "pulls/$1" '{state: "closed"}' >/dev/null
    remote push --quiet origin --delete "$branch"
  fi
}

# Merges pull request $NUMBER if it is still at $COMMIT. A merge by GITHUB_TOKEN starts no workflow, so this starts Apply.
merge() {
  if api PUT "pulls/$NUMBER/merge" --arg sha "$COMMIT" '{$sha, merge_method: "squash"}' >/dev/null; then
    api POST actions/workflows/apply.yml/dispatches --arg ref "$GITHUB_REF_NAME" '{$ref}' >/dev/null
  else
    echo "::warning::Pull request $NUMBER was not merged. Check the branch's rules. The next refresh tries again."
  fi
}

# Keeps one comment on pull request $NUMBER, with the text of a file.
comment() {
  local page=1 comments id text=(--arg marker "$marker" --rawfile review "$1" '{body: ($marker + "\n" + $review)}')
  while comments=$(api GET "issues/$NUMBER/comments?per_page=100&page=$page") || exit; do
    id=$(jq --arg marker "$marker" \
      'first(.[] | select(.user.login == "github-actions[bot]" and (.body | startswith($marker))) | .id)' <<<"$comments")
    if [ -n "$id" ]; then
      api PATCH "issues/comments/$id" "${text[@]}" >/dev/null
      return
    elif [ "$(jq length <<<"$comments")" -lt 100 ]; then
      api POST "issues/$NUMBER/comments" "${text[@]}" >/dev/null
      return
    fi
    page=$((page + 1))
  done
}

"$@"
