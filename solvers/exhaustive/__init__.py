"""Covering every state of a game, and working answers back from its ends."""
