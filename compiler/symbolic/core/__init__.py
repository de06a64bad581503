"""Symbolic values, and the state of a path."""
