"""Everything about a run, fixed before it starts."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from bayespac.data.limits import check_draws
from bayespac.inference.density import WhitenedDensity
from bayespac.inference.sampling.nuts import MAX_DEPTH

FINEST = 2 * MAX_DEPTH - 2  # refinement
USUAL_CHAINS, FEWEST_DRAWS = 16, 320  # the fewest that "auto" gives; draws are for each chain
_MOST_DRAWS, _DRAWS_MULTIPLE = 8192, 64
_LEAST_ESS = 1600
_MOST_GRADIENTS = 2**17  # per chain
_MOST_STORED_VALUES = 6e7
_ROOM_TO_LENGTHEN = 4  # times the fewest draws must still fit in memory
_OUT_OF_REACH = 4  # times the most draws that can be afforded
_QUARTER_ORBIT, _THIRD_ORBIT = math.pi / 2, 2.1
# Turning back from a wall takes a kick of about 4. A larger one only wrecks the energy.
_LEAST_KICK_CAP, _USUAL_KICKS_IN_CAP = 5.0, 2.5


class RunSize(Protocol):
    """What the user asked for."""

    @property
    def chains(self) -> int | Literal["auto"]: ...

    @property
    def draws(self) -> int | Literal["auto"]: ...


def check_run_size(size: RunSize, n_weights: int) -> None:
    chains = USUAL_CHAINS if size.chains == "auto" else size.chains
    check_draws(chains, FEWEST_DRAWS if size.draws == "auto" else size.draws, n_weights)


def chains_for(batch: int, n_weights: int) -> int:
    """Return how many chains fill a device of this batch and leave room for a longer run."""
    room = int(_MOST_STORED_VALUES / (_ROOM_TO_LENGTHEN * FEWEST_DRAWS * n_weights))
    return 1 << (max(min(batch, room), USUAL_CHAINS).bit_length() - 1)


@dataclass(frozen=True)
class Kernel:
    """One of a sequence of ever finer step sizes, each with a cap on tree depth.

    A full tree always moves a quarter or a third of an orbit of the whitening Gaussian. If the
    posterior is that Gaussian, a quarter orbit gives an independent draw.
    """

    refinement: int  # two more halve the step
    extra_depth: int = 0
    typical_force: float = math.inf  # the remainder's usual gradient norm

    @property
    def step_size(self) -> float:
        arc = _THIRD_ORBIT if self.refinement % 2 else _QUARTER_ORBIT
        return arc / 2 ** ((self.refinement + 1) // 2)

    @property
    def depth(self) -> int:
        """A cap saves time because chains in a batch wait for the deepest tree."""
        return min((self.refinement + 3) // 2 + self.extra_depth, MAX_DEPTH)

    @property
    def usual_steps(self) -> int:
        return 2 ** (self.depth - self.extra_depth)

    @property
    def largest_kick(self) -> float:
        return max(_LEAST_KICK_CAP, _USUAL_KICKS_IN_CAP * self.step_size * self.typical_force)

    def finer(self, by: int) -> "Kernel":
        return replace(self, refinement=min(self.refinement + by, FINEST))


@dataclass(frozen=True, kw_only=True)
class SamplingPlan:
    chains: int
    candidates: int  # draws from q that each start is picked from
    annealing: int  # transitions on the way from q to the posterior
    annealing_kernel: Kernel
    metric: WhitenedDensity | None  # the coordinates for the rest of the run, if not q's
    kernel: Kernel
    burn_in: int
    draws: int

    def with_draws(self, draws: float, n_weights: int) -> "SamplingPlan":
        """Return the plan with about this many draws, within the limits on time and memory."""
        affordable = _MOST_GRADIENTS // self.kernel.usual_steps
        most = min(affordable, _MOST_STORED_VALUES / (n_weights * self.chains), _MOST_DRAWS)
        if not self.draws and draws > _OUT_OF_REACH * most:  # as with several modes: look first
            draws = 0
        draws = max(min(draws, most), FEWEST_DRAWS, _LEAST_ESS / self.chains)
        return replace(self, draws=_DRAWS_MULTIPLE * math.ceil(draws / _DRAWS_MULTIPLE))
