"""Enumerating the inputs of a contract that returns a bool or asserts, smallest first."""
