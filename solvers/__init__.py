"""The engines, the choice among them, and the results they give."""
