"""Predictions as CSV, a block of rows at a time."""

import logging
import re
from collections.abc import Iterable
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayespac.certificate.claims import Rule
from bayespac.data.new_rows import EncodedBlock
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.report.tables import tails
from bayespac.text.escaping import printable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].|[\t\r]", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d*)?")
_MOST_NOTICES = 20


def write_predictions(
    fitted: Fitted,
    blocks: Iterable[EncodedBlock],
    file: IO[bytes],
    rule: Rule | None,
    prob: float,
    for_terminal: bool,
) -> None:
    def cells(texts: Iterable[str]) -> pa.Array:
        return pa.array(map(_cell, map(printable, texts) if for_terminal else texts), pa.string())

    names = list(map(str, fitted.classes))
    with_interval = names[1:] if len(names) == 2 else names
    header = ["prediction", *(f"p_{name}" for name in names)]
    header += [f"{end}_{name}" for name in with_interval for end in ("lower", "upper")]
    labels, levels = cells(names), tails(prob)
    notices: dict[str, None] = {}
    for number, (rows, ids, noticed) in enumerate(blocks):
        if number == 0:
            titles = cells([ids.name, *header] if ids else header)
            file.write(f"{','.join(titles.to_pylist())}\n".encode())
        notices |= dict.fromkeys(noticed)
        chosen, probabilities, quantiles = fitted.predictor.answers(rows, rule, levels)
        limits = quantiles.reshape(len(rows), -1).astype(np.float32)
        columns = [cells(ids.text.texts.to_pylist()).take(ids.text.codes)] if ids else []
        columns.append(labels.take(chosen))
        columns += [pc.cast(column, pa.string()) for column in (*probabilities.T, *limits.T)]
        lines = pc.binary_join_element_wise(*columns, ",")
        file.write(("\n".join(lines.to_pylist()) + "\n").encode())
    shown = list(notices)[:_MOST_NOTICES]
    if len(notices) > len(shown):
        shown.append(
            f"{len(notices) - len(shown):,} more notices of these kinds follow in the file."
        )
    for notice in shown:
        logging.getLogger("bayespac").warning(notice)


def _cell(text: str) -> str:
    """Quote text for CSV, after an apostrophe if a spreadsheet would run it as a formula."""
    if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
        text = f"'{text}"
    # A spreadsheet that splits on semicolons or tabs must not find a new cell inside this one.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', text) else text
