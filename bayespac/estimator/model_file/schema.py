"""What a model file says of its arrays. docs/model-file.md is written from these types."""

from typing import Any

import msgspec

from bayespac.certificate.certificates import Certificate
from bayespac.certificate.complexity import Complexity
from bayespac.certificate.tally import Tally
from bayespac.data.encoder.encoder import Encoder
from bayespac.estimator.settings import Settings
from bayespac.model.kinds import AnySavedModel
from bayespac.model.posterior import PosteriorKind

FORMAT_VERSION = 3


class SavedPosterior(msgspec.Struct, frozen=True, kw_only=True):
    """The exact names of the arrays in the group "posterior"."""

    kind: PosteriorKind
    variables: list[str]
    dims: dict[str, list[str]]
    coords: dict[str, list[str]]
    baseline_levels: dict[str, str]


class Description(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that a fit leaves behind, but for its draws."""

    written_by: str
    model: AnySavedModel
    settings: Settings
    encoder: Encoder
    classes: list[Any]
    class_type: str
    class_order: tuple[int, ...]
    target: str | None
    fingerprint: str
    posterior: SavedPosterior
    certificate: Certificate
    tallies: tuple[Tally, ...]
    complexity: Complexity
