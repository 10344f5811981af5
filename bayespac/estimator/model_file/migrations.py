"""Bringing the description in an older model file up to today's format.

Everything that such a file took from its release is written out here, and never changes. So this
module imports nothing from the package.
"""

import math
from collections.abc import Callable
from typing import Any

type Json = dict[str, Any]


def migrate(description: Json, version: int) -> Json:
    for start, step in _STEPS.items():
        if version <= start:
            description = step(description)
    return description


def _from_2(saved: Json) -> Json:
    """Format 1 differs from 2 only in a shorter signature of a user's model, which is accepted."""
    ledger, encoder = saved["ledger"], saved["encoder"]
    kind = "function" if "name" in saved["model"] else "linear"
    return {
        **{
            key: saved[key]
            for key in ("written_by", "classes", "class_type", "target", "fingerprint")
        },
        "model": saved["model"] | {"kind": kind},
        "settings": _settings_from_2(saved["settings"], ledger["grouping"]),
        "encoder": {
            "columns": encoder["columns"],
            "named": encoder["named"],
            "codings": list(map(_coding_from_2, encoder["rules"])),
            "labels": [],
        },
        "class_order": [],
        "posterior": {
            "kind": "coefficients" if kind == "linear" else "parameters",
            **{key: saved[key] for key in ("variables", "dims", "coords", "baseline_levels")},
        },
        "certificate": _certificate_from_2(saved["certificate"], ledger),
        "tallies": _tallies_from_2(ledger),
        "complexity": {
            "single": ledger["complexity"],
            "paired": ledger["pair_complexity"],
            "chains": ledger["chains"],
            "attempt": ledger["attempt"],
        },
    }


def _settings_from_2(settings: Json, grouping: str) -> Json:
    return settings | {
        **{name: settings[name] or "auto" for name in ("prior_scale", "chains", "draws")},
        **dict.fromkeys(("keep", "missing", "decimal", "date_format")),
        "copies": "grouped" if grouping == "copies" else "auto",
        "unlabelled": "error",
    }


def _coding_from_2(rule: Json) -> Json:
    notation = {"convention": "", "separators": "", "currency": "", "formats": [], "missing": []}
    if "levels" in rule:
        return rule | {"kind": "category", "notation": notation, "ordered": False}
    # With no convention stored, new rows are read by what they show, as a table is in a fit.
    shown = "/" if rule["kind"] == "date" else ".,"
    notation |= {"convention": rule["notation"], "separators": shown}
    return rule | {"notation": notation, "extent": None}


def _certificate_from_2(certificate: Json, ledger: Json) -> Json:
    scheme, certificate = _scheme_of_2(ledger), _nan_for_none(certificate)
    stated = [
        certificate.pop(spec["name"]) | {key: spec[key] for key in ("name", "population", "side")}
        for spec in scheme["claims"]
    ]
    return certificate | {
        "stated": stated,
        "scheme": scheme,
        "any_mix": None,
        "subjects": [],
        "drift": None,
    }


def _scheme_of_2(ledger: Json) -> Json:
    has_prior_rows = ledger["has_prior_rows"]
    claims: list[tuple[str, float, list[float]]] = (
        [("guarded", 0.5, []), ("vote", 0.3, [0.0, 0.6]), ("gibbs", 0.2, [0.25, 0.65])]
        if has_prior_rows
        else [("guarded", 0.1, []), ("vote", 0.45, []), ("gibbs", 0.45, [])]
    )
    about = {"loss": "0-1", "population": {"kind": "all", "index": None}, "side": "upper"}
    return {
        "delta": ledger["delta"],
        "default_rule": "vote",
        "guard": 0.7,
        "claims": [
            {"name": rule, "predictor": rule, **about, "share": share, "discounts": discounts}
            for rule, share, discounts in claims
        ],
        "attempt_shares": [0.9, 0.1],
        "n_priors": ledger["n_priors"],
        "stakes": {"count": 32, "mildest": 2.0, "boldest": 5.5, "taper": 2.5},
        "typical_sd": 0.08 if has_prior_rows else 0.5,
    }


def _tallies_from_2(ledger: Json) -> list[Json]:
    found: list[tuple[str, int | None, Json]] = [("all", None, ledger["overall"])]
    found += [("class", index, tally) for index, tally in enumerate(ledger["by_class"])]
    return [
        {
            "population": {"kind": kind, "index": index},
            "grouping": ledger["grouping"],
            "count": tally["count"],
            "means": {name: mean for name, mean in tally.items() if name != "count"},
        }
        for kind, index, tally in found
    ]


def _nan_for_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _nan_for_none(item) for key, item in value.items()}
    return math.nan if value is None else value


_STEPS: dict[int, Callable[[Json], Json]] = {2: _from_2}
