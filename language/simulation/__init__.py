"""A game that is one call of an ordinary function, with the globals that it changes."""
