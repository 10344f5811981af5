"""`bayespac fit` and `bayespac demo`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bayespac.cli.shared import (
    Data,
    DateFormats,
    Decimal,
    Device,
    Encoding,
    MissingValues,
    ModelCode,
    cache_compilations,
    import_model,
    missing_values,
)
from bayespac.data.options import Copies, Unlabelled
from bayespac.estimator.settings import DEFAULTS

if TYPE_CHECKING:
    from bayespac import BayesPACClassifier

_COEFFICIENTS_SHOWN = 40
Columns = list[str] | None
AsJson = Annotated[bool, Option("--json", help="Print the certificate alone, as JSON.")]


def fit(
    data: Data,
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    out: Annotated[Path | None, Option(metavar="MODEL", help="Save the model here.")] = None,
    as_json: AsJson = False,
    report: Annotated[
        Path | None, Option(metavar="PAGE.html", help="Write a page for a reviewer.")
    ] = None,
    per_class: Annotated[
        bool, Option("--per-class", help="Bound each class's miss rate too.")
    ] = False,
    groups: Annotated[
        str | None,
        Option(
            "--groups",
            "--group-column",
            metavar="COLUMN",
            help="The column that says which rows belong together.",
        ),
    ] = None,
    copies: Annotated[
        Copies,
        Option(help="Whether equal rows are cases of their own, or copies that count as one."),
    ] = DEFAULTS.copies,
    drop: Annotated[
        Columns, Option(metavar="COLUMN", help="Leave out a column. Repeatable.")
    ] = None,
    categorical: Annotated[
        Columns, Option(metavar="COLUMN", help="Treat a column as categories. Repeatable.")
    ] = None,
    keep: Annotated[
        Columns,
        Option(metavar="COLUMN", help="Use a column as it is, whatever it looks like. Repeatable."),
    ] = None,
    missing: MissingValues = None,
    decimal: Decimal = None,
    date_format: DateFormats = None,
    unlabelled: Annotated[
        Unlabelled,
        Option(help="What to do where the label is missing, or is a word like NA."),
    ] = DEFAULTS.unlabelled,
    delta: Annotated[
        float, Option(help="The chance that the certificate is wrong.")
    ] = DEFAULTS.delta,
    prior_scale: Annotated[str, Option(help="The prior sd of each weight, or auto.")] = str(
        DEFAULTS.prior_scale
    ),
    prior_fraction: Annotated[
        float, Option(help="The share of rows for the reference.")
    ] = DEFAULTS.prior_fraction,
    chains: Annotated[str, Option(help="The number of chains, or auto.")] = str(DEFAULTS.chains),
    draws: Annotated[str, Option(help="Draws from each chain, or auto.")] = str(DEFAULTS.draws),
    seed: Annotated[int, Option(help="Seeds the split and the chains.")] = DEFAULTS.random_state,
    model: ModelCode = None,
    encoding: Encoding = None,
    device: Device = "auto",
) -> None:
    """Fit a table, and print its coefficients and certificate."""
    from bayespac import BayesPACClassifier
    from bayespac.data.columns.labels import labels_from_file
    from bayespac.data.files.reading import find_column, read_table
    from bayespac.data.groups.subjects import dropped_subject_notices

    _check_outputs([path for path in (out, report) if path], data, model)
    cache_compilations()
    function = import_model(model)
    expected = [target, *([groups] if groups else [])]
    table = read_table(data, encoding=encoding, expected=expected, categorical=categorical or [])
    target = find_column(table.columns, target)
    dropped = sorted({find_column(table.columns, name) for name in drop or []} - {target})
    if not groups:
        hidden = dropped_subject_notices(table, dropped)
        table.attrs["notices"] = (*table.attrs.get("notices", ()), *hidden)
    table = table.drop(columns=dropped)
    classifier = BayesPACClassifier(
        function,
        prior_scale=_number_if_possible(prior_scale, float),
        prior_fraction=prior_fraction,
        delta=delta,
        group_column=groups,
        copies=copies,
        keep=keep or None,
        missing=missing_values(missing, table.columns),
        decimal=decimal,
        date_format=date_format or None,
        unlabelled=unlabelled,
        chains=_number_if_possible(chains, int),
        draws=_number_if_possible(draws, int),
        random_state=seed,
        device=device,
    )
    classifier.fit(table.drop(columns=target), labels_from_file(table[target], unlabelled))
    if out:
        classifier.save(out)
    if report:
        classifier.report(report)
    _show(classifier, as_json, per_class, _COEFFICIENTS_SHOWN)


def demo(as_json: AsJson = False) -> None:
    """Fit and certify scikit-learn's breast cancer table."""
    from sklearn.datasets import load_breast_cancer

    from bayespac import BayesPACClassifier

    cache_compilations()
    cancer = load_breast_cancer(as_frame=True)
    classifier = BayesPACClassifier().fit(cancer.data, cancer.target_names[cancer.target])
    if not as_json:
        print("Wisconsin diagnostic breast cancer: 569 tumours, 30 measurements of each.\n")
    _show(classifier, as_json, per_class=False, coefficients=5)


def _show(
    classifier: "BayesPACClassifier", as_json: bool, per_class: bool, coefficients: int
) -> None:
    from bayespac.certificate import wording
    from bayespac.estimator.report.tables import summary_blocks
    from bayespac.text.document import to_text

    certificate = classifier.certificate_
    by_class = classifier.certify(per_class=True) if per_class else None
    if as_json:
        extra = {"per_class": by_class.to_dict()} if by_class else {}
        print(
            json.dumps(certificate.to_dict() | extra, indent=2) if extra else certificate.to_json()
        )
        return
    blocks = summary_blocks(classifier.summary(), coefficients)
    blocks += wording.certificate(certificate)  # its notices have gone to standard error
    print(to_text(blocks + (by_class.blocks() if by_class else [])))


def _number_if_possible(text: str, kind: type) -> Any:
    try:
        return kind(text)
    except ValueError:
        return text


def _check_outputs(paths: list[Path], data: str, model: str | None) -> None:
    """Refuse before the fit what would fail after it, or destroy one of its inputs."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("--out and --report name the same file. Give each its own.")
    # File descriptor 0 is standard input.
    inputs: dict[str, int | str] = {
        "the data": 0 if data == "-" else data,
        "the model's code": (model or "").rpartition(":")[0],
    }
    for path in paths:
        for what, source in inputs.items():
            if path.exists() and os.path.exists(source) and os.path.samefile(path, source):
                raise ValueError(f"Writing {path} would overwrite {what}. Choose another name.")
        if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
            raise ValueError(f"Cannot write {path}: name a file in an existing, writable folder.")
