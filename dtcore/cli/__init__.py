"""The `dtcore` command: arguments in, library calls, text out."""

from dtcore.cli.app import main

__all__ = ["main"]
