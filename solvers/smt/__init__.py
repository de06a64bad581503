"""Proofs and searches with Z3."""
