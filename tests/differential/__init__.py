"""`pfgitops exposure` on random firewalls, against real packets."""
