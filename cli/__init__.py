"""The command line: parse, call, print. What is slow to import is imported inside the commands."""

from . import check, project, question, variants
from .command import main

__all__ = ["check", "main", "project", "question", "variants"]  # Importing a module declares its commands.
