"""The command line, through the function that the installed command calls."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from bayespac import load


@pytest.fixture
def data(table, tmp_path):
    frame = table[0].assign(y=table[1])
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame


def process(*arguments, **options):
    command = [sys.executable, "-m", "bayespac", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def test_fit_predict_and_verify_agree_with_the_estimator(run, data, fitted):
    done = run("fit", "data.csv", "--target", "y", "--json", "--out", "model.nc")
    assert done == (0, fitted.certificate_.to_json() + "\n", "")
    predictions = pd.read_csv(
        io.StringIO(run("predict", "model.nc", "data.csv").out), engine="pyarrow"
    )
    assert list(predictions) == ["prediction", "p_0", "p_1", "lower_1", "upper_1"]
    assert np.array_equal(predictions["prediction"], fitted.predict(data))
    assert np.array_equal(predictions[["p_0", "p_1"]], fitted.predict_proba(data))
    assert np.allclose(predictions[["lower_1", "upper_1"]], fitted.predict_interval(data))
    guarded = pd.read_csv(
        io.StringIO(run("predict", "model.nc", "data.csv", "--rule", "guarded").out)
    )
    assert np.array_equal(guarded["prediction"], fitted.predict(data, "guarded"))

    verified = run("verify", "model.nc", "data.csv")
    assert verified.status == 0
    assert "cannot check" in verified.out
    data.assign(y=data.y ^ (data.index == 17)).to_csv("changed.csv", index=False)
    assert run("verify", "model.nc", "changed.csv").status == 1


def test_a_model_fitted_in_python_works_on_the_command_line(run, data, fitted, table):
    fitted.save("named.nc")
    type(fitted)().fit(table[0].to_numpy(), table[1]).save("unnamed.nc")
    table[0].to_csv("rows.csv", index=False)
    assert run("verify", "named.nc", "data.csv").status == 0
    assert run("verify", "unnamed.nc", "data.csv").status == 0
    assert run("predict", "named.nc", "rows.csv") == run("predict", "unnamed.nc", "rows.csv")


@pytest.mark.parametrize(
    "write",
    [
        lambda frame, path: frame.to_csv(
            path, sep=";", decimal=",", index=False, encoding="utf-8-sig"
        ),
        lambda frame, path: frame.to_csv(
            path, sep="\t", index=False, encoding="utf-16", lineterminator="\r\n"
        ),
        lambda frame, path: frame.to_csv(path),
        lambda frame, path: frame.to_parquet(path),
        lambda frame, path: frame.to_excel(path, index=False, startrow=2, engine="openpyxl"),
        lambda frame, path: path.write_text(
            "Café survey\n\n" + frame.rename(columns={"y": " Y "}).to_csv(index=False) + ",,\n",
            "cp1252",
        ),
    ],
    ids=["semicolons", "utf-16 tabs", "row numbers", "parquet", "xlsx", "title and padding"],
)
def test_files_as_people_save_them_give_the_same_bounds(run, data, fitted, tmp_path, write):
    write(data, tmp_path / "saved.xlsx")
    found = json.loads(run("fit", "saved.xlsx", "--target", "y", "--json").out)
    assert found["vote"]["bound"] == pytest.approx(fitted.certificate_.vote.bound, abs=1e-4)


def test_options_reach_the_estimator(run, data):
    extra = {"code": ["007", "7"] * 100, "leak": data.y, "clinic": np.arange(200) // 2}
    data.assign(**extra).to_csv("wide.csv", index=False)
    options = (
        "--drop leak --categorical code --groups clinic --delta 0.1 --prior-scale auto --seed 3"
    )
    done = run(
        "fit",
        "wide.csv",
        "--target",
        "y",
        *options.split(),
        "--per-class",
        "--out",
        "m.nc",
        "--report",
        "p.html",
    )
    for phrase in (
        "With 90% confidence",
        "new groups",
        "Per-class certificate",
        "code[",
        "odds ratio",
    ):
        assert phrase in done.out
    clf = load("m.nc")
    assert (clf.random_state, clf.prior_scale, len(clf.coef_names_)) == (3, "auto", 3)
    assert run("verify", "m.nc", "wide.csv").status == 0
    with_classes = json.loads(run("fit", "data.csv", "--target", "y", "--per-class", "--json").out)
    assert list(with_classes["per_class"]["classes"]) == ["0", "1"]


@pytest.mark.parametrize(
    ("cell", "arguments", "phrases"),
    [
        ({"a": "12kg"}, "", ["'a'", "line 19", "12kg"]),
        ({"a": "inf"}, "", ["'a'", "line 19", "infinite"]),
        ({"y": ""}, "", ["'y'", "line 19", "1 row"]),
        ({}, "--target z", ["'z'", "'a', 'b', 'y'"]),
        ({}, "--target a", ["continuous"]),
        ({}, "--delta 1", ["delta=1"]),
        ({}, "--prior-scale wide", ["prior_scale='wide'"]),
        ({}, "--drop c", ["no column 'c'"]),
        ({}, "--out bad.csv", ["overwrite the data"]),
        ({}, "--out nowhere/model.nc", ["Cannot write"]),
        ({}, "--model bad.csv", ["FILE.py:NAME"]),
        ({}, "--model absent.py:model", ["absent.py"]),
    ],
)
def test_bad_input_gives_one_message_and_no_output(run, data, tmp_path, cell, arguments, phrases):
    bad = data.astype(object)
    for column, value in cell.items():
        bad.loc[17, column] = value
    bad.to_csv("bad.csv", index=False)
    done = run("fit", "bad.csv", "--target", "y", "--out", "model.nc", *arguments.split())
    assert (done.status, done.out) == (1, "")
    assert [phrase for phrase in phrases if phrase not in done.err] == []
    assert not (tmp_path / "model.nc").exists()


DAYS = pd.Timestamp("2024") + pd.to_timedelta(np.arange(200) * 7 % 150, "D")


@pytest.mark.parametrize(
    ("change", "status", "phrase"),
    [
        (
            lambda d: d.assign(y=np.array(["no ", "Yes", "NO", "yes"])[d.y + d.index % 2 * 2]),
            0,
            "merged",
        ),
        (lambda d: d.assign(y=np.array(["AA", "Aa"])[d.y]), 1, "only in case"),
        (lambda d: d.assign(gene=["AA", "Aa"] * 100), 0, "kept the codes"),
        (lambda d: d.assign(y=1), 1, "one class"),
        (lambda d: d.assign(y=d.index < 2), 0, "does not beat"),
        (lambda d: d.assign(a=d.a.astype(str).mask(d.index == 17, "?")), 0, "filled 1 gap"),
        (lambda d: d.assign(name=[f"row {n}" for n in d.index]), 0, "Left out column 'name'"),
        (lambda d: d.assign(day=DAYS), 0, "\n  day "),
        (lambda d: d.assign(day=["01/02/2024", "03/04/2024"] * 100), 1, "day and month"),
        (lambda d: d.assign(kind=["NA", "None", "x", "x"] * 50), 0, "kind[NA]"),
        (lambda d: d.assign(postcode=[f"N-{n // 2}-x" for n in d.index]), 0, "pooled"),
        (lambda d: d.assign(y=d.a > 0), 0, "the prior sets the size"),
        (lambda d: d.assign(copy=d.y), 0, "copy of the target"),
        (lambda d: d.set_axis(["a", "a", "y"], axis=1), 1, "line 1"),
        (lambda d: d[:0], 1, "no rows"),
    ],
)
def test_awkward_tables_are_fitted_or_refused_with_a_reason(run, data, change, status, phrase):
    change(data).to_csv("awkward.csv", index=False)
    done = run("fit", "awkward.csv", "--target", "y")
    assert done.status == status
    assert phrase in done.out + done.err or phrase in " ".join(done.out.split())


def test_predict_matches_by_name_and_prints_nothing_if_a_late_row_is_bad(run, data, fitted):
    fitted.save("model.nc")
    expected = run("predict", "model.nc", "data.csv").out
    data[["b", "a"]].assign(note="x").to_csv("reordered.csv", index=False)
    assert run("predict", "model.nc", "reordered.csv").out == expected
    data[["a"]].to_csv("short.csv", index=False)
    assert "'b'" in run("predict", "model.nc", "short.csv").err
    with open("long.csv", "w") as file:
        file.write("a,b\n" + "0.123456789,0.123456789\n" * 200_000 + "12kg,1\n")
    done = run("predict", "model.nc", "long.csv")
    assert (done.status, done.out) == (1, "")
    assert "line 200002" in done.err
    assert "it is not one" in run("predict", "data.csv", "data.csv").err


def test_users_text_stays_text(run, data):
    labels = np.array(['=HYPERLINK("x");@y', "-1"])[data.y]
    data.assign(y=labels).rename(columns={"a": "\x1b[31m[bold]a"}).to_csv("odd.csv", index=False)
    printed = run("fit", "odd.csv", "--target", "y", "--out", "model.nc").out
    assert "\x1b" not in printed
    assert r"\x1b[31m[bold]a" in printed
    predictions = pd.read_csv(io.StringIO(run("predict", "model.nc", "odd.csv").out), dtype=str)
    assert set(predictions["prediction"]) == {'\'=HYPERLINK("x");@y', "-1"}


def test_a_real_process_reads_standard_input_and_keeps_notices_and_bars_out_of_the_json(data):
    text = data.assign(a=data.a.mask(data.index == 17)).to_csv(index=False)
    done = process("fit", "-", "--target", "y", "--json", input=text)
    [notice] = json.loads(done.stdout)["notices"]
    assert done.stderr == f"Notice: {notice}\n"


def test_the_demo_prints_a_certificate():
    done = process("demo")
    assert done.returncode == 0
    assert "With 95% confidence" in done.stdout
    assert "healthy" in done.stdout


def test_help_bounds_and_theory_need_no_jax():
    script = (
        "import sys, bayespac.cli; assert not {'numpy', 'pandas'} & set(sys.modules);"
        "import bayespac.bounds, bayespac.theory, bayespac.certificate;"
        "assert 'jax' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_ctrl_c_ends_a_fit_whose_sampler_never_returns(data, tmp_path):
    script = """
import os, signal, threading
from bayespac import cli
from bayespac.inference.sampling import chains

def stuck(*arguments):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # deaf, like the compiler
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
chains.advance = stuck
cli.main()
"""
    command = [sys.executable, "-c", script, "fit", "data.csv", "--target", "y", "--out", "m.nc"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 130, done.stderr.decode()
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]
