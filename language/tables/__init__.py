"""The game's data files, as tuples of rows."""
