"""How many threads a call may use, and whether it shows its progress."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import joblib
import threadpoolctl

from fastsmote._fastsmote import __version__

#: Beyond this, a pool only risks the process's limit on threads.
_MOST_THREADS = 512

_limit: int | None = None
_bar_options: ContextVar[dict[str, Any] | None] = ContextVar("bar_options", default=None)


class Workers(NamedTuple):
    threads: int
    #: Called with (done, total) while a search runs, and with (total, None) when it ends.
    report: Callable[[int, int | None], None] | None = None


ONE_THREAD = Workers(1)


def workers(n_jobs: int | None) -> Workers:
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning. Use None for all available cores, or a positive count.")
    if n_jobs is None or n_jobs < 0:
        n_jobs = max(1, (_limit or _default_threads()) + 1 + int(n_jobs or -1))
    options = _bar_options.get()
    return Workers(min(int(n_jobs), _MOST_THREADS), None if options is None else _Bar(options))


def _default_threads() -> int:
    for name in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows a list, with a count for each level of nesting.
        count = os.environ.get(name, "").partition(",")[0].strip()
        if count.isdecimal() and int(count) > 0:
            return int(count)
    return _cores()


@functools.cache
def _cores() -> int:
    # It reads the cgroup's files, which takes longer than a small call.
    return int(joblib.cpu_count())


class _Controller(threadpoolctl.LibController):
    """Lets `threadpoolctl.threadpool_limits` reach our pools."""

    user_api = internal_api = "fastsmote"
    filename_prefixes = ("_fastsmote",)

    def get_num_threads(self) -> int:
        return _limit or _default_threads()

    def set_num_threads(self, num_threads: int) -> None:
        global _limit
        # Leaving a `with` block sets the old count, which must not outlive a change of the environment.
        _limit = None if num_threads == _default_threads() else num_threads

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(_Controller)


@contextmanager
def show_progress(**options: Any) -> Iterator[None]:
    """Show a tqdm bar for each long neighbour search inside the `with` block, whichever sampler runs it.

    `options` go to tqdm, which the `progress` extra installs. A search under 50 ms shows no bar.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from fastsmote import SMOTE, show_progress
    >>> X, y = make_classification(weights=[0.9], random_state=0)
    >>> with show_progress(leave=False):
    ...     X_res, y_res = SMOTE().fit_resample(X, y)
    """
    token = _bar_options.set({"desc": "Searching", "unit": " rows", "unit_scale": True} | options)
    try:
        yield
    finally:
        _bar_options.reset(token)


class _Bar:
    def __init__(self, options: dict[str, Any]) -> None:
        from tqdm.auto import tqdm

        self._open = functools.partial(tqdm, **options)
        self._bar: Any = None

    def __call__(self, done: int, total: int | None) -> None:
        if self._bar is None:
            self._bar = self._open(total=total)
        self._bar.total = total or done
        self._bar.update(done - self._bar.n)
        if total is None:
            self._bar.close()
            self._bar = None
