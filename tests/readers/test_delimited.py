import csv
import gzip
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eukern.readers import rows
from eukern.readers.delimited import split_records

CLEAN = """id,maker,mass,made,y
007,Müller,1.25,2024-03-01,1
012,None,1234.5,2024-01-15,0
020,Müller,-0.125,2023-12-24,1
031,Lee,N/A,2024-11-02,0
"""
EXPECTED = {
    "id": ["007", "012", "020", "031"],
    "maker": ["Müller", "None", "Müller", "Lee"],
    "mass": [1.25, 1234.5, -0.125, None],
    "made": [1709251200, 1705276800, 1703376000, 1730505600],
    "y": [1, 0, 1, 0],
}
HEADER, *BODY = CLEAN.splitlines(keepends=True)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "one decomposed accent": CLEAN.replace("ü", unicodedata.normalize("NFD", "ü"), 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Assay results, March\n\n" + CLEAN,
    "padded title": "Assay results,,,,\n,,,,\n" + CLEAN,
    "export details": "Target,y\nRun,4\n\n" + CLEAN,
    "group names": "Sample,,Measured,,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,,\n"),
    "stray spaces": CLEAN.replace(",", " ,\u00a0"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "capital header": HEADER.upper() + "".join(BODY),
    "all quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "typographic minus": CLEAN.replace("-0.125", "−0.125"),
    "accountant's minus": CLEAN.replace("-0.125", "(0.125)"),
    "sheet error": CLEAN.replace("N/A", "#DIV/0!"),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("wanted", [["y"], []])
def test_a_file_as_people_save_it_equals_the_clean_one(read, variant, wanted):
    found = read(VARIANTS[variant], wanted=wanted)
    assert found.columns == EXPECTED
    assert not found.problems


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        (CLEAN + "Total,,1235.625,,2\n", 6, "totals"),
        (CLEAN + HEADER, 6, "repeats the header"),
        (CLEAN + "044,Ng,1,5,2024-01-01,1\n", 6, "6 cells where 5"),
        (CLEAN + "Source: the lab\n", 6, "1 cells where 5"),
        (HEADER + '001,"Ng,1,2024-01-01,1\n' + "".join(BODY), 2, "quote"),
        (HEADER + ",,g,,\n" + "".join(BODY), 2, "mass is 'g'"),
    ],
)
def test_a_faulty_row_is_named_and_spoils_no_other(read, text, line, reason):
    found = read(text, wanted=["y"])
    assert found.columns == EXPECTED
    assert list(found.problems) == [line]
    assert reason in found.problems[line]


def test_two_stray_quotes_do_not_swallow_the_rows_between(read):
    found = read('a,b\n"5 inch,1\nsix,2\n"7 inch,3\neight,4\n')
    assert found.columns == {"a": ["six", "eight"], "b": [2, 4]}
    assert list(found.problems) == [2, 4]


@given(st.lists(st.lists(st.text('ab,"\n;', max_size=5), min_size=2, max_size=4), max_size=5))
def test_whatever_the_csv_module_writes_comes_back(table):
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(table)
    lines = enumerate(io.StringIO(written.getvalue()), 1)
    assert [record.cells for record in split_records(lines, ",")] == table


def test_chunks_do_not_change_the_result(read, monkeypatch):
    monkeypatch.setattr(rows, "CHUNK_ROWS", 1)
    assert read(GERMAN).columns == EXPECTED


def test_rows_of_numbers_need_no_header(read):
    assert read("1.5,2\n3,4\n").columns == {"column1": [1.5, 3], "column2": [2, 4]}
    assert read("a,2\nb,4\n", header_row=0).columns == {"column1": ["a", "b"], "column2": [2, 4]}
    assert read("0,1,2\n3,4,5\n").columns == {"0": [3], "1": [4], "2": [5]}


def test_an_unnamed_index_is_the_identifier(read):
    source = read(",a,b\n0,1,2\n1,3,4\n").source
    assert (source.identifier, source.aside) == (0, {0})


def test_another_encoding_is_announced_and_can_be_named(read):
    content = "город,y\nОмск,1\n".encode("cp1251")
    assert "--encoding" in read(content).warnings
    assert read(content, encoding="cp1251").columns["город"] == ["Омск"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "a.csv", "is empty"),
        (HEADER, "a.csv", "no rows"),
        (gzip.compress(CLEAN.encode())[:-9], "a.csv.gz", "incomplete gzip"),
        (bytes(range(256)), "a.csv", "not text"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "a.xls", "is damaged"),
        ("<html><table>", "a.xls", "a web page"),
        ("[{}]", "a.json", "does not read .json"),
    ],
)
def test_what_is_no_table_is_refused(read, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(content, name)
