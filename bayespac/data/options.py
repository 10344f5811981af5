"""What the user says about a table."""

from dataclasses import dataclass
from typing import Any, Literal

from bayespac.data.columns.column import spell
from bayespac.text.spelling import fold

# Values that mean a gap: for every column, or by column.
type Missing = list[Any] | dict[str, list[Any]]


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The estimator's parameters of the same names."""

    prior_fraction: float = 0.5
    random_state: int = 0
    group_column: str | int | None = None
    copies: Literal["auto", "independent", "grouped"] = "auto"
    keep: list[str | int] | None = None
    missing: Missing | None = None
    decimal: str | None = None
    date_format: str | list[str] | None = None
    unlabelled: Literal["error", "skip", "class"] = "error"

    @property
    def date_formats(self) -> tuple[str, ...]:
        given = self.date_format
        return (given,) if isinstance(given, str) else tuple(given or ())

    def missing_in(self, column: str) -> tuple[str, ...]:
        """Return the further values that mean a gap in a column, as text."""
        values = self.missing or []
        if isinstance(values, dict):
            values = [v for name, own in values.items() if fold(name) == fold(column) for v in own]
        return tuple(spell(value) or "" for value in values)
