import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from eukern import KernelClassifier, KernelRegressor, kernels
from eukern.runtime import threads
from eukern.runtime.threads import checkpoint, parallel_map, thread_count, using_threads
from eukern.solvers import ApproximationWarning

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


def test_tasks_run_side_by_side_and_results_keep_their_order():
    together = threading.Barrier(3, timeout=60)

    def task(number):
        together.wait()
        return number, thread_count()

    with using_threads(3):
        assert parallel_map(task, range(9)) == [(number, 1) for number in range(9)]


def test_the_meaning_of_n_jobs(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)
    for n_jobs, expected in [(None, 8), (3, 3), (-1, 8), (-2, 7), (-20, 1)]:
        with using_threads(n_jobs):
            assert thread_count() == expected
    for n_jobs in (0, 1.5, True, "all"):
        with pytest.raises(ValueError, match="n_jobs"), using_threads(n_jobs):
            pass


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_in_one_task_ends_the_others(error):
    together = threading.Barrier(2, timeout=60)

    def task(number):
        together.wait()
        while number:
            checkpoint()
        raise error

    with using_threads(2), pytest.raises(error):
        parallel_map(task, range(2))


def test_blas_is_held_to_one_thread_and_then_given_back():
    def counts():
        return {pool["num_threads"] for pool in threads._blas().info()}

    with threadpool_limits(2, "blas"):
        before = counts()
        with using_threads(2):
            assert parallel_map(lambda _: counts(), range(2)) == [{1}, {1}]
        assert counts() == before


def bits_and_target(rows):
    X = np.random.default_rng(0).random((rows, 80)) < 0.2
    return X, X[:, :8] @ np.arange(8.0) + 5 * (X[:, 8] ^ X[:, 9])


@pytest.mark.parametrize(
    ("loss", "solver"),
    [
        ("squared", "cholesky"),
        ("squared", "cg"),
        ("huber", "nystrom"),
        ("absolute", "decomposition"),
    ],
)
def test_no_solver_depends_on_n_jobs(loss, solver):
    X, y = bits_and_target(1300)
    model = KernelRegressor(kernels.Tanimoto(), loss=loss, solver=solver, C=1, max_memory="30MB")
    with pytest.warns(ApproximationWarning) if solver == "nystrom" else nullcontext():
        one, three = (model.set_params(n_jobs=n).fit(X, y).predict(X) for n in (1, 3))
    np.testing.assert_allclose(one, three, rtol=0, atol=1e-9)
    assert np.corrcoef(one, y)[0, 1] > 0.8


@pytest.mark.parametrize("estimator", [KernelRegressor, KernelClassifier])
def test_default_fits_agree_for_any_n_jobs_and_from_several_threads(estimator):
    X, y = bits_and_target(200)

    def fit(n_jobs):
        model = estimator(n_jobs=n_jobs).fit(X, np.digitize(y, [5, 9]))
        return getattr(model, "predict_proba", model.predict)(X)

    alone = fit(1)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(fit, [1, 2, 3]):
            np.testing.assert_allclose(result, alone, rtol=0, atol=1e-9)


def run_script(body):
    start = """
        import os, signal, threading
        import numpy as np
        from eukern import KernelRegressor, kernels
        X = np.random.default_rng(0).random((1200, 80)) < 0.2
        y = X[:, :8] @ np.arange(8.0)
    """
    script = textwrap.dedent(start) + textwrap.dedent(body)
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@posix
def test_a_forked_child_can_fit_after_its_parent_used_the_pool():
    body = """
        model = KernelRegressor(kernels.Tanimoto(), C=1, n_jobs=2)
        expected = model.fit(X, y).predict(X)
        if (child := os.fork()) == 0:
            signal.alarm(300)
            os._exit(int(not np.array_equal(model.fit(X, y).predict(X), expected)))
        print(os.waitpid(child, 0)[1])
    """
    assert run_script(body) == ["0"]


@posix
def test_ctrl_c_ends_a_compiled_solve_and_leaves_the_library_usable():
    # Left alone, this solve would take days: the kernel has low rank and C is huge.
    body = """
        from eukern.solvers import dual
        signal.signal(signal.SIGINT, signal.default_int_handler)
        timer = threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT])
        dual.checkpoint = lambda: timer.ident or timer.start()
        model = KernelRegressor(kernels.Linear(), loss="absolute", C=1e12, max_iter=10**15, tol=0)
        try:
            model.fit(X, np.sin(100 * y))
        except KeyboardInterrupt:
            print("interrupted", hasattr(model, "C_"))
        print(model.set_params(loss="squared", C=1, tol=None).fit(X, y).score(X, y) > 0.99)
    """
    assert run_script(body) == ["interrupted", "False", "True"]
