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
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bayespac import __version__
from bayespac._runtime.devices import DeviceChoice, check_choice
from bayespac._runtime.writing import write_atomically
from bayespac.certificate import Certificate
from bayespac.certificate.accountant import Ledger, Tally
from bayespac.data.columns.classes import describe_classes, rebuild_classes
from bayespac.data.encoder.encoder import Encoder
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.model_file.migrations import migrate
from bayespac.estimator.settings import Settings
from bayespac.model.builtin.linear import LinearModel
from bayespac.model.custom.function import CustomModel, name_of
from bayespac.model.custom.layout import Layout
from bayespac.model.ensemble import Ensemble
from bayespac.model.interface import Family
from bayespac.model.posterior import Posterior
from bayespac.text import printable

FORMAT_VERSION = 3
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
    description = json.dumps(_describe(fitted), default=str).encode()
    tree["bayespac"] = xr.Dataset(
        {
            "draws": (["chain", "predicting_draw", "weight"], fitted.draws.weights),
            "panel": (["panel_draw", "weight"], fitted.panel.weights[0]),
            "description": (["byte"], np.frombuffer(description, np.uint8)),
        },
        attrs={"format_version": FORMAT_VERSION},
    )
    write_atomically(path, seal(bytes(tree.to_netcdf(engine="h5netcdf"))))


def seal(content: bytes, version: int = FORMAT_VERSION) -> bytes:
    digest = hashlib.sha256(content).hexdigest()
    return content + f"\nbayespac model format {version} sha256 {digest}\n".encode()


def load(
    path: str | os.PathLike[str], model: Callable[..., Any] | None, device: DeviceChoice = "auto"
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
        description = json.loads(arrays["bayespac"]["description"].tobytes())
        return _rebuild(migrate(description, version), arrays, model, device)
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}") from error
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"Cannot load {path}: its contents are damaged ({error!r}).") from error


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


def _describe(fitted: Fitted) -> dict[str, Any]:
    family = fitted.draws.family
    if isinstance(family, CustomModel):
        kept = ("latents", "has_proper_prior", "signature")
        model = {"name": name_of(family.function), **{key: getattr(family, key) for key in kept}}
    else:
        assert isinstance(family, LinearModel)
        model = asdict(family)
    return {
        "written_by": __version__,
        "model": model,
        "settings": asdict(fitted.settings),
        "encoder": fitted.encoder.to_dict(),
        **describe_classes(fitted.classes),
        "class_order": fitted.class_order,
        "target": fitted.target,
        "fingerprint": fitted.fingerprint,
        "variables": list(fitted.posterior.variables),
        "dims": fitted.posterior.dims,
        "coords": fitted.posterior.coords,
        "baseline_levels": fitted.baseline_levels,
        "ledger": asdict(fitted.ledger),
        "certificate": fitted.certificate.to_dict(),
    }


def _rebuild(
    saved: dict[str, Any],
    arrays: dict[str, dict[str, np.ndarray]],
    model: Callable[..., Any] | None,
    device: DeviceChoice,
) -> Fitted:
    encoder = Encoder.from_dict(saved["encoder"])
    classes, order = rebuild_classes(saved), tuple(saved["class_order"])
    family = _family(saved["model"], model, Layout.of(encoder, classes, order))
    draws, panel = arrays["bayespac"]["draws"], arrays["bayespac"]["panel"]
    if not draws.shape[-1] == panel.shape[-1] == len(family.live):
        raise ValueError("its draws do not fit its model.")
    ledger = saved["ledger"] | {"overall": Tally(**saved["ledger"]["overall"])}
    for name in ("by_class", "ungrouped"):
        ledger[name] = tuple(Tally(**tally) for tally in ledger[name])
    variables = {name: arrays["posterior"][_netcdf_name(name)] for name in saved["variables"]}
    return Fitted(
        settings=Settings(**saved["settings"]),
        encoder=encoder,
        classes=classes,
        class_order=order,
        target=saved["target"],
        fingerprint=saved["fingerprint"],
        draws=Ensemble(family, draws, device),
        panel=Ensemble(family, panel[None], device),
        posterior=Posterior(
            variables=variables,
            dims=saved["dims"],
            coords=saved["coords"],
            stats=arrays["sample_stats"],
        ),
        baseline_levels=saved["baseline_levels"],
        ledger=Ledger(**ledger),
        certificate=Certificate.from_dict(saved["certificate"]),
    )


def _family(saved: dict[str, Any], model: Callable[..., Any] | None, layout: Layout) -> Family:
    if "name" not in saved:
        if model is not None:
            raise ValueError("it holds the built-in model, not the one given. Leave the model out.")
        return LinearModel(**saved)
    if model is None:
        raise ValueError(
            f"it was fitted with the model {saved['name']!r}, and stores no code. Pass that "
            "function again, with model= in Python or --model on the command line."
        )
    return CustomModel(
        function=model,
        layout=layout,
        latents=tuple((name, tuple(shape)) for name, shape in saved["latents"]),
        has_proper_prior=saved["has_proper_prior"],
        signature=tuple(saved["signature"]),
    )
