"""Playing very many games at random: at true odds for an estimate, and at even odds to hunt for bugs."""
