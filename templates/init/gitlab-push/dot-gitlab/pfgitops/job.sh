#!/usr/bin/env bash
# `job.sh NAME` runs the commands of that job in .gitlab-ci.yml.
set -euo pipefail

tls=$(mktemp -d)
trap 'rm -rf "$tls"' EXIT
trap : TERM # a cancelled job waits for pfgitops, which finishes its transaction

# `scope` says what is planned. Only a pipeline that a person started can pass a guard.
scope=("--secrets-dir=$tls")
guards=()
if [ "$CI_PIPELINE_SOURCE" = web ]; then
  read -ra guards <<<"${GUARD_FLAGS:-}"
  if [ -n "${TAKE_OVER:-}" ]; then scope+=("--take-over=$TAKE_OVER"); fi
fi

# The plan stops at a certificate that lacks its Secret, unless that certificate is skipped.
fetch_secrets() {
  pfgitops secrets --rev "$1" --output "$tls" ||
    echo "A Secret was not fetched. Check the variable KUBECONFIG of this job's environment." >&2
}

refresh() {
  local merge=()
  if [ "${PFGITOPS_AUTO_MERGE:-}" = true ]; then merge=(--merge); fi
  pfgitops render --live --keep-going
  pfgitops forge propose "${merge[@]}"
}

# Leaves digest.txt empty if there is nothing to apply.
plan() {
  local status=0
  : >digest.txt
  pfgitops render --check --keep-going
  fetch_secrets HEAD
  pfgitops plan --exit-code "${scope[@]}" "${guards[@]}" | tee plan.txt || status=$?
  if [ "$status" != 3 ]; then return "$status"; fi
  pfgitops plan --format json "${scope[@]}" "${guards[@]}" |
    python3 -c 'import json, sys; print(json.load(sys.stdin)["digest"])' >digest.txt
  if ! grep --quiet --fixed-strings --file digest.txt plan.txt; then
    echo "The firewall changed while it was being planned. Run this again." >&2
    return 1
  fi
  # The plan has judged the assertions, so a breach that is already there (exit 4) stops nothing.
  pfgitops exposure "${scope[@]}" | tee -a plan.txt || [ $? = 4 ]
}

apply() {
  local digest
  digest=$(cat digest.txt)
  if [ -z "$digest" ]; then
    echo "The plan was empty, so there is nothing to apply."
    return
  fi
  fetch_secrets HEAD
  pfgitops apply --expect "$digest" "${scope[@]}" "${guards[@]}"
}

drift() {
  local status=0
  pfgitops plan --exit-code || status=$?
  if [ "$status" = 1 ]; then return 1; fi # it may be a refused login, which must not be tried again
  pfgitops exposure
  return "$status"
}

# From the commit that the firewall already has, never from one that waits or was refused.
renew() {
  local commit
  commit=$(pfgitops status --last-commit)
  fetch_secrets "$commit"
  pfgitops apply --rev "$commit" --only certs --secrets-dir "$tls"
}

"$1"
