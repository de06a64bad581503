"""Coverage, readings, doubles and mutants, in a designer's words and as JSON."""
