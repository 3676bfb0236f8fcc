import datetime
import decimal
import gzip
import io
import random
import traceback
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from eukern.readers import limits

ARFF = r"""% a comment
@RELATION sample
@attribute 'wind speed' NUMERIC
@attribute sky { 'part, cloudy', NA , 'it\'s'}
@attribute wet {0,1}
@attribute note string
@attribute day date "dd/MM/yyyy"
@data
"""
DENSE = ARFF + "1.5, NA, 1, '50% {up}', 02/01/1970 % why\n\n0,'part, cloudy',?,?,01/01/1970\n"
SPARSE = ARFF + "{0 1.5, 1 NA, 2 1, 3 '50% {up}', 4 02/01/1970}\n{2 ?,3 ?}\n"
LIBSVM = "# header\n+1 qid:7 1:0.5 4:1\n-1 qid:7 2:1 # note\n-1\n"
FASTA = ';old comment\n>p1 kinase activity=1.5\nacd\nEF\n\n>p2 [activity=2] site="a b"\nNA\n'
SMILES = "CCO ethyl alcohol\n# comment\nC[C@H](N)O |&1:1| 007\nC#N\n"


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def as_parquet(table):
    stream = io.BytesIO()
    parquet.write_table(table, stream)
    return stream.getvalue()


def test_a_sheet_is_read_as_it_is_shown(read):
    day = datetime.datetime(1970, 1, 2)
    rows = [["Title"], [], [None, "ID", "mass", "made", "ok"]]
    rows += [[None, 7, 1.234, day, True], [], [None, 12, "2,5", "1970-01-03", False]]
    book = workbook(("Notes", [["See the data"]]), ("Data", [*rows, [None, 20, "#N/A"]]))
    for row in (4, 6, 7):
        book["Data"].cell(row, 2).number_format = "000"
    assert read(saved(book), "misnamed.csv").columns == {
        "id": ["007", "012", "020"],
        "mass": [1.234, 2.5, None],
        "made": [86400, 172800, None],
        "ok": [1, 0, None],
    }


def test_merged_cells_count_in_each_row_and_uncalculated_formulas_are_reported(read):
    book = workbook(("A", [["x", "site"], [1, "north"], [2], [3], ["=A4+1", "south"]]))
    book["A"].merge_cells("B2:B3")
    found = read(saved(book))
    assert found.columns == {"x": [1, 2, 3, None], "site": ["north", "north", None, "south"]}
    assert "A5, that were never calculated" in found.warnings


def test_the_sheet_is_the_one_with_the_wanted_columns_or_must_be_named(read):
    content = saved(workbook(("A", [["x", "y"], [1, 2]]), ("B", [["x", "z"], [3, 4]])))
    assert read(content, wanted=["Z"]).columns["x"] == [3]
    assert read(content, sheet="b").columns == read(content, sheet="2").columns
    with pytest.raises(ValueError, match=r"'A', 'B'\. Choose one with --sheet"):
        read(content, wanted=["x"])
    with pytest.raises(ValueError, match="no sheet 'C'"):
        read(content, sheet="C")


def test_parquet_keeps_its_types(read):
    columns = {
        "id": ["007", None, "12"],
        "count": [1, None, 3],
        "price": [decimal.Decimal("1.234"), None, decimal.Decimal("2.000")],
        "code": pa.array(["1", "2", None]).dictionary_encode(),
        "seen": pa.array([10**9 + 1, None, 0], pa.timestamp("ns", "Europe/Berlin")),
        "flag": [True, False, None],
    }
    assert read(as_parquet(pa.table(columns)), "data").columns == {
        "id": ["007", None, "12"],
        "count": [1, None, 3],
        "price": [1.234, None, 2],
        "code": ["1", "2", None],
        "seen": [1, None, 0],
        "flag": [1, 0, None],
    }


@pytest.mark.parametrize("text", [DENSE, SPARSE])
def test_arff(read, text):
    found = read(text, "sample.txt")
    assert found.table.is_sparse == (text is SPARSE)
    assert found.columns == {
        "wind speed": [1.5, 0],
        "sky": ["NA", "part, cloudy"],
        "wet": [1, None],
        "note": ["50% {up}", None],
        "day": [86400, 0],
    }


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("1,sunny,1,a,?", "'sky' is 'sunny'"),
        ("1,NA", "2 cells where 5"),
        ("1,NA,1,'a,?", "quote"),
        ("{999999999999 1}", "index"),
        ("1,NA,1,a,?,{2}", "weights"),
    ],
)
def test_a_bad_arff_row_is_named(read, row, reason):
    assert reason in read(DENSE + row, "a.arff").problems[12]


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_equals_what_was_written(read, rng, zero_based):
    matrix = sparse.random_array((30, 8), density=0.5, rng=rng).toarray().round(3)
    stream = io.BytesIO()
    dump_svmlight_file(matrix, np.arange(30), stream, zero_based=zero_based)
    table = read(stream.getvalue(), "train").table
    assert table.is_sparse
    assert table.names[:2] == ("label", "0" if zero_based else "1")
    np.testing.assert_allclose(table.numbers.toarray(), np.column_stack([np.arange(30), matrix]))


def test_bad_libsvm_rows_spoil_no_other(read):
    found = read(LIBSVM + "1 3:1 2:1\n1 3:x\n1 1:inf\n1 -2:1\n1 3:2\n", "a.svm")
    assert list(found.problems) == [5, 6, 7, 8]
    assert found.columns["label"] == [1, -1, -1, 1]
    assert found.columns["3"] == [0, 0, 0, 2]


def test_scattered_indices_cost_only_the_columns_that_occur(read):
    found = read("1 5:1 90000000:2\n0 7:3\n", "a.svm")
    assert found.columns == {"label": [1, 0], "5": [1, 0], "7": [0, 3], "90000000": [2, 0]}


def test_fasta(read):
    columns = read(FASTA, "proteins").columns
    assert (columns["id"], columns["sequence"]) == (["p1", "p2"], ["ACDEF", "NA"])
    assert (columns["activity"], columns["site"]) == ([1.5, 2], [None, "a b"])


def test_smiles(read):
    assert read(SMILES, "a.smi").columns == {
        "smiles": ["CCO", "C[C@H](N)O |&1:1|", "C#N"],
        "id": ["ethyl alcohol", "007", None],
    }
    expected = {"smiles": ["CCO"], "name": ["a"], "logp": [1.5]}
    assert read("SMILES Name logP\nCCO a 1.5\n", "a.smi").columns == expected
    assert read("smiles\tname\tlogp\nCCO\ta\t1.5\n", "a.smi").columns == expected
    assert read("CCO\t\t1.5\nCC\tb\t2\n", "a.smi").columns["column3"] == [1.5, 2]


def test_limits(read, monkeypatch):
    with pytest.raises(ValueError, match="line 2, has the column index 99999999999"):
        read("1 1:1\n1 99999999999:1\n", "a.svm")
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED", 100_000)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("xl/sharedStrings.xml", bytes(5_000_000))
    constant = as_parquet(pa.table({"a": pa.nulls(5_000_000, pa.int8())}))
    for content in (gzip.compress(b"1,1\n" * 2_000_000), archive.getvalue(), constant):
        with pytest.raises(ValueError, match="expands more than"):
            read(content)
    monkeypatch.setattr(limits, "MAX_LINE", 100)
    with pytest.raises(ValueError, match="line 2, is longer than the limit"):
        read("a\n" + "1" * 200)
    monkeypatch.setattr(limits, "MAX_COLUMNS", 3)
    with pytest.raises(ValueError, match="4 columns"):
        read("a,b,c,d\n1,2,3,4\n")


SEEDS = {
    "a.csv": b'Title\nid;x;when\n007;"1,5";31/01/2024\n012;2;01/02/2024\n020;N/A;\n',
    "dense.arff": DENSE.encode(),
    "sparse.arff": SPARSE.encode(),
    "a.svm": LIBSVM.encode(),
    "a.fasta": FASTA.encode(),
    "a.smi": SMILES.encode(),
    "a.xlsx": saved(workbook(("A", [["x", "y"], [1, "a"]]))),
    "a.parquet": as_parquet(pa.table({"x": [1.5, None], "y": ["a", "b"]})),
}
DEBRIS = [bytes([byte]) for byte in b"\0\n\r\t \"'\\,;:{}%@>#|?-.0\xff"] + [b"9" * 12, b"1e999"]


def mutated(content, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(content) + 1)
        piece = chance.choice(
            [b"", chance.choice(DEBRIS), content[chance.randrange(at + 1) :][:20]]
        )
        content = content[:at] + piece + content[at + chance.choice([0, 1, len(piece), 15]) :]
    return content


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files_give_rows_or_a_clear_error(read, name):
    chance, refused = random.Random(name), 0
    rounds = 40 if name.endswith(("xlsx", "parquet")) else 150
    for _ in range(rounds):
        try:
            found = read(mutated(SEEDS[name], chance), name)
        except ValueError as error:
            refused += 1
            # A clear error is one that a reader chose to raise, not one that leaks from a library.
            origin = traceback.extract_tb(error.__traceback__)[-1]
            assert (
                origin.line.startswith("raise ") and Path(origin.filename).parent.name == "readers"
            )
        else:
            assert not np.isinf(sparse.csr_array(found.table.numbers).data).any()
    assert refused < rounds or name.endswith("xlsx")
