#!/usr/bin/env bash
# Installs pfgitops for the later steps of a job, with the dependencies that its commit locks.
set -euo pipefail

url='@SOURCE_URL@'
commit='@SOURCE_COMMIT@'

if [ -z "$url" ] || [ -z "$commit" ]; then
  echo "::error file=.@FORGE@/pfgitops/install.sh,line=5::Fill in url and commit: pfgitops' git address and a full commit id."
  exit 1
fi
home=$(mktemp -d "$RUNNER_TEMP/pfgitops.XXXXXX")
git init --quiet "$home/source"
git -C "$home/source" fetch --quiet --depth 1 "$url" "$commit"
git -C "$home/source" checkout --quiet --detach "$commit"
python3 -m venv "$home/venv"
"$home/venv/bin/pip" install --quiet --disable-pip-version-check --constraint "$home/source/requirements.lock" "$home/source"
echo "$home/venv/bin" >>"$GITHUB_PATH"
