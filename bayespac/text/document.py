"""Headings, paragraphs and tables that render as plain text or as HTML.

Everything that bayespac displays goes through here, so users' text is escaped in one place.
"""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from bayespac.text.escaping import escape, printable

_WIDTH = 92
# Colours come from the surrounding page, so that light and dark themes both work.
_RULE = "border-bottom:1px solid color-mix(in srgb,currentColor 25%,transparent)"
_WORDS = "text-align:left;max-width:28em;white-space:normal"
_FIGURES = "text-align:right;white-space:nowrap"


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Bullets(NamedTuple):
    title: str
    items: Sequence[str]


class Grid(NamedTuple):
    """A table. `align` has an l or an r for each column, and an L or R for one in bold."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str


class Details(NamedTuple):
    """Blocks that a notebook folds away."""

    title: str
    blocks: Sequence["Block"]


type Block = Heading | Paragraph | Bullets | Grid | Details


class Displayable:
    """Prints its `blocks` in a terminal and shows them as HTML in a notebook."""

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return to_text(self.blocks())

    def _repr_html_(self) -> str:
        return to_html(self.blocks())


def to_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_text, blocks)))


def to_html(blocks: Sequence[Block]) -> str:
    # The classes stop notebooks from reading text between dollar signs as mathematics.
    style = "max-width:52em;line-height:1.4;overflow-wrap:break-word"
    opening = f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">'
    return f"{opening}{''.join(map(_html, blocks))}</div>"


def _text(block: Block) -> str:
    match block:
        case Heading(text) | Paragraph(text):
            return _wrap(text)
        case Bullets(title, items):
            lines = [_wrap(item, "  - ", "    ") for item in items]
            return "\n".join([title, *lines]) if items else ""
        case Details(_, blocks):
            return to_text(blocks)
    rows = [[printable(cell) for cell in row] for row in (block.header, *block.rows) if row]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'<' if s in 'lL' else '>'}{w}" for s, w in zip(block.align, widths, strict=True)]
    return "\n".join(f"  {'  '.join(map(format, row, formats))}".rstrip() for row in rows)


def _wrap(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_on_hyphens=False,
    )


def _html(block: Block) -> str:
    match block:
        case Heading(text):
            return f'<p style="margin:.5em 0;font-size:1.15em"><b>{escape(text)}</b></p>'
        case Paragraph(text):
            return f'<p style="margin:.5em 0">{escape(text)}</p>'
        case Bullets(title, items):
            points = "".join(f"<li>{escape(item)}</li>" for item in items)
            lead = _html(Paragraph(title))
            return f'{lead}<ul style="margin:.2em 0">{points}</ul>' if items else ""
        case Details(title, blocks):
            inside = "".join(map(_html, blocks))
            summary = f'<summary style="cursor:pointer;display:list-item">{escape(title)}</summary>'
            return f'<details style="margin:.5em 0">{summary}{inside}</details>'
    rows = [_html_row("th", block.header, block.align.upper())] if block.header else []
    rows += [_html_row("td", row, block.align) for row in block.rows]
    style = "border-collapse:collapse;margin:.5em 0;color:inherit;table-layout:auto;font-size:1em"
    return f'<div style="overflow-x:auto"><table style="{style}">{"".join(rows)}</table></div>'


def _html_row(tag: str, row: Sequence[str], align: str) -> str:
    def cell(text: str, side: str) -> str:
        style = f"padding:.2em .7em;{_RULE};{_WORDS if side in 'lL' else _FIGURES}"
        bold = ";font-weight:bold" if side.isupper() else ""
        return f'<{tag} style="{style}{bold}">{escape(text)}</{tag}>'

    return f'<tr style="background:none">{"".join(map(cell, row, align))}</tr>'
