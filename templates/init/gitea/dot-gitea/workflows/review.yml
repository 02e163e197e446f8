# Says what a pull request would change. It runs the pull request's files, and Gitea hands it every secret of the
# repository and its owner, so keep none there.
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
  review:
    name: Check and review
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
        run: bash .gitea/pfgitops/install.sh
      - name: Check and review
        id: review
        run: |
          echo "**The latest commit has no review, because its check failed.** Read the job's log. If the fragments" \
            "are out of date, run \`pfgitops render\` and commit them." >"$RUNNER_TEMP/review.md"
          pfgitops render --check --keep-going
          base=$(git merge-base "origin/$GITHUB_BASE_REF" HEAD) # Gitea checks out the branch, not a merge
          status=0
          pfgitops diff "$base" HEAD --format markdown >"$RUNNER_TEMP/draft.md" || status=$?
          if [ -s "$RUNNER_TEMP/draft.md" ]; then mv "$RUNNER_TEMP/draft.md" "$RUNNER_TEMP/review.md"; fi
          cat "$RUNNER_TEMP/review.md"
          exit "$status" # 4 if the change breaches an assertion
      - name: Comment # after a failure too, so that no earlier review stays
        # A fork has a read-only token, and gets the log alone.
        if: >-
          !cancelled() && steps.review.outcome != 'skipped'
          && github.event.pull_request.head.repo.full_name == github.repository
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: pfgitops forge comment "$RUNNER_TEMP/review.md"
