"""Contracts that return a claim for each case of their inputs."""
