"""The balance sheet of a game: restricted play, and short decision trees that are fitted to best play."""
