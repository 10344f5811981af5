"""Seeded fuzzing of the parsers against Python's own writers and readers."""

import csv
import datetime
import io
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayespac.data.columns.dates import read_dates
from bayespac.data.columns.numerals import read_numbers, read_plain_numbers
from bayespac.data.files import delimited
from bayespac.data.files.reading import read_blocks, read_table

fuzz = settings(max_examples=100, derandomize=True, database=None, deadline=None)
FRAGMENTS = [*"0123456789", *',,;.-+e/: "\n\t%$(xé', "inf", "nan", "NA", "000", "2020-", "Jan "]
noise = st.lists(st.sampled_from(FRAGMENTS), max_size=7).map("".join)
numerals = st.sampled_from(
    [
        "12",
        "950",
        "1.250",
        "1,250",
        "0.5",
        "0,5",
        "1.234,5",
        "1,234.5",
        "1.000.000",
        "2.",
        "1.250e3",
    ]
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "table"


@fuzz
@given(
    st.floats(allow_nan=False),
    st.sampled_from(["{!r}", "{:,.2f}", "{:+.3E}", "${:,.0f}"]),
    st.sampled_from(".,"),
)
def test_written_numbers_are_read_back(number, style, mark):
    text = style.format(number)
    expected = float(text.replace(",", "").replace("$", ""))
    if mark == ",":
        text = text.translate(str.maketrans(".,", ",."))
    assert read_numbers(pa.array([text])).values[mark][0] == expected


@fuzz
@given(st.lists(noise | numerals, min_size=1, max_size=3))
def test_the_fast_cast_agrees_with_the_full_reader(texts):
    plain = read_plain_numbers(pa.chunked_array([texts], pa.large_string()))
    reading = read_numbers(pa.array(texts))
    if plain is not None:
        values, mark = plain
        assert not reading.foreign.any()
        np.testing.assert_array_equal(values, reading.values[mark or "."])
        # It claims a mark only if some cell cannot be read with the other.
        assert (
            bool(mark) == (np.isnan(np.subtract(*reading.values.values())) > np.isnan(values)).any()
        )


@fuzz
@given(st.lists(numerals, min_size=2, max_size=2), st.lists(numerals, min_size=4, max_size=4))
def test_other_cells_never_change_a_value_that_a_row_has_alone(fit, fitted, new):
    def read(rows):
        with suppress(ValueError):
            return encoder.transform(pd.DataFrame(rows, columns=["a", "b"]))[0][0].tolist()

    try:
        table = pd.DataFrame([fitted, ["7", "7"]], columns=["a", "b"])
        encoder = fit(table, [0, 1], prior_fraction=0).encoder
    except ValueError:
        return
    alone, together = read([new[:2]]), read([new[:2], new[2:]])
    assert alone == together or None in (alone, together)


@fuzz
@given(
    st.datetimes(datetime.datetime(1700, 1, 1), datetime.datetime(2200, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m-%d-%Y", "%d-%b-%Y", "%a, %B %d, %Y"]),
    st.sampled_from(["", " %H:%M", " %I:%M:%S %p", " %H:%M:%S.%f"]),
)
def test_written_dates_are_read_back(moment, date_style, time_style):
    style = date_style + time_style
    text = moment.strftime(style)
    elapsed = datetime.datetime.strptime(text, style) - datetime.datetime(1970, 1, 1)
    order = "month" if style.startswith("%m") else "day"
    days = read_dates(pa.array([text])).values[order][0]
    assert days == pytest.approx(elapsed.total_seconds() / 86_400, abs=1e-9)


@fuzz
@given(
    st.lists(st.tuples(noise, noise, noise), min_size=1, max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 60),
)
def test_written_rows_are_read_back_with_their_lines(path, rows, separator, quoting, block_size):
    names, file, lines = ["a", "b", "c"], io.StringIO(), []
    writer = csv.writer(file, delimiter=separator, quoting=quoting)
    for row in [names, names[::-1], *rows]:
        lines.append(file.getvalue().count("\n") + 1)
        writer.writerow(row)
    path.write_bytes(file.getvalue().encode())
    with patch.multiple(delimited, BLOCK_CHARACTERS=block_size, HEAD_ROWS=2):
        frame = pd.concat(read_blocks(path, expected=names))
    written = {
        line: [cell.strip() for cell in row] for line, row in zip(lines[2:], rows, strict=True)
    }
    read = {line: [cell.strip() for cell in row] for line, *row in frame[1:].itertuples()}
    assert read == written


@fuzz
@given(st.lists(st.tuples(noise, noise).map(",".join), max_size=6), st.binary(max_size=2))
def test_any_text_is_encoded_or_refused_with_a_value_error(path, fit, rows, tail):
    path.write_bytes("\n".join(["a,b", *rows, *rows]).encode() + tail)
    try:
        frame = read_table(path)
        data = fit(frame, np.arange(len(frame)) % 2)
    except ValueError as error:
        assert type(error) is ValueError  # noqa: PT017
    else:
        assert np.isfinite(data.X).all()
        assert (data.encoder.transform(frame)[0] == data.X).all()


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_excel])
def test_damaged_binary_files_never_crash(path, base, write):
    file, rng, n_refused = io.BytesIO(), np.random.default_rng(0), 40
    write(base[0][:5], file)
    for position in rng.integers(4, file.tell(), 40):
        content = bytearray(file.getvalue())
        content[position] ^= 0xFF
        path.write_bytes(content)
        with suppress(ValueError):
            read_table(path)
            n_refused -= 1
    assert n_refused > 0
