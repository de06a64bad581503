"""The command line: parse, call, print. What is slow to import is imported inside the commands."""

from . import check, project, question, tune, variants
from .command import main

__all__ = ["check", "main", "project", "question", "tune", "variants"]  # Importing a module declares its commands.
