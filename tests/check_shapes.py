"""Fit and use a model, with the core's array annotations checked on every call.

The checks must be in place before the package is imported, so this is a process of its own.
"""

import functools
import inspect
import typing

import numpy as np
import pandas as pd
import pytest
from jaxtyping import AbstractArray, TypeCheckError, install_import_hook

CORE = ["bayespac.certificate", "bayespac.inference", "bayespac.model"]


def check(value, hint):
    hint = getattr(hint, "__value__", hint)  # of an alias
    if typing.get_origin(hint) is tuple and isinstance(value, tuple):
        for item, part in zip(value, typing.get_args(hint), strict=False):
            check(item, part)
    elif inspect.isclass(hint) and issubclass(hint, AbstractArray) and not isinstance(value, hint):
        raise TypeError(f"{np.shape(value)} is no {hint}")


def arrays_only(function):
    """Other annotations are the type checker's job."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def checked(*arguments, **options):
        for name, value in signature.bind(*arguments, **options).arguments.items():
            parameter = signature.parameters[name]
            for item in value if parameter.kind == parameter.VAR_POSITIONAL else [value]:
                check(item, parameter.annotation)
        result = function(*arguments, **options)
        check(result, signature.return_annotation)
        return result

    return checked


def main():
    install_import_hook(CORE, "__main__.arrays_only")
    from bayespac import BayesPACClassifier
    from bayespac.certificate.rules import errors

    with pytest.raises(TypeCheckError):
        errors("vote", np.ones((4, 2), int), np.ones((4, 3), bool), np.zeros(4, int))
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(90, 3))).add_prefix("x")
    X["level"], y = rng.choice(list("abc"), 90), rng.integers(3, size=90)
    clf = BayesPACClassifier(prior_scale="auto").fit(X, y)
    assert len(clf.predict_interval(X)) == len(clf.predict_proba(X)) == 90
    assert clf.verify(X, y)


if __name__ == "__main__":
    main()
