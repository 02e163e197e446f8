# Says what a pull request would change. It runs the pull request's files, so it gets no secrets and no runner of yours.
name: Review

on:
  pull_request:

permissions: {}

defaults:
  run:
    shell: bash # with pipefail

concurrency:
  group: pfgitops-review-${{ github.ref }}
  cancel-in-progress: true

jobs:
  refuse:
    name: Refuse another forge
    if: endsWith(github.api_url, '/api/v1') # Gitea and Forgejo, which run these files too
    runs-on: ubuntu-24.04
    steps:
      - run: |
          echo "::error::These workflows are unsafe here. Delete .github and its secrets, then run: pfgitops init --forge gitea"
          exit 1

  review:
    name: Check and review
    if: ${{ !endsWith(github.api_url, '/api/v1') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write # keeps one comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0 # the base, and the commits before it that a change might undo
      - name: Install pfgitops
        run: bash .github/pfgitops/install.sh
      - name: Check and review
        id: review
        run: |
          echo "**The latest commit has no review, because its check failed.** Read the job's log. If the fragments" \
            "are out of date, run \`pfgitops render\` and commit them." >"$RUNNER_TEMP/review.md"
          pfgitops render --check --keep-going
          status=0
          pfgitops diff HEAD^1 HEAD --format markdown >"$RUNNER_TEMP/draft.md" || status=$?
          if [ -s "$RUNNER_TEMP/draft.md" ]; then mv "$RUNNER_TEMP/draft.md" "$RUNNER_TEMP/review.md"; fi
          cat "$RUNNER_TEMP/review.md" >>"$GITHUB_STEP_SUMMARY"
          exit "$status" # 4 if the change breaches an assertion
      - name: Comment # after a failure too, so that no earlier review stays
        # Forks and Dependabot have a read-only token, and get the summary alone.
        if: >-
          !cancelled() && steps.review.outcome != 'skipped'
          && github.event.pull_request.head.repo.full_name == github.repository
          && github.event.pull_request.user.login != 'dependabot[bot]'
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: pfgitops forge comment "$RUNNER_TEMP/review.md"
