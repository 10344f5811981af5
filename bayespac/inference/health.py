"""What inference reports, as plain data: how well the sampler did, and Monte Carlo estimates."""

from dataclasses import dataclass

MOST_R_HAT = 1.01
LEAST_ESS = 1000


@dataclass(frozen=True, kw_only=True)
class SamplerHealth:
    """The worst diagnostics over all reported weights. The bounds hold whatever they are."""

    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    chains: int
    draws: int  # per chain
    attempt: int
    device: str

    @property
    def verdict(self) -> str:
        """The worst that the diagnostics show, or "healthy"."""
        if not self.r_hat <= MOST_R_HAT:
            return "NOT CONVERGED"
        if self.divergences:
            return "DIVERGENT"
        return "healthy" if min(self.ess_bulk, self.ess_tail) >= LEAST_ESS else "TOO FEW DRAWS"

    @property
    def is_good(self) -> bool:
        """Whether R-hat is at most 1.01, both ESS are 1,000 or more, and nothing diverged."""
        return self.verdict == "healthy"

    def __str__(self) -> str:
        return (
            f"{self.verdict}; {self.chains} chains of "
            f"{self.draws:,} draws on {self.device}"
            f"{'' if self.attempt == 1 else ' (second attempt)'}, R-hat {self.r_hat:.3f}, "
            f"bulk ESS {self.ess_bulk:,.0f}, tail ESS {self.ess_tail:,.0f}, "
            f"{self.divergences:,} divergences"
        )


@dataclass(frozen=True)
class Estimate:
    """A Monte Carlo estimate in nats, and its standard error."""

    value: float
    se: float
