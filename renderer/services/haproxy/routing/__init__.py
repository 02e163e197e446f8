"""HAProxy's rules, read back as routes."""
