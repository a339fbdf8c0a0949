"""The forest in processes of its own: signals, forks, memory limits, and scikit-learn's test suite."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import needs_the_same_trees, run_python

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, fork or rlimits")


@on_linux
def test_ctrl_c_a_fork_and_a_memory_limit():
    code = """
        import os, resource, signal, threading, time, numpy as np
        from fastsmote.ensemble import RandomForestClassifier
        rng = np.random.default_rng(0)
        X, y = rng.random((100_000, 8), np.float32), rng.integers(2, size=100_000)
        forest = RandomForestClassifier(4, random_state=0, n_jobs=2).fit(X[:5000], y[:5000])
        expected = forest.predict_proba(X[:5000])

        # A background job starts with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sent = []
        def interrupt():
            sent.append(time.process_time())
            os.kill(os.getpid(), signal.SIGINT)
        threading.Timer(0.7, interrupt).start()
        try:
            forest.set_params(n_estimators=5000).fit(X, y)
        except KeyboardInterrupt:
            print("stopped", time.process_time() - sent[0] < 1)
        print("kept", np.array_equal(forest.predict_proba(X[:5000]), expected))

        if (child := os.fork()) == 0:
            again = forest.set_params(n_estimators=4).fit(X[:5000], y[:5000]).predict_proba(X[:5000])
            os._exit(int(not np.array_equal(again, expected)))
        print("forked", os.waitpid(child, 0)[1] == 0)

        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (60 << 20),) * 2)
        try:
            forest.fit(X, rng.integers(300, size=len(X)))
        except MemoryError:
            print("refused")
    """
    assert run_python(code).splitlines() == ["stopped True", "kept True", "forked True", "refused"]


@needs_the_same_trees
def test_scikit_learns_own_forest_tests(tmp_path):
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    # The last one counts calls of a private method. test_forest.py counts those of the score instead.
    chosen = "RandomForestClassifier and not sparse and not test_oob_not_computed_twice"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "sklearn_forest_plugin", "-p", "no:cacheprovider"]
    command += [
        "--pyargs",
        "sklearn.ensemble.tests.test_forest",
        "-k",
        chosen,
    ]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}
    )
    assert done.returncode == 0, done.stdout[-5000:]
