"""`no_gain_loop`: finding loops that gain for ever, and proving that there are none."""
