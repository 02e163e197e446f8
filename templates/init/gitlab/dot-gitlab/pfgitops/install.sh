#!/usr/bin/env bash
# Installs pfgitops in .pfgitops/venv, with the dependencies that its commit locks.
set -euo pipefail

url='@SOURCE_URL@'
commit='@SOURCE_COMMIT@'

if [ -z "$url" ] || [ -z "$commit" ]; then
  echo ".gitlab/pfgitops/install.sh:5: Fill in url and commit: pfgitops' git address and a full commit id." >&2
  exit 1
fi
rm -rf .pfgitops
git init --quiet .pfgitops/source
git -C .pfgitops/source fetch --quiet --depth 1 "$url" "$commit"
git -C .pfgitops/source checkout --quiet --detach "$commit"
python3 -m venv .pfgitops/venv
.pfgitops/venv/bin/pip install --quiet --disable-pip-version-check --constraint .pfgitops/source/requirements.lock .pfgitops/source
