"""Reductions for rules that run in CPython: suspending a step at its draws, and merging equal snapshots."""
