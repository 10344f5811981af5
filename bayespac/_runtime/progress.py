"""A progress bar for long fits: in terminals and notebooks, never in logs."""

import sys
import threading
import warnings
from typing import Any, Self

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")  # a notebook without ipywidgets
    from tqdm.auto import tqdm

_PATIENCE = 2.0  # seconds before a bar appears


class Progress:
    """Tracks the stage of a fit, and shows it from `_PATIENCE` seconds into a `with` block."""

    def __init__(self) -> None:
        self._total = self._done = 0
        is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        # One bar counts each stage in percent, since resetting its total would restart the delay.
        self._bar = tqdm(
            desc="Starting",
            total=100,
            bar_format="{desc}",
            delay=_PATIENCE,
            leave=False,
            disable=not (is_notebook or (sys.stderr and sys.stderr.isatty())),
            mininterval=0,
            miniters=0,
        )
        # tqdm paints only on an update, and a long stage may have none.
        self._reveal = threading.Timer(_PATIENCE, self._bar.update, [0])

    def begin(self, stage: str, total: int = 0) -> None:
        self._total, self._done = total, 0
        self._bar.bar_format = "{l_bar}{bar}| {remaining} left" if total else "{desc}"
        self._bar.set_description_str(stage, refresh=False)
        self._bar.update(-self._bar.n)

    def advance(self, steps: int) -> None:
        self._done += steps
        if self._total and (gain := 100 * self._done // self._total - self._bar.n):
            self._bar.update(gain)

    def __enter__(self) -> Self:
        self._reveal.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._reveal.cancel()
        self._reveal.join()
        self._bar.total = None  # a notebook keeps a bar that ends short of its total
        self._bar.close()
