"""Offline tests of the team."""
