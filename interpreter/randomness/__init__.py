"""`random` and `numpy.random` in CPython: which calls are draws, and the runs of a contract that draws."""
