"""Callers know a model only by its interface."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pytest
from sklearn.base import clone

from bayespac import BayesPACClassifier, load
from bayespac.estimator import fitting
from bayespac.estimator.model_file import store
from bayespac.model.builtin import linear
from bayespac.model.builtin.linear import LinearModel, SavedLinear
from bayespac.model.interface import About, Model, SavedModel
from bayespac.model.kinds import AnySavedModel, recipe_for

ROOT = Path(__file__).parents[2]
MEMBERS = {name for name in vars(Model) if not name.startswith("_")}


@dataclass(frozen=True)
class Opaque:
    """A third kind of model. It computes as the linear one does, and shows nothing else of it."""

    hidden: LinearModel
    about = About("A third kind")

    def __getattr__(self, name):
        if name not in MEMBERS:
            raise AttributeError(name)
        return getattr(self.hidden, name)

    def with_prior_scale(self, scale):
        return Opaque(self.hidden.with_prior_scale(scale))

    def saved(self):
        return SavedOpaque(self.hidden.saved())


class SavedOpaque(SavedModel, frozen=True, tag="opaque"):
    hidden: SavedLinear

    def restore(self, function, layout):
        return Opaque(self.hidden.restore(function, layout))


def opaque_recipe(function, options):
    recipe = recipe_for(function, options)
    return recipe._replace(build=lambda data: Opaque(recipe.build(data)))


def test_a_third_kind_is_fitted_saved_verified_and_reported(table, monkeypatch, tmp_path):
    usual = BayesPACClassifier(prior_scale="auto").fit(*table)
    # These two stand for the lines that a new kind adds to kinds.py.
    monkeypatch.setattr(fitting, "recipe_for", opaque_recipe)
    fields = [("model", AnySavedModel | SavedOpaque)]
    wider = msgspec.defstruct("Description", fields, bases=(store.Description,), kw_only=True)
    monkeypatch.setattr(store, "Description", wider)

    clone(usual).fit(*table).save(tmp_path / "model.nc")
    clf = load(tmp_path / "model.nc")
    assert isinstance(clf._fitted.model, Opaque)
    assert clf.certificate_ == usual.certificate_
    assert np.array_equal(clf.predict_proba(table[0]), usual.predict_proba(table[0]))
    assert clf.summary().equals(usual.summary())
    assert clf.prior_scale_ == usual.prior_scale_
    assert clf.verify(*table)
    clf.report(tmp_path / "page.html")
    assert "A third kind" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("fraction", "sizes"), [(0.5, [100, 200]), (0, [200])])
def test_a_search_over_scales_decomposes_each_set_of_rows_once(table, monkeypatch, fraction, sizes):
    decomposed, scales = [], set()
    decompose, density = linear.informed_directions, LinearModel.density
    monkeypatch.setattr(
        linear, "informed_directions", lambda X, *a: decomposed.append(X.n_rows) or decompose(X, *a)
    )
    monkeypatch.setattr(
        LinearModel, "density", lambda m, rows: scales.add(m.prior_scale) or density(m, rows)
    )
    BayesPACClassifier(prior_scale="auto", prior_fraction=fraction).fit(*table)
    assert decomposed == sizes
    assert len(scales) > len(sizes)


def test_arrays_have_the_shapes_that_their_annotations_give():
    done = subprocess.run(
        [sys.executable, "-m", "tests.check_shapes"], cwd=ROOT, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()[-3000:]
