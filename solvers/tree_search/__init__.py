"""Monte Carlo tree search in native code, for `strong_play` and for bounds on best play."""
