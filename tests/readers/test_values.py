import datetime

import pytest

from eukern.readers import rows
from eukern.readers.notation import date_readings, number_readings


def column(*cells, delimiter=";"):
    return f"x{delimiter}y\n" + "".join(f"{cell}{delimiter}1\n" for cell in cells)


def utc(*parts):
    return datetime.datetime(*parts, tzinfo=datetime.UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("12", (12, 12)),
        ("1.5e-3", (0.0015, None)),
        ("1,5E-3", (None, 0.0015)),
        ("1,234", (1234, 1.234)),
        ("1.234", (1.234, 1234)),
        ("0,234", (None, 0.234)),
        ("1'234.5", (1234.5, None)),
        ("12,34,567", (1234567, None)),
        ("7%", (0.07, 0.07)),
        ("-$3", (-3, -3)),
        ("１２", (12, 12)),
        *(
            (text, (None, None))
            for text in ("10²", "1_2", "inf", "1e999", "<0.5", "1-2", "-", "1 2")
        ),
    ],
)
def test_numbers(text, readings):
    assert number_readings(text) == readings


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31",
        "2024/1/31",
        "31.01.2024",
        "31 Jan 2024",
        "31-Jan-24",
        "January 31, 2024",
        "2024-01-31T01:30:00+01:30",
        "2024-01-30 11:00 PM -01:00",
        "2024-01-31 12:00 am",
    ],
)
def test_dates_with_one_reading(text):
    assert date_readings(text) == (utc(2024, 1, 31),) * 2


@pytest.mark.parametrize("text", ["2024-02-30", "1.2.10", "12-34-5678", "31 Foo 2024", "20240131"])
def test_what_is_no_date(text):
    assert date_readings(text) == (None, None)


@pytest.mark.parametrize(
    ("cell", "flag", "choices"),
    [
        ("1,234", "decimal", {"point": 1234, "comma": 1.234}),
        ("1.234", "decimal", {"point": 1.234, "comma": 1234}),
        ("01/02/2024", "dates", {"day-first": utc(2024, 2, 1), "month-first": utc(2024, 1, 2)}),
    ],
)
def test_true_ambiguity_names_the_flag_that_settles_it(read, cell, flag, choices):
    with pytest.raises(ValueError, match=f"'{cell}' in column 'x'.*--{flag}"):
        read(column(cell))
    for choice, value in choices.items():
        assert read(column(cell), **{flag: choice}).columns["x"] == [value]


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_point_is_decimal_where_no_semicolon_suggests_otherwise(read, delimiter):
    assert read(column("1.234", delimiter=delimiter)).columns["x"] == [1.234]
    with pytest.raises(ValueError, match="--decimal"):
        read(column('"1,234"', delimiter=delimiter))


def test_evidence_is_found_in_a_later_chunk_or_another_column(read, monkeypatch):
    monkeypatch.setattr(rows, "CHUNK_ROWS", 2)
    assert read(column(*["1,234"] * 6, "2,5")).columns["x"][0] == 1.234
    assert read(column(*["1/2/2024"] * 6, "1/13/2024")).columns["x"][0] == utc(2024, 1, 2)
    assert read("x;y\n1.200;0,5\n").columns["x"] == [1200]


@pytest.mark.parametrize("word", ["<0.5", "n.d.", "None", "inf"])
def test_a_few_words_do_not_turn_numbers_into_categories(read, word):
    text = column(*(f"{at}.5" for at in range(30)), word, word)
    found = read(text)
    assert found.kinds["x"] == "number"
    assert found.problems == dict.fromkeys([32, 33], f"x is {word!r}, which is not a number")
    assert f"--missing {word!r}" in found.warnings
    assert read(text, missing=[word]).columns["x"][-3:] == [29.5, None, None]


@pytest.mark.parametrize("censored", [10, 60])
def test_many_words_among_many_numbers_need_a_decision(read, censored):
    text = column(*(f"{at}.5" for at in range(30)), *["<0.5"] * censored)
    with pytest.raises(ValueError, match=r"--missing '<0.5'.*--type 'x=category'"):
        read(text)
    assert len(read(text, kinds={"x": "number"}).problems) == censored


def test_a_short_scale_with_a_word_is_categories_and_says_so(read):
    found = read(column(*[2, 4, "more"] * 5))
    assert found.columns["x"][:3] == ["2", "4", "more"]
    assert "read as categories" in found.warnings


def test_codes_stay_text_but_one_careless_zero_does_not_make_codes(read):
    assert read(column("02134", "90210")).columns["x"] == ["02134", "90210"]
    assert read(column("12345678901234567891", "2" * 20)).columns["x"][0].endswith("891")
    assert read(column("05", *range(95, 115))).columns["x"][0] == 5


@pytest.mark.parametrize("others", [[], ["red", "blue", "green", "grey"], ["007"]])
def test_a_category_does_not_depend_on_its_neighbours(read, others):
    found = read(
        column("2", "2.0", "1,5", "TRUE", "NA", "Na", "-", *others), kinds={"x": "category"}
    )
    assert found.columns["x"][:7] == ["2", "2", "1.5", "1", None, "Na", "-"]


def test_missing_markers_can_be_added_and_removed(read):
    assert read(column("EU", "NA"), not_missing=["NA"]).columns["x"] == ["EU", "NA"]
    assert read(column(3, -999), missing=["-999"]).columns["x"] == [3, None]
    assert read(column("NA", "N/A"), kinds={"x": "text"}).columns["x"] == ["NA", None]


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["red", "Red", "blue"], "'Red', 'red' count as different categories"),
        (["1.1", "1.10", "a", "b", "c"], "'1.1', '1.10' count as one category"),
        ([f"{at} mg" for at in range(15)] * 3, "remove the text"),
        (["", "N/A"], "no row has a value"),
    ],
)
def test_likely_slips_draw_a_warning(read, cells, warning):
    assert warning in read(column(*cells)).warnings
