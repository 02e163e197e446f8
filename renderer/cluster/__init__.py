"""Files or the live API in, small typed objects out; selectors; the snapshot."""
