#!/usr/bin/env bash
# `secrets.sh COMMIT` fetches the TLS Secrets that a commit names, if any. The runner empties RUNNER_TEMP after the job.
set -euo pipefail

kubeconfig=$(mktemp "$RUNNER_TEMP/kubeconfig.XXXXXX")
trap 'rm -f "$kubeconfig"' EXIT
printenv KUBECONFIG_YAML >"$kubeconfig"
# The plan stops at a certificate that lacks its Secret, unless that certificate is skipped.
pfgitops secrets --rev "$1" --kubeconfig "$kubeconfig" --output "$RUNNER_TEMP/tls" ||
  echo "::warning::A Secret was not fetched. Check the secret KUBECONFIG_YAML of this job's environment."
