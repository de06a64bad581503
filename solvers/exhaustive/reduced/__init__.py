"""Solving a game in its reduced form, the automaton of `compiler/automaton/`, in native code."""
