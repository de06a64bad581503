"""What a green result leaves open: code that no run reaches, weak contracts, and doubles."""
