"""The game's own program, and talking to it."""
