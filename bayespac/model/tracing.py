"""Running a NumPyro model, on one thread at a time."""

import threading
from collections.abc import Callable
from typing import Any

from numpyro import handlers

type Trace = dict[str, dict[str, Any]]

# NumPyro's handlers share one global stack. Compiled code runs without this lock.
_handler_stack = threading.RLock()


def trace_of(model: Callable[..., Any], *arguments: Any, **options: Any) -> Trace:
    """Run a model and return its sites. Every call of a model goes through here."""
    with _handler_stack:
        return handlers.trace(model).get_trace(*arguments, **options)
