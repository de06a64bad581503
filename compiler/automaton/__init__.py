"""One question about a game, as a control-flow automaton whose locations hold only the values that it still needs."""
