"""Deciding `matches`: whether a program goes through the same states as the model."""
