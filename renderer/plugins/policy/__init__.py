"""The `policy` setting, and its enforcement."""
