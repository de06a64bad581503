"""The built-in and standard functions, classes and methods that are compiled."""
