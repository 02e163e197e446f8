"""Choosing a cluster, logging in to it and reaching it, by kubectl's rules."""
