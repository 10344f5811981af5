"""Files that store each column's type: Parquet, Stata, SPSS and SAS."""

import re
from collections.abc import Iterator
from typing import IO

import pandas as pd

from bayespac.data.limits import check_columns

PARQUET = b"PAR1"
_BLOCK_CELLS = 1_000_000
_STATISTICAL = {
    "read_dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "read_sav": rb"\$FL[23]",
    "read_sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}LIB",
}


def read_parquet(file: IO[bytes], whole: bool) -> tuple[list[str], Iterator[pd.DataFrame]]:
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file)
    # pandas stores an unnamed index under such a name.
    names = [name for name in parquet.schema_arrow.names if not name.startswith("__index_level_")]
    check_columns(len(names))

    def frames() -> Iterator[pd.DataFrame]:
        size, line = _BLOCK_CELLS // max(len(names), 1), 1
        for batch in [parquet.read(names)] if whole else parquet.iter_batches(size, columns=names):
            # As objects, integers with gaps stay exact, so a long code reads alike in any block.
            frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
            yield _numbered(frame, line)
            line += len(frame)

    return names, frames()


def statistical_reader(start: bytes) -> str | None:
    """Return the name of pyreadstat's function for a file that starts with these bytes."""
    return next((name for name, magic in _STATISTICAL.items() if re.match(magic, start)), None)


def read_statistical(file: IO[bytes], reader: str, encoding: str | None) -> pd.DataFrame:
    import pyreadstat

    labelled = {"apply_value_formats": True, "formats_as_ordered_category": True}
    options = labelled if reader in ("read_dta", "read_sav") else {}
    try:
        frame, _ = getattr(pyreadstat, reader)(file, encoding=encoding, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(f"it is damaged or cut short ({error}).") from error
    check_columns(frame.shape[1])
    for name in frame.select_dtypes("category"):
        if frame[name].cat.categories.inferred_type != "string":  # numbers, with a code labelled
            frame[name] = frame[name].astype(object)
    return _numbered(frame, 1)


def _numbered(frame: pd.DataFrame, first: int) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(first, first + len(frame), name="line"))
