"""`bayespac predict`."""

import shutil
import sys
import tempfile
from typing import Annotated

from typer import Option

from bayespac.certificate.claims import Rule
from bayespac.cli.shared import (
    Data,
    DateFormats,
    Decimal,
    Device,
    Encoding,
    MissingValues,
    ModelCode,
    ModelFile,
    cache_compilations,
    import_model,
    missing_values,
)
from bayespac.estimator.settings import INTERVAL


def predict(
    model_file: ModelFile,
    data: Data,
    rule: Annotated[Rule | None, Option(help="How to predict.  [default: the model's own]")] = None,
    prob: Annotated[float, Option(help="The probability within each interval.")] = INTERVAL,
    id_column: Annotated[
        str | None, Option("--id", metavar="COLUMN", help="Copy this column to the output.")
    ] = None,
    missing: MissingValues = None,
    decimal: Decimal = None,
    date_format: DateFormats = None,
    model: ModelCode = None,
    encoding: Encoding = None,
    device: Device = "auto",
) -> None:
    """Write each row's prediction, class probabilities and interval as CSV."""
    from bayespac.data.encoder.encoder import NewRows
    from bayespac.data.new_rows import encode_file
    from bayespac.data.options import TableOptions
    from bayespac.estimator.model_file import store
    from bayespac.estimator.parameters import checked_date_format
    from bayespac.estimator.report.predictions import write_predictions

    cache_compilations()
    fitted = store.load(model_file, import_model(model), device)
    options = TableOptions(
        missing=missing_values(missing, fitted.encoder.columns),
        decimal=decimal,
        date_format=checked_date_format(date_format),
    )
    blocks = encode_file(fitted.encoder, data, encoding, NewRows(options), id_column)
    # Held on disk until the last row is done, so that an error leaves no partial output.
    with tempfile.TemporaryFile() as spool:
        write_predictions(fitted, blocks, spool, rule, prob, for_terminal=sys.stdout.isatty())
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)
