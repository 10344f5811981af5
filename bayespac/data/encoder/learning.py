"""Learning how to encode the columns. A certificate is valid only if this reads no bound row."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from bayespac._runtime.threads import map_columns
from bayespac.data.columns.levels import MIN_SHARING_ROWS, Levels, by_count
from bayespac.data.columns.outliers import Extent
from bayespac.data.columns.schema import Field
from bayespac.data.encoder.codings import (
    MEASURE_CODINGS,
    CategoryCoding,
    Coding,
    NumberCoding,
    screened,
)
from bayespac.data.limits import MAX_MAGNITUDE, MAX_WEIGHTS, count_scores
from bayespac.text.spelling import level_key, quote

_MOST_CELLS = 500_000_000  # 4 GB of float64; rare levels are pooled to stay below it
_LEVELS_AT_ANY_SIZE = 100
_MOST_GRADES = 12


def learn_codings(
    fields: Sequence[Field],
    prior_rows: np.ndarray,
    n_rows: int,
    n_classes: int,
    like: Sequence[Coding] | None = None,
) -> list[Coding]:
    """Return the codings that the rows at the indices `prior_rows` give, for a table of `n_rows`.

    With `like`, each category keeps as many levels as there, and is ordered if it is there.
    """

    def learn(field: Field) -> Coding:
        if not isinstance(field.values, Levels):
            return _number_coding(field, field.values[prior_rows])
        order = field.column.order
        is_scale = 0 < len(order) <= _MOST_GRADES  # its few levels are nobody's own words
        least = 1 if field.as_given or is_scale or like else MIN_SHARING_ROWS
        levels = _common_levels(field.values, prior_rows, least)
        return CategoryCoding(field.name, levels, field.notation, bool(order))

    codings = map_columns(learn, fields, len(prior_rows))
    most = _most_levels(codings, n_rows, n_classes)
    for index, coding in enumerate(codings):
        if not isinstance(coding, CategoryCoding):
            continue
        if like and isinstance(model := like[index], CategoryCoding):
            coding = replace(
                coding, levels=coding.levels[: len(model.levels)], ordered=model.ordered
            )
            codings[index] = _in_order(coding, model.levels)
        else:
            codings[index] = _in_order(
                replace(coding, levels=coding.levels[:most]), fields[index].column.order
            )
    return codings


def given_coding(field: Field, like: Coding | None = None) -> Coding:
    """Return the coding that learns nothing: numbers as they are, and the declared levels."""
    if field.kind != "category":
        return MEASURE_CODINGS[field.kind](field.name, field.notation)
    if like:
        return like
    if not field.column.declared:
        raise ValueError(
            f"Column {quote(field.name)} holds categories, but prior_fraction=0 leaves no rows to "
            "learn its levels from. Declare it categorical, or use a prior_fraction above 0."
        )
    levels = field.values
    assert isinstance(levels, Levels)
    spellings = np.unique(levels.level_of_spelling, return_index=True)[1].tolist()
    # Blanks are not declared, so they go to the pooled level.
    names = tuple(filter(None, map(levels.name, spellings)))
    return CategoryCoding(field.name, names, field.notation, bool(field.column.order))


def _number_coding(field: Field, values: np.ndarray) -> NumberCoding:
    assert field.kind != "category"
    extent = None if field.as_given else Extent.of(values, field.kind)
    low, high = values.min(), values.max()
    known = values
    if np.isnan(low) or (extent and not extent.holds(low, high)):
        known = screened(values, extent, field.kind) if extent else values
        known = known[~np.isnan(known)]
        low, high = known.min(initial=np.inf), known.max(initial=-np.inf)
    centre, scale, fill = 0.0, 1.0, 0.0
    if known.size:
        fill = float(low if low == high else known.mean())
        if not (low >= 0 and high <= 1 and (known == np.rint(known)).all()):
            spread = float(np.sqrt(np.mean(np.square(known - fill))))
            centre, scale = fill, spread if spread > 1 / MAX_MAGNITUDE else 1.0
    flags_gaps = known.size < values.size
    return MEASURE_CODINGS[field.kind](
        field.name, field.notation, centre, scale, fill, flags_gaps, extent
    )


def _common_levels(levels: Levels, rows: np.ndarray, least: int) -> tuple[str, ...]:
    kept, counts = by_count(levels.codes[rows])
    spelling_of = levels.commonest_spellings(rows) if levels.has_variants else {}
    kept = kept[counts >= least]
    return tuple(levels.name(spelling_of.get(level, level)) for level in kept.tolist())


def _most_levels(codings: Sequence[Coding], n_rows: int, n_classes: int) -> int:
    """Return the most levels that each category may keep, for the model to be within its limits."""
    sizes = np.array(
        [len(coding.levels) for coding in codings if isinstance(coding, CategoryCoding)], int
    )
    others = len(codings) + sum(
        coding.flags_gaps for coding in codings if isinstance(coding, NumberCoding)
    )
    room = min(MAX_WEIGHTS // count_scores(n_classes) - 1, _MOST_CELLS // n_rows) - others
    fitting = bisect_right(range(MAX_WEIGHTS), room, key=lambda most: np.minimum(sizes, most).sum())
    return max(fitting - 1, _LEVELS_AT_ANY_SIZE)


def _in_order(coding: CategoryCoding, order: Sequence[str]) -> CategoryCoding:
    if not coding.ordered:
        return coding
    rank = {level_key(level): place for place, level in enumerate(order)}
    levels = sorted(coding.levels, key=lambda level: rank.get(level_key(level), len(rank)))
    return replace(coding, levels=tuple(levels))
