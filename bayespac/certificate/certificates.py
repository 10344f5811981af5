"""The certificates that users hold: claims, with what is needed to read them."""

import json
import math
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from bayespac.certificate import wording
from bayespac.certificate.claims import Claim, Claims
from bayespac.certificate.scheme import Scheme
from bayespac.inference.health import Estimate, SamplerHealth
from bayespac.text.document import Block, Displayable

_ONLY_IF_SET = ("any_mix", "subjects", "drift")
_CLAIM_KEYS = ("predictor", "loss", "bound", "empirical", "delta", "method")


@dataclass(frozen=True)
class Drift:
    """The default rule's error differs beyond chance along `column`, or along the rows if None.

    `errors` has it for each fifth of the bound rows, from the first to the latest.
    """

    column: str | None
    errors: tuple[float, ...]


class _Json:
    def to_dict(self) -> dict[str, Any]:
        """Return plain data under the attributes' names.

        A figure that is not finite is None. `any_mix`, `subjects` and `drift` appear only if set,
        and `scheme` is left out.
        """
        return _plain(self)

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
    scheme : Scheme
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
    scheme: Scheme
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
    any_mix: Claims | None
    subjects: tuple[str, ...]
    drift: Drift | None

    @property
    def headline(self) -> Claim:
        """The claim on the error of `predict`."""
        return self.claim(self.scheme.default_rule)

    def blocks(self) -> list[Block]:
        return [*wording.certificate(self), wording.notices(self)]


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
    subjects: tuple[str, ...]

    def __getitem__(self, label: Any) -> Claims:
        return self.classes[label]

    def blocks(self) -> list[Block]:
        return wording.class_certificate(self)


def _plain(value: Any) -> Any:
    if isinstance(value, Claim):  # its place in the certificate gives its name and population
        keys = _CLAIM_KEYS if value.side == "upper" else (*_CLAIM_KEYS, "side")
        value = {key: getattr(value, key) for key in keys}
    elif is_dataclass(value):
        named = {field.name: getattr(value, field.name) for field in fields(value)}
        named.pop("scheme", None)
        value = {claim.name: claim for claim in named.pop("stated", ())}
        value |= {name: item for name, item in named.items() if item or name not in _ONLY_IF_SET}
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
