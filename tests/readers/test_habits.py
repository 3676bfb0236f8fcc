"""What people and their programs add to a table."""

import pytest

NAMED = "name,x\n" + "".join(f"s{at},{at}\n" for at in range(6))
RATED = "rating,x\n" + "".join(f"{word},1\n" for word in ["good", "poor"] * 3)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (NAMED + "Mean,2.5\nSD,1.9\n", [8, 9]),
        (NAMED + "Total:,15\n\nAverage,2.5\nMax,5\n", [8, 10, 11]),
        (NAMED + "Max,5\n", []),
        (NAMED + "Max,5\nTotal,20\n", [9]),
        (NAMED + "Total,5\ns7,1\nTotal,3\n", []),
        (RATED + "average,1\n", []),
    ],
)
def test_statistics_below_a_table_are_not_data(read, text, lines):
    found = read(text)
    assert list(found.problems) == lines
    assert len(found.table) == len(text.split()) - 1 - len(lines)


@pytest.mark.parametrize("mark", [" ", "\t", ";"])
def test_r_leaves_the_row_names_out_of_the_header(read, mark):
    found = read('"x" "y"\n"a" 1 2\n"b" 3 NA\n'.replace(" ", mark), "a.txt", wanted=["y"])
    assert found.columns == {"column1": ["a", "b"], "x": [1, 3], "y": [2, None]}
    assert found.source.identifier == 0
    assert "as R writes it" in found.warnings


def test_other_extra_cells_are_not_taken_for_row_names(read):
    assert read("x;y\n1;2;\n3;4;\n").columns == {"x": [1, 3], "y": [2, 4]}
    for text in ("x,y\n1,2,5\n3,4,5\n", "id;y\n1;2;ok\n3;4;ok\n", "x;y\n1;2;5\n1;4;5\n"):
        with pytest.raises(ValueError, match="3 cells where 2"):
            read(text, wanted=["y"])


def test_zeros_that_are_guarded_from_excel(read):
    assert read('id,x\n="007",1\n"=""012""",2\n').columns["id"] == ["007", "012"]


def test_a_missing_code_is_missing_however_it_is_written(read):
    found = read("x;y\n-999.0;1\n-999,00;2\n-999;3\n5;4\n", missing=["-999"])
    assert found.columns["x"] == [None, None, None, 5]


def test_genotype_calls_are_dosages(read):
    found = read("n,g\n1,0/0\n2,1|0\n3,1/1\n4,./.\n5,AG\n", kinds={"g": "dosage"})
    assert found.columns["g"] == [0, 1, 2, None]
    assert "letters are categories" in found.problems[6]


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_bare_list_of_molecules_loses_no_row_to_a_header(read, name):
    molecules = ["CCO", "c1ccccc1", "CC(=O)O", "CCCl"]
    assert read("\n".join(molecules), name).columns["smiles"] == molecules
    assert read("\n".join(["structure", *molecules]), name).columns == {"structure": molecules}
    assert read("CONC\n1\n2\n", name).columns == {"conc": [1, 2]}
