"""Tests of the ways through HAProxy."""
