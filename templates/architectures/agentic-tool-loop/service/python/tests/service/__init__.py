"""Offline tests of the run routes."""
