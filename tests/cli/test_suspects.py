import numpy as np
import pytest

from eukern.cli.suspects import row_of_totals

FIT = "fit a.csv --target y --no-estimate -o m.eukern"


def test_a_code_for_missing_values_draws_a_warning(eukern, write, samples):
    size = [-999, *samples["size"][1:]]
    write("a.csv", size=size, wide=[-999, *range(-950, 1000, 50)], y=[*samples["y"][1:], 9999])
    said = eukern(FIT).err
    assert "-999 lies far from the other values of 'size'. If" in said
    assert "9999 lies far from the other values of 'y'" in said
    assert "lies far" not in eukern(f"{FIT} --missing -999 --missing 9999").err


def test_a_sum_with_no_label_is_left_out(eukern, write, samples):
    y = samples["y"] + 5
    write("a.csv", size=[*samples["size"], 3], y=[*y, round(y.sum(), 1)])
    (skipped,) = eukern(f"{FIT} --json").json()["skipped"]
    assert skipped["line"] == 42
    assert "totals" in skipped["reason"]
    assert row_of_totals(2.0 ** np.arange(20)) is None


def test_another_coding_of_markers_is_refused_rather_than_thinned(eukern, write, samples, rng):
    write("a.csv", snp=rng.choice([0, 1, 2, -9], 40), size=samples["size"], y=samples["y"])
    assert "give --missing -9" in eukern(f"{FIT} --type snp=dosage", 1).err
    assert eukern(f"{FIT} --type snp=dosage --missing -9 --json").json()["rows"] == 40


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("gaussian", "words in 'site' and missing values in 'gap'. Drop --kernel"),
        ("gaussian --ignore site", "there are missing values in 'gap'."),
        ("tanimoto --ignore site,gap", "--kernel min-max"),
    ],
)
def test_a_stock_kernel_names_the_columns_that_it_cannot_take(
    eukern, write, samples, options, advice
):
    write("a.csv", gap=["", *range(39)], **{name: samples[name] for name in ("size", "site", "y")})
    assert advice in eukern(f"{FIT} --kernel {options}", 1).err


def test_a_split_column_or_a_second_target_is_not_quietly_a_feature(eukern, write, samples):
    write("a.csv", part=["Train"] * 30 + ["test"] * 10, size=samples["size"], y=samples["y"])
    assert "'part' marks training and test rows" in eukern(FIT).err
    assert "marks" not in eukern(f"{FIT} --split-column part").err
    assert "one --target" in eukern(f"{FIT} --target size", 1).err


def test_molecules_as_strings_and_without_names(eukern, write, tmp_path):
    write("a.csv", smiles=["C" * at + "O" for at in range(2, 12)], y=np.arange(10) / 4)
    assert "--type 'smiles=text'" in eukern(f"{FIT} --kernel spectrum", 1).err
    eukern(f"{FIT} --kernel spectrum --type smiles=text")
    (tmp_path / "new.txt").write_text("CCCO\nCCCN\n")
    assert [row["row"] for row in eukern("predict m.eukern new.txt").rows()] == ["1", "2"]
