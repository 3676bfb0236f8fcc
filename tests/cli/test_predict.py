import gzip
import io
import json
import sys
import weakref
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from distributed import LocalCluster

from eukern import KernelRegressor, load
from eukern.cli.answers import Predictor
from eukern.cli.writers import without_formula
from eukern.readers import rows as chunking

pytestmark = pytest.mark.usefixtures("models")


def numbers(rows, name):
    return np.array([float(row[name]) for row in rows])


def test_the_command_line_agrees_with_python(eukern, samples):
    frame = pd.DataFrame({name: samples[name] for name in ("size", "site")})
    mean, std = KernelRegressor().fit(frame, samples["y"]).predict(frame, return_std=True)
    rows = eukern("predict y.eukern train.csv --interval 0.95").rows()
    np.testing.assert_allclose(numbers(rows, "prediction"), mean, atol=1e-8)
    np.testing.assert_allclose(numbers(rows, "upper_95"), mean + 1.959964 * std, atol=1e-6)
    assert [row["id"] for row in rows] == samples["id"]
    assert [frame.iloc[int(row["nearest"])].tolist() for row in rows] == frame.values.tolist()


def test_a_row_is_predicted_alike_in_any_chunk_and_any_dialect(eukern, monkeypatch, samples):
    expected = numbers(eukern("predict y.eukern train.csv").rows(), "prediction")[:12]
    pairs = zip(samples["site"][:12], samples["size"], strict=False)
    text = "".join(f"{site.replace('2', '2.0')};{size}\r\n" for site, size in pairs)
    Path("new.csv").write_text("SITE;Size \r\n" + text.replace(".", ","), encoding="utf-16")
    monkeypatch.setattr(chunking, "CHUNK_ROWS", 1)
    rows = eukern("predict y.eukern new.csv").rows()
    np.testing.assert_allclose(numbers(rows, "prediction"), expected, atol=1e-8)
    assert [row["row"] for row in rows] == [str(at + 1) for at in range(12)]


@pytest.mark.parametrize("model", ["y", "grade"])
@pytest.mark.parametrize("chunk", [1, 100])
def test_each_input_row_gives_one_output_row(eukern, monkeypatch, model, chunk):
    Path("new.csv").write_text("id,size,site\na,big,1\nb,1,1\nc,1\nd,n.d.,2\ne,,\nf,0,North\n")
    monkeypatch.setattr(chunking, "CHUNK_ROWS", chunk)
    result = eukern(f"predict {model}.eukern new.csv")
    rows = result.rows()
    assert [row["id"] for row in rows if row["prediction"]] == ["b", "d", "f"]
    assert [row["id"] for row in rows if row["problem"]] == ["a", "c", "e"]
    assert rows[0]["problem"] == "size is 'big', which is not a number"
    assert rows[5]["out_of_domain"] == "true"
    assert "3 of 6 rows left blank" in result.err and "such as 'North'" in result.err


@pytest.mark.parametrize("model", ["y", "grade"])
def test_a_chunk_is_freed_before_the_next_is_predicted(eukern, monkeypatch, model):
    earlier, still_held, answer = [], [], Predictor.__call__

    def watched(predictor, table):
        still_held.append(sum(chunk() is not None for chunk in earlier))
        earlier.append(weakref.ref(table))
        return answer(predictor, table)

    monkeypatch.setattr(Predictor, "__call__", watched)
    monkeypatch.setattr(chunking, "CHUNK_ROWS", 10)
    eukern(f"predict {model}.eukern train.csv")
    assert len(still_held) >= 4 and not any(still_held)


def test_the_threshold_decides_only_the_positive_class(eukern):
    plain = eukern("predict grade.eukern train.csv").rows()
    threshold = np.sort(numbers(plain, "probability_high"))[9:11].mean()
    rows = eukern(f"predict grade.eukern train.csv --positive HIGH --threshold {threshold}").rows()
    assert [name for name in rows[0] if "probability" in name] == ["probability_high"]
    for row, before in zip(rows, plain, strict=True):
        is_high = float(before["probability_high"]) >= threshold
        assert row["prediction"] == ("high" if is_high else before["prediction"])
    assert [row["prediction"] for row in rows] != [row["prediction"] for row in plain]


def test_every_output_format_holds_the_same_rows(eukern):
    expected = pd.read_csv(io.StringIO(eukern("predict y.eukern train.csv").out), dtype={"id": str})
    readers = {
        "a.tsv.gz": lambda name: pd.read_csv(name, sep="\t", dtype={"id": str}),
        "a.xlsx": lambda name: pd.read_excel(name, dtype=object, engine="openpyxl"),
        "a.parquet": pd.read_parquet,
        "a.jsonl": lambda name: pd.DataFrame(map(json.loads, Path(name).read_text().splitlines())),
    }
    for name, read in readers.items():
        assert eukern(f"predict y.eukern train.csv -o {name} --json").json()["rows"] == 40
        found = read(name)
        assert list(found) == list(expected) and found["id"].tolist() == expected["id"].tolist()
        np.testing.assert_allclose(found["prediction"].astype(float), expected["prediction"])


def test_users_text_is_never_a_formula(eukern, write):
    notes = ["=1+1", "+A1", "@SUM(A1)", "-2+3", "a;=1+1", "-2.5", "-", "bell\x07"]
    write("new.csv", id=notes, size=[0] * 8, site=["1"] * 8, **{"=prediction": notes})
    rows = eukern("predict y.eukern new.csv --keep '*'").rows()
    expected = ["'=1+1", "'+A1", "'@SUM(A1)", "'-2+3", "a;'=1+1", "-2.5", "-", "bell\x07"]
    assert [row["id"] for row in rows] == [row["'=prediction"] for row in rows] == expected
    assert without_formula(" =1") == "' =1"
    eukern("predict y.eukern new.csv -o a.xlsx")
    cells = openpyxl.load_workbook("a.xlsx").active["A"][1:8]
    assert [(cell.value, cell.data_type) for cell in cells] == [(note, "s") for note in notes[:7]]


def test_a_kept_column_does_not_hide_a_result(eukern, write):
    write("new.csv", size=[0], site=["1"], prediction=["old"])
    row = eukern("predict y.eukern new.csv --keep prediction").rows()[0]
    assert row["input_prediction"] == "old" != row["prediction"]


def test_a_failure_midway_leaves_the_old_output_whole(eukern, monkeypatch):
    Path("new.csv").write_text("size;site\n1;1\n2;1\n1,234;1\n")
    Path("out.csv").write_text("precious")
    before = sorted(Path().iterdir())
    monkeypatch.setattr(chunking, "CHUNK_ROWS", 1)
    assert "--decimal" in eukern("predict y.eukern new.csv -o out.csv", 1).err
    assert Path("out.csv").read_text() == "precious"
    assert sorted(Path().iterdir()) == before


def test_an_input_is_not_overwritten_under_another_name(eukern):
    Path("alias.csv").symlink_to("train.csv")
    assert "would overwrite" in eukern("predict y.eukern train.csv -o alias.csv", 1).err


def test_a_pipe_is_read(eukern, monkeypatch):
    packed = io.BytesIO(gzip.compress(Path("train.csv").read_bytes()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(packed))
    assert eukern("predict y.eukern -").out == eukern("predict y.eukern train.csv").out


def test_a_model_from_python_keeps_its_own_categories(eukern, rng):
    frame = pd.DataFrame({"x": rng.normal(size=36), "region": ["NA", "1.0", " EU"] * 12})
    model = KernelRegressor().fit(frame, np.tile([0, 5, 9], 12) + frame["x"])
    model.save("m.eukern")
    frame.to_csv("new.csv")
    rows = eukern("predict m.eukern new.csv --brief").rows()
    np.testing.assert_allclose(numbers(rows, "prediction"), model.predict(frame), atol=1e-8)


def test_a_model_of_an_array_takes_columns_in_order(eukern, rng):
    X = rng.normal(size=(32, 3))
    model = KernelRegressor().fit(X, X[:, :2] ** 2)
    model.save("m.eukern")
    np.savetxt("new.txt", X)
    rows = eukern("predict m.eukern new.txt").rows()
    np.testing.assert_allclose(numbers(rows, "prediction_2"), model.predict(X)[:, 1], atol=1e-8)
    assert "3 unnamed columns" in eukern("predict m.eukern train.csv", 1).err


def test_libsvm_files_of_different_widths_agree(eukern, rng):
    bits = rng.random((40, 6)) < 0.5
    pairs = [" ".join(f"{at + 1}:1" for at in np.flatnonzero(row)) for row in bits]
    Path("train").write_text("".join(f"{1 if p[:1] == '1' else -1:+} {p}\n" for p in pairs))
    eukern("fit train --no-estimate -o m.eukern")
    expected = load("m.eukern").predict_proba(np.eye(6)[:2])[:, 1]
    for text in ("0 1:1\n0 2:1\n", "0 1:1 9:1\n0 2:1\n"):
        Path("test").write_text(text)
        rows = eukern("predict m.eukern test --positive +1").rows()
        np.testing.assert_allclose(numbers(rows, "probability_1"), expected, atol=1e-8)


def test_the_report_takes_rows_from_a_file(eukern, write):
    write("new.csv", size=[-2, 0, 2, 1], site=["1"] * 4, grade=["low", "mid", "high", "odd"])
    result = eukern("report grade.eukern --data new.csv --title '<b>x</b>' -o a.html --json")
    assert result.json()["rows"] == 3 and "no class 'odd'" in result.err
    assert "&lt;b&gt;x" in Path("a.html").read_text(encoding="utf-8")


def test_a_cluster_gives_the_local_result(eukern):
    expected = eukern("predict y.eukern train.csv").rows()
    settings = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, **settings
    ) as cluster:
        flag = f"--scheduler {cluster.scheduler_address}"
        eukern(f"fit train.csv -t y --ignore grade --no-estimate -o m.eukern {flag}")
        after_fit = cluster.scheduler.n_tasks
        rows = eukern(f"predict m.eukern train.csv {flag}").rows()
        assert 0 < after_fit < cluster.scheduler.n_tasks
    assert [row["nearest"] for row in rows] == [row["nearest"] for row in expected]
    # The distributed solver stops at a gap of 1e-4, which bounds the error by about its root.
    np.testing.assert_allclose(
        numbers(rows, "prediction"), numbers(expected, "prediction"), atol=1e-2
    )
