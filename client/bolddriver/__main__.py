"""Runs the `bolddriver` command, for `python -m bolddriver`."""

from .cli import main

if __name__ == "__main__":
    main()
