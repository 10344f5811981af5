"""Keeping users' text as text."""

import html


def printable(value: object) -> str:
    """Spell out control characters, so that a name or label cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def escape(text: str) -> str:
    return html.escape(printable(text))
