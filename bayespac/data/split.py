"""The shuffle into prior rows and bound rows, and the hashes of the data."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial

import numpy as np

from bayespac._runtime.processes import Processes
from bayespac._runtime.threads import map_columns
from bayespac.data.columns.levels import Levels
from bayespac.data.columns.schema import Field
from bayespac.data.options import TableOptions

_RANKED_ROWS = 10_000  # ranking more would cost a sort and add nothing to the hash's spread


def split(
    fields: Sequence[Field],
    labels: Levels,
    groups: np.ndarray,
    options: TableOptions,
    processes: Processes,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return which rows are prior rows, their tickets, and an independent seed below 2**31.

    Each unit draws a ticket between 0 and 1, and the lowest make the prior rows.
    The failure probability covers the shuffle, so it must differ from table to table: one fixed
    shuffle would split every file that is sorted by class in the same way.
    """
    digest_of = partial(_order_digest, screens=bool(options.prior_fraction))
    columns = sorted(map_columns(digest_of, fields, len(groups)))
    digest = _digest(*columns, labels.first_seen[0].astype("<i4"), groups.astype("<i4"))
    shuffle, chains = np.random.SeedSequence([int.from_bytes(digest), options.random_state]).spawn(
        2
    )
    if processes.is_spread:
        *shuffles, chains = np.random.SeedSequence(processes.gather(_seed(chains))).spawn(
            processes.count + 1
        )
        shuffle = shuffles[processes.rank]
    n_units, fraction = int(groups.max()) + 1, options.prior_fraction
    # NumPy keeps a bit generator's raw stream the same across versions, but not its shuffles.
    tickets = np.random.PCG64(shuffle).random_raw(n_units)
    if (
        processes.is_spread
    ):  # a coin for each unit, so that it cannot matter how the rows were dealt
        is_prior = tickets / 2.0**64 < fraction
        n_prior, n_bound = np.sum(
            processes.gather([int(is_prior.sum()), int((~is_prior).sum())]), 0
        )
        if not n_bound or (fraction and not n_prior):
            raise ValueError("There are too few rows to split. Fit them in one process.")
    else:
        n_prior = min(max(round(fraction * n_units), 1), n_units - 1) if fraction else 0
        is_prior = tickets < np.partition(tickets, n_prior)[n_prior]
    return is_prior[groups], tickets[groups] / 2.0**64, _seed(chains)


def fingerprint(
    fields: Sequence[Field], labels: Levels, groups: np.ndarray, processes: Processes
) -> str:
    """Return the SHA-256 of the values that are used, the labels and the groups."""
    columns = map_columns(_value_digest, fields, len(groups))
    found = processes.gather(_digest(*columns, _level_digest(labels), groups.astype("<i4")).hex())
    if len(set(found)) < len(found):
        raise ValueError("Two processes passed the same rows. Give each its own part of the table.")
    return _digest("".join(found).encode()).hex() if processes.is_spread else found[0]


def _seed(sequence: np.random.SeedSequence) -> int:
    return int(sequence.generate_state(1)[0] >> 1)


def _order_digest(field: Field, screens: bool) -> bytes:
    """Hash what no change of units or spellings alters: ranks, and each step up or down."""
    values = field.values.first_seen[0] if isinstance(field.values, Levels) else field.values
    if screens and not field.as_given and field.codes is not None:  # they spell a gap
        values = np.where(field.codes, np.nan, values)
    ranks = np.unique(values[:_RANKED_ROWS], return_inverse=True)[1].astype("<i4")
    rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
    return _digest(ranks, np.packbits(rises), np.packbits(falls))


def _value_digest(field: Field) -> bytes:
    if isinstance(field.values, Levels):
        return _level_digest(field.values)
    return _digest(field.canonical().astype("<f8", copy=False))


def _level_digest(levels: Levels) -> bytes:
    codes, keys = levels.first_seen
    return _digest(codes.astype("u1" if len(keys) <= 256 else "<i4"), json.dumps(keys).encode())


def _digest(*pieces: bytes | np.ndarray) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()
