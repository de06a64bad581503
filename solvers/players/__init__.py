"""The strategies behind `best_play` and `strong_play`."""
