"""Applying by pulling: the clone, a private checkout of its upstream, and what is remembered between runs."""
