name: Checkout
description: Stands in for actions/checkout. It fetches CHECKOUT_REF from CHECKOUT_REMOTE, as deep as it is asked to.
inputs:
  fetch-depth:
    default: "1"
runs:
  using: composite
  steps:
    - shell: bash
      env:
        DEPTH: ${{ inputs.fetch-depth }}
      run: |
        git init --quiet
        git remote add origin "$CHECKOUT_REMOTE"
        if [ "$DEPTH" = 0 ]; then history='+refs/heads/*:refs/remotes/origin/*'; else history=--depth=$DEPTH; fi
        git fetch --quiet origin "$CHECKOUT_REF" "$history"
        git checkout --quiet FETCH_HEAD
