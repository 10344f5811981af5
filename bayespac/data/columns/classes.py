"""Classes as plain data, from which they come back in their own type."""

import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

# By pandas' name for each type of object: to plain data, and back.
OBJECT_TYPES: dict[str, tuple[Any, Any]] = {
    "date": (str, datetime.date.fromisoformat),
    "datetime": (str, pd.Timestamp),
    "decimal": (str, Decimal),
    "period": (lambda period: [str(period), period.freqstr], lambda saved: pd.Period(*saved)),
    "interval": (
        lambda interval: [
            describe_classes(pd.Index([interval.left, interval.right]).to_numpy()),
            interval.closed,
        ],
        lambda saved: pd.Interval(*pd.Index(rebuild_classes(**saved[0])), saved[1]),
    ),
}


def describe_classes(classes: np.ndarray) -> dict[str, Any]:
    if classes.dtype == object and (name := pd.api.types.infer_dtype(classes)) in OBJECT_TYPES:
        return {"classes": list(map(OBJECT_TYPES[name][0], classes)), "class_type": name}
    if classes.dtype.kind == "m":
        return {"classes": classes.astype(np.int64).tolist(), "class_type": classes.dtype.str}
    plain = classes if classes.dtype.kind in "biufO" else classes.astype(str)
    return {"classes": plain.tolist(), "class_type": classes.dtype.str}


def rebuild_classes(classes: list[Any], class_type: str) -> np.ndarray:
    if class_type in OBJECT_TYPES:
        return np.array(list(map(OBJECT_TYPES[class_type][1], classes)), object)
    return np.array(classes, class_type)
