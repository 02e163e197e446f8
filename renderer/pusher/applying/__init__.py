"""Carrying plans out: the transaction, the probes, and the order of several firewalls."""
