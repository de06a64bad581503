"""Python's operators and protocols on symbolic values."""
