"""`random` and `numpy.random` in terms of `play`. CPython runs these models, and the compiler follows their source."""
