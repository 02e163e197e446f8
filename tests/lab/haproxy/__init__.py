"""The HAProxy package: a generator of haproxy.cfg, and the real daemon."""
