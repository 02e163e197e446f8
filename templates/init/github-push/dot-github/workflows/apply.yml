# Plans the head of main, then applies that plan and no other. Once a day, it renews the certificates.
name: Apply

on:
  push:
    branches: [main]
  schedule:
    - cron: "11 5 * * *"
  workflow_dispatch:
    inputs:
      adopt:
        description: Take charge of hand-made entries that have a wanted name
        type: boolean
      allow-deletes:
        description: Allow many deletions, or deleting an adopted entry or a last server
        type: boolean
      overwrite-drift:
        description: Undo edits that were made to our entries on the firewall
        type: boolean
      allow-older:
        description: Allow a commit that is older than the one last applied, or undoes it
        type: boolean
      allow-pending:
        description: Restart a service that has saved but unapplied GUI edits
        type: boolean
      allow-exposure:
        description: Allow opening the GUI's or SSH's port to the internet, or forwarding it
        type: boolean
      take-over:
        description: Another owner, all of whose entries to take
        type: string
      skip:
        description: Entries to leave alone, separated by spaces
        type: string

permissions: {}

defaults:
  run:
    shell: bash # with pipefail

concurrency:
  # A renewal has a group of its own, so that it neither waits for an approval nor displaces a pending run.
  group: pfgitops-${{ github.event_name == 'schedule' && 'renew' || 'apply' }}
  cancel-in-progress: false

env:
  GUARD_FLAGS: >-
    ${{ inputs.adopt && '--adopt' || '' }}
    ${{ inputs.allow-deletes && '--allow-deletes' || '' }}
    ${{ inputs.overwrite-drift && '--overwrite-drift' || '' }}
    ${{ inputs.allow-older && '--allow-older' || '' }}
    ${{ inputs.allow-pending && '--allow-pending' || '' }}
    ${{ inputs.allow-exposure && '--allow-exposure' || '' }}
  TAKE_OVER: ${{ inputs.take-over }}
  SKIP: ${{ inputs.skip }}

jobs:
  refuse:
    name: Refuse another forge
    if: endsWith(github.api_url, '/api/v1') # Gitea and Forgejo, which run these files too
    runs-on: ubuntu-24.04
    steps:
      - run: |
          echo "::error::These workflows are unsafe here. Delete .github and its secrets, then run: pfgitops init --forge gitea"
          exit 1

  plan:
    name: Check and plan
    if: github.event_name != 'schedule' && github.ref == 'refs/heads/main' && !endsWith(github.api_url, '/api/v1')
    runs-on: [self-hosted, pfgitops]
    environment: firewall-plan
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      digest: ${{ steps.plan.outputs.digest }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ github.ref }} # the head of the branch, even when an old run is run again
          fetch-depth: 0 # for the guard against older commits
      - name: Install pfgitops
        run: bash .github/pfgitops/install.sh
      - name: Check
        run: pfgitops render --check --keep-going
      - name: Fetch the certificates' Secrets
        env:
          KUBECONFIG_YAML: ${{ secrets.KUBECONFIG_YAML }}
        run: bash .github/pfgitops/secrets.sh HEAD
      - name: Plan, and list what would be reachable
        id: plan
        env:
          PFSENSE_URL: ${{ vars.PFSENSE_URL }}
          PFSENSE_USERNAME: ${{ vars.PFSENSE_USERNAME }}
          PFSENSE_SSLFINGERPRINT: ${{ vars.PFSENSE_SSLFINGERPRINT }}
          PFSENSE_PASSWORD: ${{ secrets.PFSENSE_PASSWORD }}
          PFGITOPS_SKIP: ${{ vars.PFGITOPS_SKIP }}
          # One line for each {secret: NAME}.
          PFGITOPS_SECRET_STATS: ${{ secrets.PFGITOPS_SECRET_STATS }}
        run: |
          source .github/pfgitops/guards.sh
          status=0
          pfgitops plan --exit-code --format markdown "${guards[@]}" >"$RUNNER_TEMP/plan.md" || status=$?
          cat "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"
          if [ "$status" != 3 ]; then exit "$status"; fi
          digest=$(pfgitops plan --format json "${guards[@]}" | jq --exit-status --raw-output .digest)
          if ! grep --quiet --fixed-strings "$digest" "$RUNNER_TEMP/plan.md"; then
            echo "::error::The firewall changed while it was being planned. Run this again."
            exit 1
          fi
          echo >>"$GITHUB_STEP_SUMMARY"
          # For the approver. The plan has already judged the assertions, so this stops nothing.
          pfgitops exposure --format markdown "${scope[@]}" >>"$GITHUB_STEP_SUMMARY" || true
          echo "digest=$digest" >>"$GITHUB_OUTPUT"

  apply:
    name: Apply
    needs: plan
    if: needs.plan.outputs.digest != ''
    runs-on: [self-hosted, pfgitops]
    environment: firewall # give it required reviewers to approve each plan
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
      - name: Fetch the certificates' Secrets
        env:
          KUBECONFIG_YAML: ${{ secrets.KUBECONFIG_YAML }}
        run: bash .github/pfgitops/secrets.sh HEAD
      - name: Apply
        env:
          PFSENSE_URL: ${{ vars.PFSENSE_URL }}
          PFSENSE_USERNAME: ${{ vars.PFSENSE_USERNAME }}
          PFSENSE_SSLFINGERPRINT: ${{ vars.PFSENSE_SSLFINGERPRINT }}
          PFSENSE_PASSWORD: ${{ secrets.PFSENSE_PASSWORD }}
          PFGITOPS_SKIP: ${{ vars.PFGITOPS_SKIP }}
          # One line for each {secret: NAME}.
          PFGITOPS_SECRET_STATS: ${{ secrets.PFGITOPS_SECRET_STATS }}
          DIGEST: ${{ needs.plan.outputs.digest }}
        run: |
          source .github/pfgitops/guards.sh
          exec pfgitops apply --yes --expect "$DIGEST" "${guards[@]}"

  renew:
    name: Renew the certificates
    if: github.event_name == 'schedule' && !endsWith(github.api_url, '/api/v1')
    runs-on: [self-hosted, pfgitops]
    environment: firewall-plan # nobody approves a renewal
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
      - name: Renew # from the commit that the firewall already has, never from one that waits or was refused
        env:
          PFSENSE_URL: ${{ vars.PFSENSE_URL }}
          PFSENSE_USERNAME: ${{ vars.PFSENSE_USERNAME }}
          PFSENSE_SSLFINGERPRINT: ${{ vars.PFSENSE_SSLFINGERPRINT }}
          PFSENSE_PASSWORD: ${{ secrets.PFSENSE_PASSWORD }}
          PFGITOPS_SKIP: ${{ vars.PFGITOPS_SKIP }}
          KUBECONFIG_YAML: ${{ secrets.KUBECONFIG_YAML }}
        run: |
          commit=$(pfgitops status --last-commit)
          bash .github/pfgitops/secrets.sh "$commit"
          exec pfgitops apply --yes --rev "$commit" --only certs --secrets-dir "$RUNNER_TEMP/tls"
