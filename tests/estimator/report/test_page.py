"""The report page and the notebook displays, in headless Chromium."""

import shutil
import subprocess
import sys
from dataclasses import replace

import matplotlib.pyplot as plt
import pytest
from playwright.sync_api import sync_playwright

from bayespac import __version__, load
from bayespac.estimator.report.page import page
from bayespac.text.rounding import percent_up

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
FITS_THE_WINDOW = "document.documentElement.scrollWidth <= innerWidth"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def tab(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


def test_the_page_is_complete_and_self_contained(each, tab, tmp_path):
    path, held, requests, complaints = tmp_path / "page.html", plt.get_fignums(), [], []
    each.clf.report(path)
    assert plt.get_fignums() == held
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(path.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert not complaints
    assert tab.locator("script, link, iframe, a").count() == 0
    assert (
        tab.evaluate("[...document.images].map(i => i.naturalWidth > 0 && !!i.alt)") == [True] * 2
    )
    cert, text = each.clf.certificate_, tab.inner_text("body")
    for phrase in (*cert.assumptions, "bayespac verify MODEL DATA", f"bayespac {__version__}"):
        assert phrase in text
    for claim in cert.claims():
        assert f"{claim.predictor}\t{percent_up(claim.bound)}" in text
    for claims in each.clf.certify(per_class=True).classes.values():
        assert f"\t{claims.n_bound}\t{percent_up(claims.vote.bound)}" in text
    assert ("--model FILE.py:NAME" in text) == (each.clf.model is not None)
    tab.set_viewport_size({"width": 400, "height": 800})
    assert tab.evaluate(FITS_THE_WINDOW)


def test_hostile_names_stay_text_on_the_page(hostile, tab):
    tab.set_content(page(hostile.clf._state))
    assert tab.locator("script, b, i, u, [onerror]").count() == 0
    assert tab.title().endswith(hostile.y.name)
    text = tab.inner_text("body")
    for name in (*hostile.X.columns, hostile.y.name, "<script>alert(1)</script>", r"_$\bad$"):
        assert name in text


@pytest.mark.parametrize("ink", ["rgb(0, 0, 0)", "rgb(240, 240, 240)"])
def test_notebook_displays_take_the_themes_colours(hostile, tab, ink):
    clf = hostile.clf
    shown = [clf._repr_mimebundle_()["text/html"], clf.certify(per_class=True)._repr_html_()]
    tab.set_content(f'<!doctype html><body style="color:{ink}">{"".join(shown)}</body>')
    tab.get_by_text("Coefficients", exact=True).click()
    colours = tab.evaluate(
        "[...document.querySelectorAll('body *')].map(e => getComputedStyle(e))"
        ".flatMap(style => [style.color, style.backgroundColor])"
    )
    assert set(colours) == {ink, "rgba(0, 0, 0, 0)"}
    assert tab.locator("script, img, i").count() == 0
    assert hostile.X.columns[1] in tab.inner_text("body")
    assert tab.evaluate(FITS_THE_WINDOW)


def test_a_failed_sampler_and_a_useless_bound_are_not_hidden(binary):
    fitted, cert = binary.clf._state, binary.clf.certificate_
    bad = replace(cert, sampler=replace(cert.sampler, divergences=7), baseline=0.001)
    html = page(replace(fitted, certified=replace(fitted.certified, certificate=bad)))
    assert "FAILED" in html
    assert "uninformative" in html
    assert "FAILED" not in page(fitted)


def test_a_loaded_model_writes_the_same_page(binary, tmp_path):
    binary.clf.save(tmp_path / "model.nc")
    load(tmp_path / "model.nc").report(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page(binary.clf._state)


def test_the_command_writes_the_page(binary, tmp_path):
    binary.X.assign(outcome=binary.y).to_csv(tmp_path / "table.csv", index=False)
    command = ["fit", "table.csv", "--target", "outcome", "--report", "page.html"]
    subprocess.run([sys.executable, "-m", "bayespac", *command], cwd=tmp_path, check=True)
    assert "predicting outcome" in (tmp_path / "page.html").read_text(encoding="utf-8")
