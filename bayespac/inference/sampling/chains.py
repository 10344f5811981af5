"""Independent chains with properly weighted starts.

A start z with weight W is proper if E[W f(z)] = ∫ t f for every f ≥ 0. A kernel that leaves t
invariant keeps it so, which is what the certificate rests on.
"""

import threading
from collections.abc import Callable
from functools import partial
from itertools import takewhile

import jax
import numpy as np
from scipy.special import logsumexp

from bayespac._runtime.jax_threads import in_lanes, interruptibly
from bayespac.inference.density import Whitened
from bayespac.inference.sampling.nuts import Position, StepSettings, Transition, advance
from bayespac.inference.sampling.plan import Kernel

# Row-by-weight products between two returns to Python, where progress shows and Ctrl-C is seen.
# On a CPU, XLA also frees the buffers of its matrix products only then.
_WORK_PER_CALL = {"cpu": 2e9, "gpu": 3e12}
# Every call carries momenta and records for the most transitions that one can make.
_MOST_TRANSITIONS, _MOST_MOMENTA = 64, 2**21


class Chains:
    """A batch of chains. No chain's randomness or state reaches another's."""

    def __init__(
        self,
        target: Whitened,
        rng: np.random.Generator,
        count: int,
        candidates: int,
        beta: float = 1.0,
    ) -> None:
        """Start each chain at one of its own `candidates` draws from q, picked by weight.

        The chains then target q^(1 - beta) t^beta, and `log_weights` holds each one's ln W.
        """
        self.count, self._beta, self._has_run = count, beta, False
        z = rng.standard_normal((count, candidates, target.density.size), np.float32)
        remainders = target.evaluate(z.reshape(count * candidates, -1))[0]
        log_weights = beta * (target.constant - remainders.reshape(count, candidates))
        self.log_weights = logsumexp(log_weights, axis=1) - np.log(candidates)
        picks = np.argmax(log_weights + rng.gumbel(size=log_weights.shape), axis=1)
        self._place(target, z[np.arange(count), picks])
        self._rngs = rng.spawn(2 - count % 2)  # one for each half, however many threads there are

    @property
    def typical_force(self) -> float:
        return float(np.median(np.linalg.norm(self._position.gradient, axis=1)))

    def anneal(self, kernel: Kernel, betas: np.ndarray) -> None:
        """Raise beta through `betas`, with one transition at each, keeping the weights proper."""
        before = self._position.remainder
        visited = self._run(kernel, betas).remainder
        log_ratios = self.target.constant - np.column_stack([before, visited[:, :-1]]).astype(float)
        self.log_weights = self.log_weights + log_ratios @ np.diff(betas, prepend=self._beta)
        self._beta = betas[-1]

    def move_to(self, target: Whitened) -> None:
        """Go on from the same weights in the coordinates of another Gaussian. Beta must be 1."""
        z = self._position.z[:, target.density.problem.live].astype(float)
        self._place(target, target.q.whiten(self.target.q.points(z)))

    def run(
        self, kernel: Kernel, transitions: int, advanced: Callable[[int], None] | None = None
    ) -> Transition:
        """Move every chain. The record's axes are chain, then transition."""
        return self._run(kernel, np.full(transitions, self._beta), advanced)

    @property
    def _room(self) -> int:
        """The most transitions in one call."""
        return int(np.clip(_MOST_MOMENTA // self._position.z.size, 1, _MOST_TRANSITIONS))

    def _place(self, target: Whitened, z: np.ndarray) -> None:
        remainders, gradients = target.evaluate(z)
        pad = target.density.padding.pad
        self.target = target
        self._position = Position(pad(z), remainders.astype(np.float32), pad(gradients))

    def _run(
        self, kernel: Kernel, betas: np.ndarray, advanced: Callable[[int], None] | None = None
    ) -> Transition:
        density, half = self.target.density, self.count // len(self._rngs)
        rows = density.problem.rows
        work = (len(rows.X) + rows.model.size) * (rows.model.size + 100) * self.count
        work *= 2 ** (kernel.depth - kernel.extra_depth)
        stride = int(np.clip(_WORK_PER_CALL[density.devices[0].platform] // work, 1, self._room))
        blocks = [betas[first : first + stride] for first in range(0, len(betas), stride)]
        interrupted = threading.Event()
        # The first run may compile. Later calls with little work are not worth another thread.
        is_brief, self._has_run = self._has_run and stride > 1, True

        def run_lane(halves: np.ndarray) -> tuple[Position, Transition]:
            chains = slice(halves[0] * half, (halves[-1] + 1) * half)
            position, records = Position(*(field[chains] for field in self._position)), []
            rngs = [self._rngs[k] for k in halves]
            for block in takewhile(lambda _: not interrupted.is_set(), blocks):
                move = partial(self._advance, position, rngs, kernel, block)
                position, record = move() if is_brief else interruptibly(move)
                records.append(record)
                if advanced and halves[0] == 0:
                    advanced(len(block))
            return position, _joined(records, axis=1)

        halves = np.arange(len(self._rngs))
        try:
            lanes = in_lanes(run_lane, np.array_split(halves, min(density.lanes, len(halves))))
        finally:
            interrupted.set()
        self._position = _joined([position for position, _ in lanes], axis=0)
        return _joined([record for _, record in lanes], axis=0)

    def _advance(
        self, start: Position, rngs: list[np.random.Generator], kernel: Kernel, betas: np.ndarray
    ) -> tuple[Position, Transition]:
        count, density = len(betas), self.target.density
        momenta = np.zeros((self._room, *start.z.shape), np.float32)
        seeds = np.zeros((self._room, len(start.z), 2), np.uint32)
        half = len(start.z) // len(rngs)
        for place, rng in enumerate(rngs):
            own = slice(place * half, (place + 1) * half)
            normals = rng.standard_normal((count, half, density.size), np.float32)
            momenta[:count, own, density.problem.live] = normals
            seeds[:count, own] = rng.integers(2**32, size=(count, half, 2), dtype=np.uint32)
        padded_betas = np.zeros(self._room, np.float32)
        padded_betas[:count] = betas
        steps = StepSettings(
            np.float32(kernel.step_size), kernel.depth, np.float32(kernel.largest_kick)
        )
        moved = advance(self.target.remainder, start, momenta, seeds, steps, padded_betas, count)
        end, record = jax.tree.map(np.asarray, moved)
        record = Transition(*(field[:count].swapaxes(0, 1).copy() for field in record))
        return end, record._replace(z=record.z[..., density.problem.live])


def _joined[T: (Position, Transition)](parts: list[T], axis: int) -> T:
    return type(parts[0])(*(np.concatenate(field, axis) for field in zip(*parts, strict=True)))
