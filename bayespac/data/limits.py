"""The largest tables that are accepted."""

MAX_CLASSES = 1_000
MAX_COLUMNS = 50_000
MAX_WEIGHTS = 50_000
MAX_CELL_BYTES = 1_000_000
MAX_LINE_CHARACTERS = 16_000_000
MAX_MAGNITUDE = 1e100  # squares, and sums of them, stay finite
MAX_FEATURE = 1e30  # sampling is in float32
MAX_MATRIX_CELLS = 2_000_000_000  # 16 GB of float64
MAX_DRAWN_VALUES = 2_000_000_000


def check_columns(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {n_columns:,} columns, but the limit is {MAX_COLUMNS:,}. "
            "Keep the columns that matter, and check that rows and columns are not swapped."
        )


def count_scores(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def check_model_size(n_rows: int, n_features: int, n_classes: int) -> None:
    n_weights = (n_features + 1) * count_scores(n_classes)
    if n_weights > MAX_WEIGHTS:
        raise ValueError(
            f"{n_features:,} encoded features and {n_classes:,} classes need {n_weights:,} "
            f"weights, but the limit is {MAX_WEIGHTS:,}. Drop columns, or merge levels or classes."
        )
    if n_rows * n_features > MAX_MATRIX_CELLS:
        raise ValueError(
            f"{n_rows:,} rows by {n_features:,} encoded features exceed the limit of "
            f"{MAX_MATRIX_CELLS:,} values. Drop columns, or fit a random sample of the rows."
        )


def check_draws(chains: int, draws: int, n_weights: int) -> None:
    # Each draw also has about eight statistics.
    if chains * draws * (n_weights + 8) > MAX_DRAWN_VALUES:
        raise ValueError(
            f"{chains:,} chains of {draws:,} draws would store more than the limit of "
            f"{MAX_DRAWN_VALUES:,} values. Ask for fewer chains or draws."
        )
