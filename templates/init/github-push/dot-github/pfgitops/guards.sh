# shellcheck shell=bash
# Sourced: sets the array `scope` to the flags that say what is planned, and `guards` to those and the guards' flags.
scope=("--secrets-dir=$RUNNER_TEMP/tls")
read -ra entries <<<"$SKIP"
for entry in "${entries[@]}"; do scope+=("--skip=$entry"); done
if [ -n "$TAKE_OVER" ]; then scope+=("--take-over=$TAKE_OVER"); fi
read -ra guards <<<"$GUARD_FLAGS"
guards+=("${scope[@]}")
