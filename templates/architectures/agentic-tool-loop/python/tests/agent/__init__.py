"""Offline tests of the tool loop."""
