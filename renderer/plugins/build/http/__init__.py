"""Hosts and paths into HAProxy's shared frontends."""
