"""Finding contracts and running them."""
