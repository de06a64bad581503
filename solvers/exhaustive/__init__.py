"""Covering every state in CPython, with exact fractions."""
