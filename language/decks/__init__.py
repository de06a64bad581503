"""Shuffles that are decided a card at a time, as the rules read them (the principle of deferred decisions)."""
