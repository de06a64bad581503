"""The whole distribution of a value at the end of a game, from one pass."""
