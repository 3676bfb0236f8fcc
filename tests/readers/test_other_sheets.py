import datetime
import io
import random
import zipfile

import pytest
import xlwt

SHOWN = {
    "id": ["007", "012", "020"],
    "mass": [1.234, None, None],
    "made": [86400, 172800, None],
    "ok": [1, 0, None],
    "site": ["far north", "far north", None],
}
SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "style", "table", "text")
)


def xls():
    book = xlwt.Workbook()
    old = book.add_sheet("Old")
    old.visibility = 1
    for row, cells in enumerate([["ID", "mass"], [1, 2]]):
        for column, value in enumerate(cells):
            old.write(row, column, value)
    sheet = book.add_sheet("Data")
    sheet.write(0, 0, "Title")
    for column, name in enumerate(SHOWN, 1):
        sheet.write(2, column, name)
    for row, number in enumerate([7, 12, 20], 3):
        sheet.write(row, 1, number, xlwt.easyxf(num_format_str="000"))
    sheet.write(3, 2, 1.234)
    sheet.row(4).set_cell_error(2, "#DIV/0!")
    for row in (3, 4):
        day = datetime.date(1970, 1, row - 1)
        sheet.write(row, 3, day, xlwt.easyxf(num_format_str="DD/MM/YYYY"))
        sheet.write(row, 4, row == 3)
    sheet.write_merge(3, 4, 5, 5, "far north")
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def cell(shown, kind="string", more="", **stored):
    values = "".join(f' office:{key.replace("_", "-")}="{stored[key]}"' for key in stored)
    note = "<office:annotation><text:p>a comment</text:p></office:annotation>"
    return (
        f'<table:table-cell office:value-type="{kind}"{values} {more}>'
        f"{note}<text:p>{shown}</text:p></table:table-cell>"
    )


def row(*cells, times=1):
    blank = '<table:table-cell table:number-columns-repeated="16000"/>'
    start = f'<table:table-row table:number-rows-repeated="{times}"><table:table-cell/>'
    return f"{start}{''.join(cells)}{blank}</table:table-row>"


def content(*rows):
    old = row(cell("ID"), cell("mass")) + row(cell("1"), cell("2"))
    return (
        f"<office:document-content {SPACES}><office:automatic-styles>"
        '<style:style style:name="h"><style:table-properties table:display="false"/></style:style>'
        "</office:automatic-styles><office:body><office:spreadsheet>"
        f'<table:table table:name="Old" table:style-name="h">{old}</table:table>'
        f'<table:table table:name="Data">{"".join(rows)}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )


def ods(xml):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("content.xml", xml)
    return stream.getvalue()


CONTENT = content(
    row(cell("Title")),
    row(times=2),
    row(*map(cell, SHOWN)),
    row(
        cell("007", "float", value=7),
        cell("1,2", "float", value=1.234),
        cell("02.01.70", "date", date_value="1970-01-02"),
        cell("WAHR", "boolean", boolean_value="true"),
        cell("far<text:s/><text:span>nor</text:span>th", more='table:number-rows-spanned="2"'),
    ),
    row(
        cell("012", "float", value=12),
        cell("#DIV/0!", "float", value=0),
        cell("03.01.70", "date", date_value="1970-01-03T00:00:00"),
        cell("FALSCH", "boolean", boolean_value="false"),
        "<table:covered-table-cell/>",
    ),
    row(cell("020", "float", value=20)),
    row(times=1_048_000),
)


@pytest.mark.parametrize(
    ("data", "name"), [(xls(), "a.xls"), (ods(CONTENT), "a.ods")], ids=["xls", "ods"]
)
def test_a_sheet_is_read_as_it_is_shown(read, data, name):
    assert read(data, name).columns == SHOWN
    assert read(data, name, sheet="old").columns == {"id": [1], "mass": [2]}


def test_repeats_in_ods_are_unrolled_within_a_limit(read):
    def repeated(columns, rows):
        same = cell("5", "float", f'table:number-columns-repeated="{columns}"', value=5)
        return ods(content(row(cell("a"), cell("b")), row(same, times=rows)))

    assert read(repeated(2, 3)).columns == {"a": [5, 5, 5], "b": [5, 5, 5]}
    with pytest.raises(ValueError, match="expands more than"):
        read(repeated(16_000, 1_000_000))
    with pytest.raises(ValueError, match="more than 16,384 columns"):
        read(repeated(10**12, 1))


def test_damaged_ods_gives_rows_or_an_error_that_names_the_file(read):
    rng, refused = random.Random(0), 0
    for _ in range(150):
        pieces = CONTENT.split('"')
        pieces[rng.randrange(1, len(pieces), 2)] = rng.choice(
            ["", "-1", "0", "x", "1e999", "nan", "9" * 12, "float", "date", "<"]
        )
        try:
            assert read(ods('"'.join(pieces)), "a.ods").columns
        except ValueError as error:
            assert "a.ods" in str(error)
            refused += 1
    assert 0 < refused < 150
