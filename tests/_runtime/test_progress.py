import io
import sys
import threading

import nbformat
import pytest

from bayespac._runtime import progress
from notebooks.rerun import execute


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.painted = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if text.strip():
            self.painted.set()
        return super().write(text)

    def line(self):
        """Return what is left on the screen."""
        shown = ""
        for text in self.getvalue().split("\r"):
            shown = text + shown[len(text) :]
        return shown.rstrip(" ")


def half_way(monkeypatch, stderr, patience):
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    monkeypatch.setattr(sys, "stderr", stderr)
    with progress.Progress() as bar:
        bar.begin("Sampling", 10)
        bar.advance(5)


def test_a_terminal_gets_each_stage_and_is_cleared(monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress.Progress() as bar:
        for stage, total in ("Sampling", 10), ("Sampling again", 400):
            bar.begin(stage, total)
            bar.advance(total // 2)
            assert terminal.line().startswith(f"{stage}:  50%")
        bar.begin("Certifying")
        assert terminal.line() == "Certifying"
    assert terminal.line() == ""


def test_a_stage_without_steps_appears_by_itself(monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0.05)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress.Progress():
        assert terminal.painted.wait(20)
    assert terminal.line() == ""


@pytest.mark.parametrize(("kind", "patience"), [(Terminal, 3600), (io.StringIO, 0)])
def test_a_short_fit_and_a_log_get_nothing(monkeypatch, kind, patience):
    half_way(monkeypatch, stderr := kind(), patience)
    assert stderr.getvalue() == ""


def test_a_program_without_standard_error_gets_nothing(monkeypatch, capsys):
    half_way(monkeypatch, None, 0)
    assert capsys.readouterr().out == ""


def test_a_notebook_without_ipywidgets_gets_a_bar_that_leaves_nothing(tmp_path):
    code = """
import sys, warnings
sys.modules["ipywidgets"] = None
warnings.simplefilter("always", Warning)
from bayespac._runtime import progress
progress._PATIENCE = 0
with progress.Progress() as bar:
    bar.begin("Sampling", 10)
    bar.advance(5)
    assert not bar._bar.disable
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbformat.write(notebook, tmp_path / "fit.ipynb")
    assert execute(tmp_path / "fit.ipynb").cells[0].outputs == []
