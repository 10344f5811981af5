"""What the user says about a table."""

from dataclasses import dataclass
from typing import Any, Literal

Copies = Literal["auto", "independent", "grouped"]
Unlabelled = Literal["error", "skip", "class"]
# What counts as one independent unit: a row, a group that a column names, or a set of copies.
type Grouping = Literal["rows", "column", "copies"]
# Values that mean a gap: for every column, or by column.
type Missing = list[Any] | dict[str, list[Any]]


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The estimator's parameters of the same names."""

    prior_fraction: float = 0.5
    random_state: int = 0
    group_column: str | int | None = None
    copies: Copies = "auto"
    keep: list[str | int] | None = None
    missing: Missing | None = None
    decimal: str | None = None
    date_format: str | list[str] | None = None
    unlabelled: Unlabelled = "error"

    @property
    def date_formats(self) -> tuple[str, ...]:
        given = self.date_format
        return (given,) if isinstance(given, str) else tuple(given or ())
