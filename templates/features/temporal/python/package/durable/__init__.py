"""Runs on Temporal, which decides who works on a run. The store holds what happened.

To read it, start at `workflow.py`, then `activity.py`.
"""
