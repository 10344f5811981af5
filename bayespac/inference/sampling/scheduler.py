"""Running chains in short calls, on as many threads as their devices can use.

The calls' lengths depend on shapes and the kernel alone, never on where a chain is.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile

import numpy as np

from bayespac._runtime.jax_threads import in_threads, interruptibly
from bayespac._runtime.threads import blocks
from bayespac.inference.sampling.nuts import Position, Transition
from bayespac.inference.sampling.plan import Kernel
from bayespac.model.interface import Density

# Row-by-weight products between two returns to Python, where progress shows and Ctrl-C is seen.
# On a CPU, XLA also frees the buffers of its matrix products only then.
_WORK_PER_CALL = {"cpu": 2e9, "gpu": 3e12}
_ROW_OVERHEAD = 100  # what a row's exponential and logarithm cost, in products
# Every call carries momenta and records for the most transitions that one can make.
_MOST_TRANSITIONS, _MOST_MOMENTA = 64, 2**21

type Moved = tuple[Position, Transition]
# Takes some chains' start, a generator for each equal part of them, and each transition's beta.
type Move = Callable[[Position, Sequence[np.random.Generator], np.ndarray], Moved]


def transitions_per_call(position: Position) -> int:
    """Return the most that a call can make."""
    return int(np.clip(_MOST_MOMENTA // position.z.size, 1, _MOST_TRANSITIONS))


class Scheduler:
    def __init__(self, density: Density, rngs: Sequence[np.random.Generator]) -> None:
        """The chains fall into equal parts, one for each of `rngs`, and no thread splits a part."""
        self._density, self._rngs, self._has_run = density, rngs, False

    def run(
        self,
        move: Move,
        start: Position,
        kernel: Kernel,
        betas: np.ndarray,
        advanced: Callable[[int], None] | None,
    ) -> Moved:
        """Return where all chains end, and their record. `advanced` is told of progress."""
        stride, part_size = self._stride(start, kernel), len(start.z) // len(self._rngs)
        interrupted = threading.Event()
        # The first run may compile. Later calls with little work are not worth another thread.
        is_brief, self._has_run = self._has_run and stride > 1, True

        def run_parts(parts: slice) -> Moved:
            chains = slice(parts.start * part_size, parts.stop * part_size)
            position, records = Position(*(field[chains] for field in start)), []
            for block in takewhile(lambda _: not interrupted.is_set(), blocks(len(betas), stride)):
                call = partial(move, position, self._rngs[parts], betas[block])
                position, record = call() if is_brief else interruptibly(call)
                records.append(record)
                if advanced and parts.start == 0:
                    advanced(block.stop - block.start)
            return position, _joined(records, axis=1)

        parts_per_thread = -(-len(self._rngs) // self._density.placement.n_threads)
        try:
            moved = in_threads(run_parts, blocks(len(self._rngs), parts_per_thread))
        finally:
            interrupted.set()
        return _joined([end for end, _ in moved], 0), _joined([record for _, record in moved], 0)

    def _stride(self, start: Position, kernel: Kernel) -> int:
        n_rows, n_weights = len(self._density.joint.X), self._density.padding.size
        work = (n_rows + n_weights) * (n_weights + _ROW_OVERHEAD)
        work *= len(start.z) * kernel.usual_steps
        affordable = _WORK_PER_CALL[self._density.placement.platform] // work
        return int(np.clip(affordable, 1, transitions_per_call(start)))


def _joined[T: (Position, Transition)](parts: list[T], axis: int) -> T:
    return type(parts[0])(*(np.concatenate(field, axis) for field in zip(*parts, strict=True)))
