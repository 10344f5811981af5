"""The certificate's data."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from bayespac.certificate import wording
from bayespac.inference.health import Estimate, SamplerHealth
from bayespac.text.document import Block, Displayable

type Rule = Literal["vote", "guarded", "gibbs"]
RULES: tuple[Rule, ...] = ("vote", "guarded", "gibbs")

# Each sampling attempt's share of the δ of a claim about the draws. The last attempt stands.
ATTEMPT_SHARES = (0.9, 0.1)
_OPTIONAL = ("any_mix", "subjects", "drift")


@dataclass(frozen=True, kw_only=True)
class Claim:
    """The expected `loss` of `predictor` on new data is at most `bound`.

    `empirical` is its mean on the bound rows. `delta` is what this claim spends of the
    certificate's δ; the Gibbs and vote claims also rest on the guarded one.
    """

    predictor: Rule
    loss: str
    bound: float
    empirical: float
    delta: float
    method: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Claims:
    """One claim for each rule of prediction, from `n_bound` rows or groups."""

    gibbs: Claim
    vote: Claim
    guarded: Claim
    n_bound: int

    def claims(self) -> list[Claim]:
        return [getattr(self, rule) for rule in RULES]


@dataclass(frozen=True)
class Drift:
    """The vote's error on the bound rows differs beyond chance along `column`, or the rows if None.

    `errors` has it for each fifth, from the first to the latest.
    """

    column: str | None
    errors: tuple[float, ...]


class _Json:
    def to_dict(self) -> dict[str, Any]:
        """Return plain data under the attributes' names.

        A figure that is not finite is None. `any_mix`, `subjects` and `drift` appear only if set.
        """
        data = asdict(self)  # type: ignore[call-overload]
        return _finite(
            {name: value for name, value in data.items() if value or name not in _OPTIONAL}
        )

    def to_json(self) -> str:
        """Return `to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate(Claims, Displayable, _Json):
    """Bounds on the error on new rows that hold together with probability at least 1 - `delta`.

    Attributes
    ----------
    gibbs, vote, guarded : Claim
        Each has a `bound`, an `empirical` risk on the bound rows, and its share `delta`.
    delta : float
    shares : dict
        How δ was divided beforehand, counting sampling attempts that were not needed.
    complexity : float
        What the bounds pay, in nats, for a posterior that has seen the bound rows.
    kl_reference, kl_prior, log_evidence : Estimate
        KL(Q||P), KL(Q||the model's prior) and ln Z, each with `value` and `se`. No bound rests
        on them.
    baseline : float
        The error of always answering `commonest_class`.
    any_mix : Claims
        `gibbs`, `vote` and `guarded` for any mix of the classes: those of the worst class. They
        rest on the per-class certificate, and so on its own δ.
    subjects : tuple of str
        Columns of subjects that recur. The bounds are for new rows of these same subjects.
    drift : Drift or None
        Set if the error changes along the rows or a date, so that later rows may differ.
    sampler : SamplerHealth
    assumptions, notices : tuple of str
    """

    delta: float
    shares: dict[str, float]
    complexity: float
    kl_reference: Estimate
    kl_prior: Estimate
    log_evidence: Estimate
    n_rows: int
    n_draws: int
    unit: str  # what `n_bound` counts
    baseline: float
    commonest_class: str
    sampler: SamplerHealth
    assumptions: tuple[str, ...]
    notices: tuple[str, ...]
    any_mix: Claims | None = None
    subjects: tuple[str, ...] = ()
    drift: Drift | None = None

    def blocks(self) -> list[Block]:
        return wording.certificate(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Rebuild the certificate that `to_dict` described."""
        parts: dict[str, type] = {
            **dict.fromkeys(RULES, Claim),
            **dict.fromkeys(("kl_reference", "kl_prior", "log_evidence"), Estimate),
            "sampler": SamplerHealth,
        }
        fields = _nan_for_none(data)
        fields |= {name: part(**_nan_for_none(data[name])) for name, part in parts.items()}
        fields |= {
            name: tuple(data.get(name, ())) for name in ("assumptions", "notices", "subjects")
        }
        if any_mix := data.get("any_mix"):
            fields["any_mix"] = Claims(**any_mix | {rule: Claim(**any_mix[rule]) for rule in RULES})
        if drift := data.get("drift"):
            fields["drift"] = Drift(drift["column"], tuple(drift["errors"]))
        return cls(**fields)


@dataclass(frozen=True, kw_only=True, repr=False)
class ClassCertificate(Displayable, _Json):
    """Bounds on each class's miss rate that hold together with probability 1 - `delta`.

    This δ is separate from the main certificate's. `cert[label]` has the claims `gibbs`, `vote`
    and `guarded` for one class.
    """

    classes: dict[Any, Claims]
    delta: float
    unit: str
    assumptions: tuple[str, ...]
    subjects: tuple[str, ...] = ()

    def __getitem__(self, label: Any) -> Claims:
        return self.classes[label]

    def blocks(self) -> list[Block]:
        return wording.class_certificate(self)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _nan_for_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: math.nan if value is None else value for name, value in fields.items()}
