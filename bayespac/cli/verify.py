"""`bayespac verify`."""

from dataclasses import replace
from typing import Annotated

import typer

from bayespac.cli.shared import (
    Data,
    DateFormats,
    Decimal,
    Encoding,
    ModelCode,
    ModelFile,
    import_model,
)


def verify(
    model_file: ModelFile,
    data: Data,
    target: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The labels, if the model does not know their name."),
    ] = None,
    decimal: Decimal = None,
    date_format: DateFormats = None,
    model: ModelCode = None,
    encoding: Encoding = None,
) -> None:
    """Recompute a model's certificate from its training data."""
    from bayespac.data.files.reading import find_column, read_table
    from bayespac.estimator.model_file import store
    from bayespac.estimator.parameters import checked_date_format
    from bayespac.estimator.verify import verify

    fitted = store.load(model_file, import_model(model))
    encoder, settings = fitted.encoder, fitted.settings
    date_formats = checked_date_format(date_format) or settings.date_format
    settings = replace(settings, decimal=decimal or settings.decimal, date_format=date_formats)
    target = target or fitted.target
    table = read_table(data, encoding=encoding, expected=[target] if target else [])
    others = table.columns
    if encoder.named:
        features = {find_column(table.columns, name): name for name in encoder.columns}
        others = table.columns.difference(list(features))
    if not target and (
        len(others) != 1 if encoder.named else len(others) != len(encoder.columns) + 1
    ):
        raise ValueError("The model does not know which column holds its labels. Pass --target.")
    target = find_column(table.columns, target) if target else others[-1]
    X = (
        table[list(features)].rename(columns=features)
        if encoder.named
        else table.drop(columns=target)
    )
    verification = verify(replace(fitted, settings=settings), X, table[target])
    print(verification)
    if not verification:
        raise typer.Exit(1)
