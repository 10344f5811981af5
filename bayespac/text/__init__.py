"""Showing figures and users' text safely."""

from bayespac.text.rounding import percent, percent_up

__all__ = ["percent", "percent_up"]
