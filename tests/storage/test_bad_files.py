"""A file that is not a whole model gets a clear error, quickly and in little memory."""

import io
import json
import pickle
import random
import struct
import traceback
import tracemalloc
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from saved_models import as_input, predictions

from eukern import load

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
ROUNDS = 20
ODD_VALUES = [
    *(None, True, 0, -1, 1, 3, 10**5, 2**31 - 1, 10**30, 0.5, -1e308, 1e-320, "", "auto", [], {}),
    *({"float": "nan"}, {"float": "inf"}, {"tuple": []}, {"tuple": [0]}, {"objects": ["a"]}),
    *({"array": 0}, {"array": 2}, {"array": -1}, {"class": "Linear", "fields": {}}),
]


def members_of(name):
    with zipfile.ZipFile(FIXTURES / f"{name}.eukern") as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def zipped(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def refusal(path):
    with pytest.raises(ValueError, match=f"^Cannot load .*{path.name}: ") as caught:
        load(path)
    assert "\n" not in str(caught.value)
    return str(caught.value).split(": ", 1)[1]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.eukern"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"a,b\n1,2\n", "not an eukern model"), (pickle.dumps([1]), "pickle")],
)
def test_another_kind_of_file_is_named(content, cause, path):
    path.write_bytes(content)
    assert cause in refusal(path)


def test_another_kind_of_zip_and_a_missing_file_are_named(path):
    with pytest.raises(FileNotFoundError):
        load(path)
    assert "not an eukern model" in refusal(zipped(path, {"sheet.xml": "<a/>"}))
    assert "not an eukern model" in refusal(zipped(path, {"model.json": '{"format": "other"}'}))


def test_a_file_cut_anywhere_is_called_truncated(path):
    whole = (FIXTURES / "bits.eukern").read_bytes()
    for length in (*range(1, len(whole), 97), len(whole) - 1):
        path.write_bytes(whole[:length])
        assert "truncated" in refusal(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":2', "version 2, which is newer"),
        (
            '"JohnsonKernel"',
            '"os.system"',
            "the class 'os.system', which this eukern does not know",
        ),
        ('"KernelRegressor"', '"Ranker"', "the estimator 'Ranker'"),
        ('"slope":', '"tilt":', "the field 'tilt' of FittedModel"),
        ('"verbose":', '"loud":', "the parameter 'loud'"),
        ('"flat":true', '"flat":"yes"', "the flat of a FittedModel cannot be 'yes'"),
        ('"metadata":{"dict":{}}', f'"metadata":{"[" * 10**5}', "damaged"),
        ('"metadata":{"dict":{}}', f'"metadata":{json.dumps([{"array": 0}] * 99)}', "used more"),
    ],
    ids=lambda text: text[:20],
)
def test_an_edited_document_is_explained(old, new, cause, path):
    members = members_of("bits")
    assert old.encode() in members["model.json"]
    members["model.json"] = members["model.json"].replace(old.encode(), new.encode())
    assert cause in refusal(zipped(path, members))


def test_a_pickle_inside_is_never_run(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    members = members_of("bits") | {"arrays/0.npy": npy(np.array([Trap()]))}
    assert "the type object" in refusal(zipped(path, members))
    assert not (tmp_path / "ran").exists()


def test_vast_contents_are_refused_in_little_memory(tmp_path):
    members, spaces = members_of("bits"), b" " * 30_000_000
    header = npy(np.zeros(1)).replace(b"(1,), }" + b" " * 9, b"(2000000000,), }")
    bomb = zipped(tmp_path / "bomb", members | {"model.json": spaces})
    # The same archive, with a directory that understates the document's size.
    understated = bomb.read_bytes().replace(struct.pack("<I", len(spaces)), struct.pack("<I", 99))
    (tmp_path / "liar").write_bytes(understated)
    files = {
        bomb: "too large",
        tmp_path / "liar": "damaged",
        zipped(tmp_path / "header", members | {"arrays/0.npy": header}): "not as long",
        zipped(tmp_path / "bzip2", members, zipfile.ZIP_BZIP2): "compression",
    }
    tracemalloc.start()
    try:
        for path, cause in files.items():
            assert cause in refusal(path)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_fuzzed_bytes_are_refused_or_change_nothing(path):
    chance, whole = random.Random(0), (FIXTURES / "bits.eukern").read_bytes()
    rows = EXPECTED["bits"]["rows"]
    expected, refused = predictions(load(FIXTURES / "bits.eukern"), rows), 0
    for _ in range(250):
        content, at = bytearray(whole), chance.randrange(len(whole))
        width = chance.choice([1, 1, 4])
        content[at : at + width] = chance.randbytes(width + chance.choice([0, 0, 0, -1, 1]))
        path.write_bytes(content)
        try:
            model = load(path)
        except ValueError:
            refused += bool(refusal(path))
        else:  # a date, or some other field that nothing reads
            assert predictions(model, rows) == expected
    assert refused > 150


def places(node):
    """Every (container, key) in a JSON document, but only the start of each long list."""
    keys = node if isinstance(node, dict) else range(min(len(node), 3))
    for key in keys:
        yield node, key
        if isinstance(node[key], (dict, list)):
            yield from places(node[key])


def with_fuzzed_document(members, chance):
    document = json.loads(members["model.json"])
    everywhere = list(places(document))
    (node, key), (donor, other) = chance.sample(everywhere, 2)
    choice = chance.random()
    if choice < 0.15:
        del node[key]
    else:
        value = donor[other] if choice < 0.35 else chance.choice(ODD_VALUES)
        node[key] = json.loads(json.dumps(value))
    return members | {"model.json": json.dumps(document)}


def with_fuzzed_array(members, chance):
    name = chance.choice([name for name in members if name.endswith(".npy")])
    array = np.load(io.BytesIO(members[name]))
    spiked = array.copy() if array.dtype.kind in "biuf" else np.zeros(1)
    spiked = spiked.astype(np.promote_types(spiked.dtype, np.int32))
    spiked.reshape(-1)[chance.randrange(spiked.size or 1) :][:1] = chance.choice([-1, 2, 10**9])
    forms = [array[1:], array[:0], array[None], array[::-1], array.T, array.astype(str)]
    forms += [spiked] * 4 + [spiked.astype(np.float32), spiked * np.nan, spiked != 0]
    return members | {name: npy(chance.choice(forms))}


def check_refused_or_usable(path, rows):
    """Some edits make another valid model. It may reject these rows, but only in so many words."""
    with warnings.catch_warnings(action="ignore"):
        try:
            model = load(path)
        except ValueError:
            return bool(refusal(path))
        try:
            assert len(model.predict(as_input(rows))) == len(as_input(rows))
            predictions(model, rows)
        except (ValueError, MemoryError) as error:
            assert is_ours(error), error
    return False


def is_ours(error):
    """Whether a `raise` of ours made it, and not NumPy or Python on the way."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    return "eukern" in Path(last.filename).parts and last.line.startswith("raise")


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("fuzzed", [with_fuzzed_document, with_fuzzed_array])
def test_fuzzed_contents_of_a_valid_zip_give_only_clear_errors(name, fuzzed, path):
    chance, members, refused = random.Random(name), members_of(name), 0
    for _ in range(ROUNDS):
        zipped(path, fuzzed(members, chance), zipfile.ZIP_STORED)
        refused += check_refused_or_usable(path, EXPECTED[name]["rows"])
    assert refused >= ROUNDS / 5
