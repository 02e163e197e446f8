# shellcheck shell=bash
# Sourced: sets the array `guards` to the flags that a manual run asked for.
read -ra guards <<<"$GUARD_FLAGS"
read -ra entries <<<"$SKIP"
for entry in "${entries[@]}"; do guards+=("--skip=$entry"); done
if [ -n "$TAKE_OVER" ]; then guards+=("--take-over=$TAKE_OVER"); fi
