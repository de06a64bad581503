"""Python source to a typed expression graph."""
