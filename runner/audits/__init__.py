"""Checking the check: coverage, mutants, other readings and doubles."""
