"""The rules and policies of the three reference systems."""
