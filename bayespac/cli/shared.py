"""What several commands have in common."""

import os
import runpy
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bayespac._runtime import DeviceChoice

_CACHE_BYTES = 256 * 2**20

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, xlsx, Parquet, Stata, SPSS or SAS file, or - for standard input.",
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by fit --out.")]
Encoding = Annotated[str | None, typer.Option(help="The text encoding of DATA, if it is misread.")]
Device = Annotated[DeviceChoice, typer.Option(help="Where to compute.")]
ModelCode = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="FILE.py:NAME", help="Your own NumPyro model. The file is run."
    ),
]
Decimal = Annotated[
    Literal[".", ","] | None, typer.Option(help="The decimal mark, for cells such as 1,250.")
]
DateFormats = Annotated[
    list[str] | None,
    typer.Option(metavar="FORMAT", help="How dates are written, such as %d/%m/%y. Repeatable."),
]
MissingValues = Annotated[
    list[str] | None,
    typer.Option(metavar="[COLUMN=]VALUE", help="A further value that means a gap. Repeatable."),
]


def missing_values(given: list[str] | None, columns: Sequence[str]) -> Any:
    """Return the --missing options as the estimator's list, or its lists by column."""
    from bayespac.text.spelling import find_column

    pairs = [value.partition("=")[::2] for value in given or () if "=" in value[1:]]
    everywhere = [value for value in given or () if "=" not in value[1:]]
    if not pairs:
        return everywhere or None
    by_column = {name: list(everywhere) for name in columns if everywhere}
    for name, value in pairs:
        by_column.setdefault(find_column(columns, name), []).append(value)
    return by_column


def import_model(reference: str | None) -> Callable[..., Any] | None:
    if reference is None:
        return None
    file, _, name = reference.rpartition(":")
    if not (file and name.isidentifier()):
        raise ValueError(f"Got --model {reference}, but it must have the form FILE.py:NAME.")
    sys.path.insert(0, str(Path(file).resolve().parent))  # so that it can import its neighbours
    try:
        names = runpy.run_path(file)
    except OSError:
        raise
    except Exception as error:
        raise ValueError(f"Running {file} failed with {error!r}.") from error
    if not callable(names.get(name)):
        raise ValueError(f"{file} defines no function {name!r}.")
    return names[name]


def cache_compilations() -> None:
    """Keep compiled code between runs, in a bounded folder that only this user can write."""
    import jax

    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.environ.get("BAYESPAC_CACHE", os.path.join(home, "bayespac"))
    if not folder:
        return
    try:
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        status = os.stat(folder)
    except OSError:
        return
    # Entries are executable, so a folder that others can write must not be read.
    if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        return
    jax.config.update("jax_compilation_cache_dir", os.path.join(folder, "compiled"))
    jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)
