import gzip
import io
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from bayespac.data.columns.labels import labels_from_file
from bayespac.data.encoder.encoder import NewRows
from bayespac.data.files import delimited
from bayespac.data.files.reading import find_column, read_blocks, read_table
from bayespac.data.new_rows import encode_file


@pytest.fixture
def table(base):
    X, y = base
    return pd.DataFrame(
        {
            "a": (X.a * 2000).round(3),
            "b": X.b.round(6).mask(X.index % 9 == 0),
            "city": ["Zürich", "Paris, TX", 'São "P"', "NA"] * 50,
            "day": pd.to_datetime((X.b * 300).round(), unit="D").dt.date,
            "member": X.b > 0,
            "y": y,
        }
    )


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def csv(table, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n", **options})


def xlsx(table, **options):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        pd.DataFrame({"Notes": ["none"]}).to_excel(writer, sheet_name="About", index=False)
        table.to_excel(writer, index=False, **options)
    return file.getvalue()


def statistical(write, table):
    with tempfile.TemporaryDirectory() as folder:
        write(table.astype({"member": float, "y": float}), Path(folder, "table"))
        return Path(folder, "table").read_bytes()


WAYS_TO_SAVE = {
    "clean": csv,
    "decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "thousands": lambda t: csv(t.assign(a=t.a.map("{:,}".format))),
    "tabs": lambda t: csv(t, sep="\t"),
    "byte-order mark": lambda t: csv(t).encode("utf-8-sig"),
    "CRLF": lambda t: csv(t, lineterminator="\r\n"),
    "CR": lambda t: csv(t, lineterminator="\r"),
    "Windows-1252": lambda t: csv(t).encode("cp1252"),
    "UTF-16": lambda t: csv(t, sep="\t").encode("utf-16"),
    "titles": lambda t: "y,,,,,\nExported 1 May, 2024\n\n" + csv(t),
    "separator hint": lambda t: "sep=;\n" + csv(t, sep=";"),
    "empty rows": lambda t: csv(t).replace("\n", "\n\n,,,,,\n", 9) + "\n\n",
    "rows of spaces": lambda t: csv(t).replace("\n", "\n  \n", 9),
    "padded header": lambda t: csv(t.rename(columns=lambda name: f" {name.upper()} ")),
    "padded quotes": lambda t: csv(t, sep="|", quoting=1).replace("|", ", "),
    "trailing separators": lambda t: csv(t).replace("\n", ",\n"),
    "trailing separators below the header": lambda t: (
        csv(t).replace("\n", ",\n").replace(",\n", "\n", 1)
    ),
    "pandas index": lambda t: csv(t, index=True),
    "R write.csv": lambda t: csv(t, index=True, quoting=2, na_rep="NA"),
    "R write.table": lambda t: csv(
        t.rename(str), index=True, index_label=False, sep=" ", quoting=2
    ),
    "gzip": lambda t: gzip.compress(csv(t).encode()),
    "Parquet": lambda t: t.rename(lambda row: row * row).to_parquet(),
    "Stata": lambda t: statistical(pyreadstat.write_dta, t),
    "SPSS": lambda t: statistical(pyreadstat.write_sav, t),
    "SAS": lambda t: statistical(pyreadstat.write_xport, t),
    "xlsx": xlsx,
    "xlsx with margins": lambda t: xlsx(t, startrow=2, startcol=1),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_every_way_of_saving_gives_the_same_dataset(table, save, fit, way):
    path = save(WAYS_TO_SAVE[way](table))
    frame = read_table(path, expected=["y"])
    target = find_column(frame.columns, "y")
    data, expected = (
        fit(frame.drop(columns=target), labels_from_file(frame[target])),
        fit(table.iloc[:, :-1], table.y),
    )
    assert (data.fingerprint, data.seed) == (expected.fingerprint, expected.seed)
    assert data.classes.tolist() == [0, 1]
    rows = np.vstack([b.rows for b in encode_file(expected.encoder, path, None, NewRows(), None)])
    if way == "empty rows":  # a line that has its separators is a row to predict
        rows = np.delete(rows, np.arange(0, 18, 2), axis=0)
    assert (rows == expected.X).all()


@pytest.mark.parametrize("way", ["clean", "Parquet", "xlsx"])
def test_standard_input(table, save, monkeypatch, way):
    path = save(WAYS_TO_SAVE[way](table))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert read_table("-", expected=["y"]).equals(read_table(path, expected=["y"]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,a,y\n1,2,0\n", "line 1, the header, names 2 columns 'a'"),
        ("a,b,y\n1,2,0\n\n1,2\n1,2,0\n", "line 4 has 2 cells, but the header on line 1 names 3"),
        ("a,b,y\n1,2,0\n1,2,0,5\n", "line 3 has 4 cells"),
        ("a,b,y\n1,2,0\n1,2,0,\n", "line 3 has 4 cells"),
        ("a,b,y\n1,2,0,5\n3,2,0,5\n", "line 2 has 4 cells"),
        ('a,y\n1,u\n2,"v\n3,u\n', "line 3 opens a quote"),
        ('a,y\n1,u\n2,"v\n3,u\n4,"v"\n', "line 3 opens a quote"),
        ('a,y\n1,u\n2,"v', "line 3 opens a quote"),
        ("a,y\n1,u\na,y\n", "line 3 repeats the header"),
        ("1.5e-01,,NA\n2.5,3,1\n", "Add a header row"),
        (b"<stata_dta> and no more", "damaged or cut short"),
        ("1.5,2,0\n2.5,3,1\n", "Add a header row"),
        ("", "it is empty"),
        (" \n\n", "it is empty"),
        ("a,b,y\n", "a header but no rows"),
        ("a,b,why\n1,2,y\n3,4,n\n", "no column 'y'. The columns are 'a', 'b', 'why'"),
        (b"PAR1 and no more", "damaged or cut short"),
        (b"PK\x03\x04 and no more", "not a readable workbook"),
        (gzip.compress(b"a,y\n1,0\n")[:-9], "damaged or cut short"),
        (bytes(range(256)), "is not utf-8 text|not a table"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "bytes",
)
def test_faulty_files_are_refused(save, content, message):
    with pytest.raises(ValueError, match=f"Cannot read .*table: .*({message})"):
        read_table(save(content), expected=["y"])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"nowhere\.csv: No such file"):
        read_table(tmp_path / "nowhere.csv")


def test_too_many_columns_are_refused(save):
    with pytest.raises(ValueError, match="50,001 columns"):
        read_table(save(",".join(f"c{i}" for i in range(50_001))))


def test_errors_name_the_line_in_the_file(save, fit):
    frame = read_table(save('Title\n\na,note,y\n1,"two\nlines",0\n\n2,x,1\n12kg,x,0\n'))
    assert frame.index.tolist() == [4, 7, 8]
    with pytest.raises(ValueError, match="'a', line 8: '12kg' is not a number"):
        fit(frame[["a"]], frame.y)


def test_a_sheet_is_indexed_by_its_row_numbers(table, save):
    frame = read_table(save(xlsx(table[:2], startrow=3, startcol=2)), expected=["y"])
    assert frame.index.tolist() == [5, 6]


@pytest.mark.parametrize(
    "content",
    ['a,y\n950,0\n"1,250",1\n', "a;y\n2;0\n1.250;1\n", "a,y\n950,0\n1.250,1\n"],
    ids=["comma", "point among semicolons", "point beside hundreds"],
)
def test_a_mark_that_may_stand_for_thousands_is_refused(save, fit, content):
    frame = read_table(save(content))
    with pytest.raises(ValueError, match=r"'a', line 3: '1.250' is ambiguous.*--decimal"):
        fit(frame[["a"]], frame.y)


def test_categorical_columns_keep_their_text(save):
    frame = read_table(save("Code,n\n007,007\n7,7\nNA,NA\n,1\n"), categorical=["code"])
    assert frame.Code.dtype == "category"
    assert frame.Code.tolist() == ["007", "7", "NA", ""]


def test_a_lone_comma_is_no_gap(save, fit):
    frame = read_table(save("a;y\n0,5;1\n,;2\n1,5;1\n"))
    with pytest.raises(ValueError, match="line 3: ',' is not a number"):
        fit(frame[["a"]], frame.y)


def test_one_column_with_decimal_commas(save):
    assert read_table(save("a\n1,5\n2,25\n"), expected=["a"]).a.tolist() == ["1,5", "2,25"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_accents_far_down_a_file_are_decoded(save, encoding):
    content = "a,city\n" + "1,Bern\n" * 20_000 + "2,Genève\n"
    assert read_table(save(content.encode(encoding))).city.iloc[-1] == "Genève"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["½", "a±b", "ÉÈ", "€"])
def test_symbols_do_not_mislead_the_decoder(save, encoding, word):
    assert read_table(save(f"a,b\n1,{word}\n".encode(encoding))).to_dict("list") == {
        "a": ["1"],
        "b": [word],
    }


def test_a_named_encoding_overrides_detection(save):
    path = save("a,city\n1,Москва\n".encode("cp1251"))
    assert read_table(path, encoding="cp1251").city.tolist() == ["Москва"]
    with pytest.raises(ValueError, match="is not utf-8 text"):
        read_table(path, encoding="utf-8")
    with pytest.raises(ValueError, match="no encoding 'klingon'"):
        read_table(path, encoding="klingon")


def test_an_earlier_block_settles_the_cells_of_later_ones(save, fit, monkeypatch):
    encoder = fit(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), [0, 1], prior_fraction=0).encoder
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    path = save("a;b\n0,5;1\n" + "1,250;1.250\n" * 600)
    blocks = list(encode_file(encoder, path, None, NewRows(), None))
    assert len(blocks) > 3
    assert blocks[-1].rows[-1].tolist() == [1.25, 1250]
    assert pd.concat(read_blocks(path)).equals(read_table(path))


@pytest.mark.parametrize("block_size", [1, 3, 1000])
def test_an_empty_line_in_one_column_is_a_gap_unless_it_ends_the_file(
    save, monkeypatch, block_size
):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block_size)
    monkeypatch.setattr(delimited, "HEAD_ROWS", 1)
    frame = pd.concat(read_blocks(save('a\n1\n\n\n2\n""\n\n\n')))
    assert frame.a.to_dict() == {2: "1", 3: "", 4: "", 5: "2", 6: ""}


def test_a_stray_cell_far_from_a_sheets_table_is_named(save):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["a", "y"], [1, 0], [2, 1]):
        book.active.append(row)
    book.active["AZ90"] = " "
    book.save(file)
    assert read_table(save(file.getvalue())).shape == (2, 2)
    book.active["XFD20000"] = " "
    book.save(file := io.BytesIO())
    with pytest.raises(ValueError, match="reaches cell XFD20000"):
        read_table(save(file.getvalue()))


def test_value_labels_become_ordered_levels_but_leave_measurements_numbers(tmp_path, fit):
    table = pd.DataFrame({"size": [2.0, 1.0] * 10, "age": [99.0, *np.linspace(20, 60, 19)]})
    labels = {"size": {1: "small", 2: "large"}, "age": {99: "refused"}}
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_value_labels=labels)
    frame = read_table(tmp_path / "t.sav")
    with pytest.raises(ValueError, match="'age', line 1: 'refused' is not a number"):
        fit(frame, [0, 1] * 10)
    size, age = fit(frame, [0, 1] * 10, missing=["refused"]).encoder.codings
    assert (size.levels, size.ordered, age.kind) == (("small", "large"), True, "number")


def test_find_column_prefers_the_exact_name():
    assert find_column(["Age", "age"], "age") == "age"
    assert find_column([" Age ", "y"], "age") == " Age "
    with pytest.raises(ValueError, match="could be any of 'Age', 'age'"):
        find_column(["Age", "age"], "AGE")
