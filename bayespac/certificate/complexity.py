"""What the bounds pay for draws that have seen the bound rows: step 3 of the proof."""

from dataclasses import dataclass

from bayespac.certificate.reference import ReferenceDensity
from bayespac.inference.draws import ByDraw, WeightedDraws
from bayespac.inference.health import SamplerHealth


def complexity(draws: WeightedDraws, log_p: ByDraw) -> ByDraw:
    """Return c = ln t - ln p - ln W, for which E[exp(-c) f(weights)] ≤ ∫ p f at each draw."""
    return draws.log_t - log_p - draws.log_start_weights[:, None]


@dataclass(frozen=True, kw_only=True)
class Complexity:
    """The mean complexity of the predicting draws, in nats, and the run that they came from."""

    single: float  # for a loss of one draw
    paired: float  # of each of two draws from different chains, for a loss of both
    chains: int
    attempt: int

    @classmethod
    def of(cls, draws: WeightedDraws, log_p: ReferenceDensity, run: SamplerHealth) -> "Complexity":
        return cls(
            single=float(complexity(draws, log_p.single).mean()),
            paired=float(complexity(draws, log_p.paired).mean()),
            chains=run.chains,
            attempt=run.attempt,
        )
