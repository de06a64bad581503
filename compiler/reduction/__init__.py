"""Reductions of a game's states that keep the answer to one question. `quotient.reduce_states` applies them all."""
