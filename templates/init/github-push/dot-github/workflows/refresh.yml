# Keeps one pull request with what has changed in the cluster.
name: Refresh

on:
  schedule:
    - cron: "7,22,37,52 * * * *"
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash # with pipefail

concurrency:
  group: pfgitops-refresh
  cancel-in-progress: false

jobs:
  refuse:
    name: Refuse another forge
    if: endsWith(github.api_url, '/api/v1') # Gitea and Forgejo, which run these files too
    runs-on: ubuntu-24.04
    steps:
      - run: |
          echo "::error::These workflows are unsafe here. Delete .github and its secrets, then run: pfgitops init --forge gitea"
          exit 1

  refresh:
    name: Render and propose
    if: github.ref == 'refs/heads/main' && !endsWith(github.api_url, '/api/v1')
    runs-on: [self-hosted, pfgitops]
    environment: cluster
    timeout-minutes: 15
    permissions:
      contents: write # pushes the branch pfgitops/refresh
      pull-requests: write # opens, updates and closes its pull request
    outputs:
      commit: ${{ steps.propose.outputs.commit }}
      class: ${{ steps.propose.outputs.class }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ github.ref }} # the head of the branch, even when an old run is run again
          fetch-depth: 0
      - name: Install pfgitops
        run: bash .github/pfgitops/install.sh
      - name: Render
        env:
          KUBECONFIG_YAML: ${{ secrets.KUBECONFIG_YAML }}
        run: |
          kubeconfig=$(mktemp "$RUNNER_TEMP/kubeconfig.XXXXXX")
          trap 'rm -f "$kubeconfig"' EXIT
          printenv KUBECONFIG_YAML >"$kubeconfig"
          pfgitops render --live --keep-going --kubeconfig "$kubeconfig"
      - name: Check # here too, since GITHUB_TOKEN's pull requests do not start Review by themselves
        run: pfgitops render --check --keep-going
      - name: Propose
        id: propose
        env:
          GITHUB_TOKEN: ${{ secrets.PFGITOPS_PULL_REQUEST_TOKEN || github.token }}
        run: pfgitops forge propose

  merge:
    name: Merge a routine change
    needs: refresh
    if: vars.PFGITOPS_AUTO_MERGE == 'true' && needs.refresh.outputs.class == 'routine'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # merges
      pull-requests: read # finds the pull request
      actions: write # starts Apply
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0 # the commits that a change might undo
      - name: Install pfgitops
        run: bash .github/pfgitops/install.sh
      - name: Merge # a merge by GITHUB_TOKEN starts no workflow, so this starts Apply
        env:
          GITHUB_TOKEN: ${{ github.token }}
          COMMIT: ${{ needs.refresh.outputs.commit }}
        run: pfgitops forge merge --commit "$COMMIT" --start apply.yml
