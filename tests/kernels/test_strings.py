import math
import pickle
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from eukern.data.conversion import as_table
from eukern.kernels import Normalized, string_terms
from eukern.kernels.string_family import SubsequenceMixture
from eukern.kernels.strings import GapWeighted, Spectrum, Subsequence
from eukern.pairs import subsequences
from eukern.runtime.threads import using_threads

KERNELS = [
    Subsequence(),
    Subsequence(decay=0.3, normalize=False),
    GapWeighted(),
    GapWeighted([1, 4], decay=0.8, weights=[2, 0.5], normalize=False),
    Spectrum(),
    Spectrum([1, 2, 4], weights=[1, 0.3, 2], normalize=False),
    SubsequenceMixture(
        contiguous=[1, 2, 3], spaced=[1, 2], aligned=[1, 2], composition=1, mismatches=2, size=3
    ),
]
every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=repr)
short_strings = st.lists(st.text("abé", max_size=6), min_size=1, max_size=4)


def random_strings(rng, count, longest=25, alphabet="abcdé😀"):
    sizes = rng.integers(0, longest, count)
    return ["".join(rng.choice(list(alphabet), size)) for size in sizes]


def subsequence_features(text, lengths, weight):
    features = Counter()
    for length in lengths:
        for at in combinations(range(len(text)), length):
            features[tuple(text[i] for i in at)] += weight(at)
    return features


def gram_of(features):
    return np.array([[sum(f[u] * g[u] for u in f) for g in features] for f in features], float)


def test_reference_values(reference):
    for case in reference["subsequence"]["cases"]:
        pair, decay = ([case["x"]], [case["y"]]), float(Fraction(case["lam"]))
        value = Subsequence(decay=decay, normalize=False)(*pair)
        assert_allclose(value, case["chapter"]["float"], rtol=1e-13)
        for length, expected in enumerate(case["gap_weighted_by_length"]["float"][1:], 1):
            value = GapWeighted(length, decay=decay, normalize=False)(*pair)
            assert_allclose(value, expected, rtol=1e-13)


@given(short_strings, st.floats(0.05, 1))
def test_subsequence_matches_enumeration(X, decay):
    features = [subsequence_features(x, range(7), lambda at: decay ** len(at)) for x in X]
    assert_allclose(Subsequence(decay=decay, normalize=False)(X), gram_of(features), rtol=1e-12)


@given(short_strings, st.floats(0.05, 1), st.dictionaries(st.integers(1, 5), st.floats(0.1, 3)))
def test_gap_weighted_and_spectrum_match_enumeration(X, decay, weights):
    weights = weights or {2: 1.0}
    options = {"length": list(weights), "weights": list(weights.values()), "normalize": False}
    for kernel, of_span in [
        (GapWeighted(decay=decay, **options), lambda span, length: decay**span),
        (Spectrum(**options), lambda span, length: span == length),
    ]:

        def weight(at, of_span=of_span):
            return weights[len(at)] ** 0.5 * of_span(at[-1] - at[0] + 1, len(at))

        features = [subsequence_features(x, weights, weight) for x in X]
        assert_allclose(kernel(X), gram_of(features), rtol=1e-12)


def test_spectrum_with_common_and_rare_substrings(rng):
    X = random_strings(rng, 70, 60, "aaaaaaabbbbcdefghijklmnop")
    expected = gram_of([Counter(x[i : i + 3] for i in range(len(x) - 2)) for x in X])
    assert_array_equal(Spectrum(3, normalize=False)(X), expected)
    assert_array_equal(Spectrum(3, normalize=False)(X[:9], X[5:]), expected[:9, 5:])


@pytest.mark.parametrize("kind", [Subsequence, GapWeighted, Spectrum])
def test_normalising_divides_by_the_diagonal(kind, rng):
    X, raw = [*random_strings(rng, 20), "", "a"], kind(normalize=False)
    assert raw.normalized() == kind()
    assert_allclose(kind()(X), Normalized(raw)(X), rtol=1e-12)
    assert_array_equal(kind()(X).diagonal(), 1)


@every_kernel
def test_empty_and_short_strings(kernel):
    X = ["", "a", None, "ab", "abcabc", "\0\0\0\0", "\ud800abc"]
    K = kernel(X)
    assert np.linalg.eigvalsh(K)[0] > -1e-12 * K.max()
    assert_allclose(kernel.diag(X), K.diagonal(), rtol=1e-13)
    assert_allclose(K[0], K[2])
    assert_allclose(kernel([""]), K[:1, :1])
    nothing = as_table(X)[:0]
    assert kernel(nothing, X).shape == (0, 7)
    assert kernel(X, nothing).shape == (7, 0)
    assert kernel(nothing).shape == (0, 0)


@every_kernel
def test_a_pair_has_one_value_wherever_it_lies(kernel, rng):
    X = random_strings(rng, 150)
    K = kernel(X)
    assert_array_equal(K, K.T)
    left, right = rng.permutation(150)[:140], rng.permutation(150)[:37]
    mixed = kernel([X[i] for i in left], [X[j] for j in right])
    assert_allclose(mixed, K[np.ix_(left, right)], rtol=1e-12)
    for i, j in rng.integers(0, 150, (5, 2)):
        assert_allclose(kernel([X[i]], [X[j]]), K[i, j], rtol=1e-12)
    with using_threads(1):
        assert_array_equal(kernel(X), K)


@every_kernel
def test_prepared_rows_slice_pickle_and_multiply(kernel, rng, monkeypatch):
    monkeypatch.setattr(string_terms, "_SYMBOLS_AT_A_TIME", 200)
    X = random_strings(rng, 70)
    X[5] = X[8] = "a"
    K, rows = kernel(X), pickle.loads(pickle.dumps(kernel.prepare(as_table(X))))
    some = np.array([5, 3, 3, 60])
    assert_allclose(kernel.block(rows[10:40:3], rows[some]), K[10:40:3][:, some], rtol=1e-12)
    for coef in rng.random(4), rng.random((4, 3)):
        assert_allclose(kernel.matmul(rows, rows[some], coef), K[:, some] @ coef, rtol=1e-12)
    assert_array_equal(kernel.matmul(rows, rows[:0], np.empty(0)), np.zeros(70))
    assert kernel.matmul(rows[:0], rows, np.ones(70)).shape == (0,)


@pytest.mark.parametrize("kernel", KERNELS[:4], ids=repr)
def test_a_programme_may_stop_in_the_middle_of_a_string(kernel, rng, monkeypatch):
    X = random_strings(rng, 20, 60)
    whole = kernel(X)
    monkeypatch.setattr(subsequences, "_CELLS_IN_A_STEP", 20_000)
    assert_array_equal(kernel(X), whole)


@every_kernel
def test_tokens_are_compared_whole(kernel):
    words = {"a": "the", "b": "cat", "c": "t", "d": "he"}
    X = ["abab", "cdb", "bacdab"]
    assert_allclose(kernel([[words[letter] for letter in x] for x in X]), kernel(X), rtol=1e-12)
    assert_allclose(kernel([list(x) for x in X], X), kernel(X), rtol=1e-12)


def test_tokens_have_the_same_symbols_in_another_process():
    rows = [("the", "cat"), ("sat",)]
    code = f"from eukern.pairs.sequences import encode; print(encode({rows}).symbols.tolist())"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.strip() == str(Spectrum().prepare(as_table(rows)).parts[0].symbols.tolist())


def test_characters_are_compared_and_not_bytes():
    assert Subsequence(normalize=False)(["é"], ["è"]) == 1
    assert GapWeighted(1)(["é"], ["è"]) == Spectrum(1)(["é"], ["è"]) == 0


@pytest.mark.parametrize("kernel", [Subsequence(decay=1), GapWeighted(5, decay=1), Spectrum(5)])
def test_a_thousand_equal_characters(kernel):
    assert kernel(["a" * 1000]) == kernel(["a" * 1000], ["a" * 1000]) == 1


def test_counts_far_beyond_the_range_of_floats():
    # Runs of m and n equal symbols have C(m + n, m) pairs of equal subsequences.
    m, n = 5000, 4700
    squared = Fraction(math.comb(m + n, m) ** 2, math.comb(2 * m, m) * math.comb(2 * n, n))
    assert_allclose(Subsequence(decay=1)(["a" * m], ["a" * n]), math.sqrt(squared), rtol=1e-9)


def test_a_tiny_decay_gives_the_spectrum_kernel(rng):
    X = [x + "abcd" for x in random_strings(rng, 10)]
    assert_allclose(GapWeighted(4, decay=1e-60)(X), Spectrum(4)(X), atol=1e-12)


def test_values_that_no_float_holds_are_refused():
    with pytest.raises(OverflowError, match=r"about 1e600.*normalize=True"):
        Subsequence(decay=1, normalize=False)(["a" * 1000])
    with pytest.raises(OverflowError, match="Lower length or decay"):
        GapWeighted(170, decay=1)(["a" * 650])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Subsequence(decay=0), "decay"),
        (lambda: GapWeighted(decay=1.5), "decay"),
        (lambda: Subsequence(normalize="no"), "True or False"),
        (lambda: Spectrum(0), "whole number"),
        (lambda: Spectrum([]), "whole number"),
        (lambda: GapWeighted([1, 2.5]), "whole number"),
        (lambda: Spectrum([1, 2], weights=[1]), "one weight for each length"),
        (lambda: GapWeighted([1, 2], weights=[0, 0]), "not all of them zero"),
        (lambda: Spectrum([1, 2], weights=[1, -1]), "not negative"),
        (lambda: Spectrum()(np.eye(2)), r"Spectrum\(\) needs strings"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
