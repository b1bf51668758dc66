"""Durable agents on houston."""

from houston._version import __version__

__all__ = ["__version__"]
