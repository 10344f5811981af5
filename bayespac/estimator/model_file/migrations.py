"""Bringing the description in an older model file up to today's format."""

from collections.abc import Callable
from typing import Any

type Description = dict[str, Any]


def migrate(description: Description, version: int) -> Description:
    for start, step in _STEPS.items():
        if version <= start:
            description = step(description)
    return description


def _from_2(saved: Description) -> Description:
    """Format 3 stores each column's notation and usual range, and the order of the classes.

    Format 1 differs from 2 only in a shorter signature of a user's model, which is still accepted.
    """
    are_copies = saved["ledger"]["grouping"] == "copies"
    return saved | {
        "encoder": saved["encoder"]
        | {"labels": [], "codings": list(map(_rule_from_2, saved["encoder"]["rules"]))},
        "settings": saved["settings"] | {"copies": "grouped" if are_copies else "auto"},
        "ledger": saved["ledger"] | {"ungrouped": []},
        "class_order": [],
    }


def _rule_from_2(rule: dict[str, Any]) -> dict[str, Any]:
    notation: dict[str, Any] = {"formats": [], "missing": []}
    if "levels" in rule:
        return rule | {"kind": "category", "notation": notation}
    # With no convention stored, new rows are read by what they show, as a table is in a fit.
    shown = "/" if rule["kind"] == "date" else ".,"
    notation |= {"convention": rule["notation"], "separators": shown}
    return rule | {"notation": notation, "extent": None}


_STEPS: dict[int, Callable[[Description], Description]] = {2: _from_2}
