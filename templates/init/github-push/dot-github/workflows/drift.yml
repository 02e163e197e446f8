# Fails, with the plan as its summary, when the firewall differs from main or breaches an assertion.
name: Drift

on:
  schedule:
    - cron: "41 5 * * *"
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash # with pipefail

concurrency:
  group: pfgitops-drift # not Apply's, where it would displace a waiting run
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

  drift:
    name: Compare the firewall with main
    if: github.ref == 'refs/heads/main' && !endsWith(github.api_url, '/api/v1')
    runs-on: [self-hosted, pfgitops]
    environment: firewall-plan
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ github.ref }} # the head of the branch, even when an old run is run again
          fetch-depth: 0 # for the guard against older commits
      - name: Install pfgitops
        run: bash .github/pfgitops/install.sh
      - name: Plan, and list what is reachable
        env:
          PFSENSE_URL: ${{ vars.PFSENSE_URL }}
          PFSENSE_USERNAME: ${{ vars.PFSENSE_USERNAME }}
          PFSENSE_SSLFINGERPRINT: ${{ vars.PFSENSE_SSLFINGERPRINT }}
          PFSENSE_PASSWORD: ${{ secrets.PFSENSE_PASSWORD }}
          PFGITOPS_SKIP: ${{ vars.PFGITOPS_SKIP }}
          # One line for each {secret: NAME}.
          PFGITOPS_SECRET_STATS: ${{ secrets.PFGITOPS_SECRET_STATS }}
        run: |
          status=0
          pfgitops plan --exit-code --format markdown >>"$GITHUB_STEP_SUMMARY" || status=$?
          if [ "$status" = 1 ]; then exit 1; fi # it may be a refused login, which must not be tried again
          echo >>"$GITHUB_STEP_SUMMARY"
          pfgitops exposure --format markdown >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
