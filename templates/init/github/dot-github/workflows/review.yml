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
        run: bash .github/pfgitops/install.sh
      - name: Check
        run: pfgitops render --check --keep-going
      - name: Review
        id: review
        run: |
          status=0
          pfgitops diff HEAD^1 HEAD --format markdown >"$RUNNER_TEMP/review.md" || status=$?
          cat "$RUNNER_TEMP/review.md" >>"$GITHUB_STEP_SUMMARY"
          if [ "$status" != 4 ]; then exit "$status"; fi
          echo "breach=true" >>"$GITHUB_OUTPUT"
      - name: Comment # forks and Dependabot have a read-only token, and get the summary alone
        if: github.event.pull_request.head.repo.full_name == github.repository && github.event.pull_request.user.login != 'dependabot[bot]'
        env:
          GITHUB_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: bash .github/pfgitops/forge.sh comment "$RUNNER_TEMP/review.md"
      - name: Assertions # last, so that the review is posted first
        if: steps.review.outputs.breach == 'true'
        run: |
          echo "::error::This change breaches an assertion. The review gives an example connection."
          exit 4
