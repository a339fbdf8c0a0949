"""How many threads a call may use."""

import functools
import os
from typing import NamedTuple

import joblib

from fastsmote._common import progress

#: Beyond this, a pool only risks the process's limit on threads.
_MOST_THREADS = 512

_limit: int | None = None


class Workers(NamedTuple):
    threads: int
    report: progress.Report | None = None

    def doing(self, task: str, unit: str) -> "Workers":
        """The same threads, with these words on the progress bar."""
        return Workers(self.threads, progress.relabelled(self.report, task, unit))


ONE_THREAD = Workers(1)


def workers(n_jobs: int | None) -> Workers:
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning. Use None for all available cores, or a positive count.")
    if n_jobs is None:
        n_jobs = available()
    elif n_jobs < 0:
        n_jobs = max(1, available() + 1 + int(n_jobs))
    return Workers(min(int(n_jobs), _MOST_THREADS), progress.reporter())


def _default_threads() -> int:
    for name in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS"):
        if setting := os.environ.get(name):
            # OpenMP allows a list, with a count for each level of nesting.
            count = setting.partition(",")[0].strip()
            if count.isdecimal() and int(count) > 0:
                return int(count)
    return _cores()


@functools.cache
def _cores() -> int:
    # It reads the cgroup's files, which takes longer than a small call.
    return int(joblib.cpu_count())


def available() -> int:
    """The threads that `n_jobs=None` stands for."""
    return _limit or _default_threads()


def limit_to(threads: int) -> None:
    global _limit
    # Leaving threadpoolctl's block sets the old count, which must not outlive a change of the environment.
    _limit = None if threads == _default_threads() else threads
