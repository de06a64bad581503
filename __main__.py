"""`python -m ruleproof`."""

from .cli.command import main

if __name__ == "__main__":
    main(prog_name="ruleproof")
