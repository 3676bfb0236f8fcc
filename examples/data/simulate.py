"""Writes the sample files of docs/walkthroughs.md. Every value in them is simulated."""

import csv
import datetime
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl

FOLDER = Path(__file__).parent
CORES = [
    "c1cc({})ccc1C(=O)N{}", "c1cc({})cnc1C(=O)N{}", "c1cc({})sc1C(=O)N{}", "c1cc({})oc1C(=O)N{}",
    "c1ccc2cc({})ccc2c1C(=O)N{}", "c1ccc2nc({})ccc2c1C(=O)N{}", "c1nc({})ncc1C(=O)N{}",
    "C1CC({})CCC1C(=O)N{}", "c1cc({})ccc1S(=O)(=O)N{}", "c1nc({})sc1C(=O)N{}",
]  # fmt: skip
SIDE_GROUPS = ["C", "F", "Cl", "Br", "OC", "C#N", "C(F)(F)F", "N", "O"]
TAILS = ["C", "CCO", "C(C)C", "C3CC3", "C3CCOCC3", "Cc3ccccc3", "c3ccncc3", "CCN3CCOCC3"]


def write_csv(name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with (FOLDER / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def molecules(rng: np.random.Generator) -> None:
    """Potency is a sum of effects of the core, the side group and the tail, and noise."""
    parts = (CORES, SIDE_GROUPS, TAILS)
    effects = [rng.normal(0, 0.5, len(part)) for part in parts]
    choices = rng.permutation(list(np.ndindex(*map(len, parts))))[:186]
    smiles = [CORES[c].format(SIDE_GROUPS[s], TAILS[t]) for c, s, t in choices]
    potency = 6.5 + sum(effect[choices[:, at]] for at, effect in enumerate(effects))
    measured = [f"{value:.2f}" for value in potency + rng.normal(0, 0.2, len(choices))]
    rows = [[f"{at + 1:04}", smiles[at], measured[at]] for at in range(180)]
    rows[16][2], rows[57][1] = "<4.5", "c1cc(Cl)ccc1C(=O)NC3CC"  # a censored value; an open ring
    write_csv("potency.csv", ["compound", "structure", "pIC50"], rows)
    candidates = [*smiles[180:184], "CCCCCCCCCCCC(=O)O", "C1CC"]
    lines = [f"{text} candidate-{at + 1}\n" for at, text in enumerate(candidates)]
    (FOLDER / "candidates.smi").write_text("".join(lines))


def markers(rng: np.random.Generator) -> None:
    """Inbred lines descend from six founders. Yield depends on thirty markers."""
    founders = rng.integers(0, 2, (6, 60))
    parents = rng.integers(0, 6, (155, 2, 6)).repeat(10, axis=2)
    dosages = founders[parents, np.arange(60)].sum(axis=1)
    genetic = dosages[:, ::2] @ rng.normal(0, 1, 30)
    yields = 6 + 0.8 * (genetic - genetic.mean()) / genetic.std() + rng.normal(0, 0.5, 155)
    calls = np.where(rng.random(dosages.shape) < 0.01, "NA", dosages.astype(str)).tolist()
    names = [f"snp{at + 1:02}" for at in range(60)]
    rows = [[f"L{at + 1:03}", at % 5 + 1, f"{yields[at]:.2f}", *calls[at]] for at in range(155)]
    write_csv("trial.csv", ["line", "fold", "yield", *names], rows[:150])
    write_csv("untested.csv", ["line", *names], [[row[0], *row[3:]] for row in rows[150:]])


def spreadsheet(rng: np.random.Generator) -> None:
    """A coating fails if it is cured far from 160 degrees, in damp air, or with no primer."""
    book = openpyxl.Workbook()
    history, planned = book.active, book.create_sheet("Planned")
    history.title = "History"
    header = ["Batch", "Made", "Supplier", "Primer", "Grit", "Cure (°C)", "Humidity (%)"]
    for row in (["Coating line 2: adhesion tests"], [], [*header, "Result", "Comment"]):
        history.append(row)
    planned.append(header)
    for at in range(165):
        supplier = str(rng.choice(["Müller", "Okafor", "Tanaka"]))
        primer = str(rng.choice(["None", "Epoxy", "Zinc"]))
        grit = int(rng.integers(3))
        cure, humidity = round(rng.normal(160, 12), 1), int(rng.uniform(30, 80))
        risk = ((cure - 160) / 10) ** 2 + (humidity - 55) / 8 + 3 * (primer == "None") - grit
        made = datetime.date(2024, 1, 8) + datetime.timedelta(days=int(rng.integers(300)))
        row = [f"{at + 1:05}", made, supplier, primer, ("fine", "medium", "coarse")[grit], cure]
        row.append("N/A" if at % 37 == 5 else humidity)
        if at >= 160:
            planned.append(row if at != 162 else [*row[:5], "tbd", humidity])
            continue
        result = "fail" if risk + rng.logistic(0, 0.5) > 2.5 else "pass"
        history.append([*row, None if at == 90 else result, "retested" if at % 41 == 7 else None])
    book.save(FOLDER / "coatings.xlsx")


if __name__ == "__main__":
    for write in (molecules, markers, spreadsheet):
        write(np.random.default_rng(0))
