"""Choosing objects, host names and nodes."""
