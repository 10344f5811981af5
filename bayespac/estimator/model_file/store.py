"""The model file: netCDF that ArviZ opens, then a line with the format version and a checksum.

The checksum is tested before the HDF5 library reads a byte, so damage cannot crash it or give
another model. The file holds no code, no pickle and no training row.
"""

import hashlib
import io
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from bayespac import __version__
from bayespac._runtime import DeviceChoice
from bayespac._runtime.devices import check_choice
from bayespac._runtime.writing import write_atomically
from bayespac.certificate.certify import Certified
from bayespac.certificate.rules import Predictor
from bayespac.data.columns.classes import describe_classes, rebuild_classes
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.model_file.migrations import migrate
from bayespac.estimator.model_file.schema import FORMAT_VERSION, Description, SavedPosterior
from bayespac.model.ensemble import Ensemble
from bayespac.model.kinds import AnySavedModel
from bayespac.model.layout import Layout
from bayespac.model.posterior import Posterior
from bayespac.text.escaping import printable

_SEAL = re.compile(rb"\nbayespac model format (\d{1,6}) sha256 ([0-9a-f]{64})\n\Z")
_SEAL_LENGTH = 128


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    import xarray as xr

    # netCDF refuses some characters in names. The description keeps the exact ones.
    posterior = fitted.posterior
    tree = Posterior(
        variables={_netcdf_name(name): draws for name, draws in posterior.variables.items()},
        dims={_netcdf_name(n): list(map(_netcdf_name, dims)) for n, dims in posterior.dims.items()},
        coords={
            _netcdf_name(d): list(map(printable, names)) for d, names in posterior.coords.items()
        },
        stats=posterior.stats,
    ).to_datatree()
    # msgspec's own JSON would write every figure that is not finite as null.
    plain = msgspec.to_builtins(_describe(fitted), enc_hook=lambda scalar: scalar.item())
    description, predictor = json.dumps(plain).encode(), fitted.predictor
    tree["bayespac"] = xr.Dataset(
        {
            "draws": (["chain", "predicting_draw", "weight"], predictor.draws.weights),
            "panel": (["panel_draw", "weight"], predictor.panel.weights[0]),
            "description": (["byte"], np.frombuffer(description, np.uint8)),
        },
        attrs={"format_version": FORMAT_VERSION},
    )
    write_atomically(path, seal(bytes(tree.to_netcdf(engine="h5netcdf"))))


def seal(content: bytes, version: int = FORMAT_VERSION) -> bytes:
    digest = hashlib.sha256(content).hexdigest()
    return content + f"\nbayespac model format {version} sha256 {digest}\n".encode()


def load(
    path: str | os.PathLike[str], function: Callable[..., Any] | None, device: DeviceChoice = "auto"
) -> Fitted:
    import xarray as xr

    check_choice(device)
    try:
        content, version = _unseal(Path(path))
        with xr.open_datatree(io.BytesIO(content), engine="h5netcdf") as tree:
            arrays = {
                group: {
                    str(name): array.to_numpy() for name, array in tree[group].data_vars.items()
                }
                for group in ("posterior", "sample_stats", "bayespac")
            }
        plain = migrate(json.loads(arrays["bayespac"]["description"].tobytes()), version)
        return _rebuild(msgspec.convert(plain, Description), arrays, function, device)
    except (msgspec.ValidationError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"Cannot load {path}: its contents are damaged ({error!r}).") from error
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}") from error


def _unseal(path: Path) -> tuple[bytes, int]:
    with path.open("rb") as file:
        is_netcdf = file.read(4) == b"\x89HDF"
        file.seek(max(file.seek(0, os.SEEK_END) - _SEAL_LENGTH, 0))
        found = _SEAL.search(file.read())
        if not found:
            cause = "it is cut short, or another program wrote it" if is_netcdf else "it is not one"
            raise ValueError(f"a bayespac model file is needed, but {cause}.")
        if (version := int(found[1])) > FORMAT_VERSION:
            raise ValueError(
                f"it has the newer format {version}, and bayespac {__version__} reads formats up "
                f"to {FORMAT_VERSION}. Upgrade bayespac."
            )
        file.seek(0)
        content = file.read()[: -len(found[0])]
    if version < 1 or hashlib.sha256(content).hexdigest() != found[2].decode():
        raise ValueError("it is damaged: its checksum does not match. Restore it, or fit again.")
    return content, version


def _netcdf_name(name: str) -> str:
    return printable(name).replace("/", "∕")


def _describe(fitted: Fitted) -> Description:
    posterior = fitted.posterior
    return Description(
        written_by=__version__,
        model=cast(AnySavedModel, fitted.model.saved()),
        settings=fitted.settings,
        encoder=fitted.encoder,
        **describe_classes(fitted.classes),
        class_order=fitted.class_order,
        target=fitted.target,
        fingerprint=fitted.fingerprint,
        posterior=SavedPosterior(
            kind=posterior.kind,
            variables=list(posterior.variables),
            dims=posterior.dims,
            coords=posterior.coords,
            baseline_levels=posterior.baseline_levels,
        ),
        certificate=fitted.certificate,
        tallies=fitted.certified.tallies,
        complexity=fitted.certified.complexity,
    )


def _rebuild(
    saved: Description,
    arrays: dict[str, dict[str, np.ndarray]],
    function: Callable[..., Any] | None,
    device: DeviceChoice,
) -> Fitted:
    classes = rebuild_classes(saved.classes, saved.class_type)
    model = saved.model.restore(function, Layout.of(saved.encoder, classes, saved.class_order))
    draws, panel = arrays["bayespac"]["draws"], arrays["bayespac"]["panel"][None]
    if not draws.shape[-1] == panel.shape[-1] == model.scorer.n_weights:
        raise ValueError("its draws do not fit its model.")
    named = saved.posterior
    return Fitted(
        settings=saved.settings,
        encoder=saved.encoder,
        classes=classes,
        class_order=saved.class_order,
        target=saved.target,
        fingerprint=saved.fingerprint,
        posterior=Posterior(
            kind=named.kind,
            variables={name: arrays["posterior"][_netcdf_name(name)] for name in named.variables},
            dims=named.dims,
            coords=named.coords,
            baseline_levels=named.baseline_levels,
            stats=arrays["sample_stats"],
        ),
        certified=Certified(
            predictor=Predictor(
                Ensemble(model, draws, device),
                Ensemble(model, panel, device),
                saved.certificate.scheme,
            ),
            certificate=saved.certificate,
            tallies=saved.tallies,
            complexity=saved.complexity,
        ),
    )
