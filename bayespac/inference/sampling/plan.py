"""Everything about a run, fixed before it starts."""

import math
from dataclasses import dataclass, replace

from bayespac.inference.density import Whitened
from bayespac.inference.sampling.nuts import MAX_DEPTH

LOWEST_RUNG = 2 * MAX_DEPTH - 2
_FEWEST_DRAWS, _MOST_DRAWS = 320, 8192  # per chain
_LEAST_ESS = 1600
_MOST_GRADIENTS = 2**17  # per chain
_MOST_STORED_VALUES = 6e7
_FEWEST_CHAINS = 16


def chains_for(batch: int, n_weights: int) -> int:
    """Return how many chains fill a device of this batch and leave room for a longer run."""
    room = int(_MOST_STORED_VALUES / (4 * _FEWEST_DRAWS * n_weights))
    return 1 << (max(min(batch, room), _FEWEST_CHAINS).bit_length() - 1)


@dataclass(frozen=True)
class Kernel:
    """A rung on a ladder of step sizes and caps on tree depth.

    On each rung a full tree moves a quarter or a third of an orbit of the whitening Gaussian. If
    the posterior is that Gaussian, a quarter orbit gives an independent draw.
    """

    rung: int
    extra_depth: int = 0
    typical_force: float = math.inf  # the remainder's usual gradient norm

    @property
    def step_size(self) -> float:
        return (math.pi / 2 if self.rung % 2 == 0 else 2.1) / 2 ** ((self.rung + 1) // 2)

    @property
    def depth(self) -> int:
        """A cap saves time because chains in a batch wait for the deepest tree."""
        return min((self.rung + 3) // 2 + self.extra_depth, MAX_DEPTH)

    @property
    def largest_kick(self) -> float:
        """Turning back from a wall takes a kick of about 4. A larger one only wrecks the energy."""
        return max(5.0, 2.5 * self.step_size * self.typical_force)

    def finer(self, rungs: int) -> "Kernel":
        return replace(self, rung=min(self.rung + rungs, LOWEST_RUNG))


@dataclass(frozen=True, kw_only=True)
class Plan:
    chains: int
    candidates: int  # draws from q that each start is picked from
    annealing: int  # transitions on the way from q to the posterior
    annealing_kernel: Kernel
    metric: Whitened | None  # the coordinates for the rest of the run, if not q's
    kernel: Kernel
    burn_in: int
    draws: int

    def lasting(self, draws: float, n_weights: int) -> "Plan":
        """Return the plan with about this many draws, within the limits on time and memory."""
        affordable = _MOST_GRADIENTS >> (self.kernel.depth - self.kernel.extra_depth)
        most = min(affordable, _MOST_STORED_VALUES / (n_weights * self.chains), _MOST_DRAWS)
        if not self.draws and draws > 4 * most:  # out of reach, as with several modes: look first
            draws = 0
        draws = max(min(draws, most), _FEWEST_DRAWS, _LEAST_ESS / self.chains)
        return replace(self, draws=64 * math.ceil(draws / 64))
