"""The command line."""

from viewfill.cli.app import main

__all__ = ["main"]
