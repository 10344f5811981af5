"""Independent chains with properly weighted starts.

A start z with weight W is proper if E[W f(z)] = ∫ t f for every f ≥ 0. A kernel that leaves t
invariant keeps it so, which is what the certificate rests on.
"""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from bayespac.inference.density import WhitenedDensity
from bayespac.inference.sampling.nuts import Position, StepSettings, Transition, advance
from bayespac.inference.sampling.plan import Kernel
from bayespac.inference.sampling.scheduler import Moved, Scheduler, transitions_per_call

type Betas = Float[np.ndarray, " transitions"]


class Chains:
    """A batch of chains. No chain's randomness or state reaches another's."""

    def __init__(
        self,
        whitened: WhitenedDensity,
        rng: np.random.Generator,
        count: int,
        candidates: int,
        beta: float = 1.0,
    ) -> None:
        """Start each chain at one of its own `candidates` draws from q, picked by weight.

        The chains then target q^(1 - beta) t^beta, and `log_weights` holds each one's ln W.
        """
        self.count, self._beta = count, beta
        z = rng.standard_normal((count, candidates, whitened.density.size), np.float32)
        remainders = whitened.evaluate(z.reshape(count * candidates, -1))[0]
        log_weights = beta * (whitened.constant - remainders.reshape(count, candidates))
        self.log_weights = logsumexp(log_weights, axis=1) - np.log(candidates)
        picks = np.argmax(log_weights + rng.gumbel(size=log_weights.shape), axis=1)
        self._place(whitened, z[np.arange(count), picks])
        # A generator for each half, however many threads there are.
        self._scheduler = Scheduler(whitened.density, rng.spawn(2 - count % 2))

    @property
    def typical_force(self) -> float:
        return float(np.median(np.linalg.norm(self._position.gradient, axis=1)))

    def anneal(self, kernel: Kernel, betas: Betas) -> None:
        """Raise beta through `betas`, with one transition at each, keeping the weights proper."""
        before = self._position.remainder
        visited = np.column_stack([before, self._run(kernel, betas).remainder[:, :-1]])
        log_ratios = self.whitened.constant - visited.astype(float)
        self.log_weights = self.log_weights + log_ratios @ np.diff(betas, prepend=self._beta)
        self._beta = betas[-1]

    def move_to(self, whitened: WhitenedDensity) -> None:
        """Go on from the same weights in the coordinates of another Gaussian. Beta must be 1."""
        z = whitened.density.padding.unpad(self._position.z).astype(float)
        self._place(whitened, whitened.q.whiten(self.whitened.q.points(z)))

    def run(
        self, kernel: Kernel, transitions: int, advanced: Callable[[int], None] | None = None
    ) -> Transition:
        """Move every chain. The record's axes are chain, then transition."""
        return self._run(kernel, np.full(transitions, self._beta), advanced)

    def _place(self, whitened: WhitenedDensity, z: Float[np.ndarray, "chains sampled"]) -> None:
        remainders, gradients = whitened.evaluate(z)
        pad = whitened.density.padding.pad
        self.whitened = whitened
        self._position = Position(pad(z), remainders.astype(np.float32), pad(gradients))

    def _run(
        self, kernel: Kernel, betas: Betas, advanced: Callable[[int], None] | None = None
    ) -> Transition:
        move = partial(_move, self.whitened, kernel, transitions_per_call(self._position))
        self._position, record = self._scheduler.run(move, self._position, kernel, betas, advanced)
        return record


def _move(
    whitened: WhitenedDensity,
    kernel: Kernel,
    capacity: int,
    start: Position,
    rngs: Sequence[np.random.Generator],
    betas: Betas,
) -> Moved:
    """Make a transition at each beta, with fresh momenta and seeds for each chain.

    The compiled code has room for `capacity` transitions.
    """
    count, density = len(betas), whitened.density
    momenta = np.zeros((capacity, *start.z.shape), np.float32)
    seeds = np.zeros((capacity, len(start.z), 2), np.uint32)
    part_size = len(start.z) // len(rngs)
    for place, rng in enumerate(rngs):
        own = slice(place * part_size, (place + 1) * part_size)
        normals = rng.standard_normal((count, part_size, density.size), np.float32)
        momenta[:count, own, density.padding.positions] = normals
        seeds[:count, own] = rng.integers(2**32, size=(count, part_size, 2), dtype=np.uint32)
    padded_betas = np.zeros(capacity, np.float32)
    padded_betas[:count] = betas
    steps = StepSettings(
        np.float32(kernel.step_size), kernel.depth, np.float32(kernel.largest_kick)
    )
    moved = advance(whitened.remainder, start, momenta, seeds, steps, padded_betas, count)
    end, record = jax.tree.map(np.asarray, moved)
    record = Transition(*(field[:count].swapaxes(0, 1).copy() for field in record))
    return end, record._replace(z=density.padding.unpad(record.z))
