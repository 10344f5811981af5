"""`bayespac verify`."""

from typing import Annotated

import typer

from bayespac.cli.shared import Data, Encoding, ModelCode, ModelFile, import_model


def verify(
    model_file: ModelFile,
    data: Data,
    target: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The labels, if the model does not know their name."),
    ] = None,
    model: ModelCode = None,
    encoding: Encoding = None,
) -> None:
    """Recompute a model's certificate from its training data."""
    from bayespac import store
    from bayespac.data.files import find_column, read_table
    from bayespac.verify import verify

    fitted = store.load(model_file, import_model(model))
    encoder = fitted.encoder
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
    verification = verify(fitted, X, table[target])
    print(verification)
    if not verification:
        raise typer.Exit(1)
