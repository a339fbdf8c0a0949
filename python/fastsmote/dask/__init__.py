"""Resampling of Dask arrays and data frames, with the rows that one big machine would give."""

from typing import Any

from fastsmote._common import parameters
from fastsmote._common.threads import workers
from fastsmote._parts.draws import stream
from fastsmote._sampling.request import Needs, Request
from fastsmote._sampling.sampler import Sampler, makes_plans
from fastsmote._tables import read_table
from fastsmote.dask._gathered import Gathered
from fastsmote.dask._job import MOST_NEEDS, ClusterJob
from fastsmote.dask._output import assemble
from fastsmote.dask._partitions import Partitions
from fastsmote.dask._routing import mixed

__all__ = ["fit_resample"]


def fit_resample(
    sampler: Any, X: Any, y: Any, *, shuffle: bool = False, gather_limit: int | str | None = None
) -> tuple[Any, Any]:
    """`sampler.fit_resample(X, y)` for Dask collections: the same rows, however the input is partitioned.

    The call reads the input to count the classes, gather the small ones and search for neighbours. It returns
    lazy collections, which read the input once more when they are computed.

    Parameters
    ----------
    sampler : sampler
        Any of fastsmote's that does not need all rows at once; see its `needs`. It is fitted, except that it
        gets no `sample_indices_`.
    X : Dask array or data frame
    y : Dask array, series or data frame
        Matched with X by position. Its partitions need not be those of X.
    shuffle : bool, default=False
        Whether to mix the result's rows, so that each partition has the classes in the same shares, as
        training in batches needs. The order follows the sampler's `random_state` and the input's partitions.
    gather_limit : int or str, default=None
        The most bytes of small classes to gather, such as "4 GB". None is a quarter of the memory of the
        smallest worker.

    Examples
    --------
    >>> import dask.array as da
    >>> from sklearn.datasets import load_breast_cancer
    >>> import fastsmote.dask
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> sampler = fastsmote.SMOTE(random_state=0)
    >>> X_res, y_res = fastsmote.dask.fit_resample(sampler, da.from_array(X, 100), da.from_array(y, 250))
    >>> bool((X_res.compute() == sampler.fit_resample(X, y)[0]).all())
    True
    """
    _require_suitable(sampler)
    with sampler.call() as own:
        parameters.validate(own)
        team = workers(own.n_jobs)
        # A worker already runs a task on each of its threads, and shows no progress bar.
        data = Partitions(X, y, workers(own.n_jobs or 1)._replace(report=None))
        request = own.admit(read_table(data.head, team), data.target, data.all_labels)
        gathered = Gathered(data, _likely_gathered(request, data), request.survey, gather_limit)
        job = ClusterJob(request, data, gathered, team)
        own.run(job)
    pieces = mixed(job.pieces, data.block_rows, stream(request.random_state)) if shuffle else job.pieces
    return assemble(data, pieces, job.schema(), sampler.keeps_index)


def _require_suitable(sampler: Any) -> None:
    if not (isinstance(sampler, Sampler) and makes_plans(sampler)):
        raise ValueError(
            f"fastsmote.dask cannot run {sampler!r}. It takes fastsmote's samplers, and subclasses that "
            "override neither fit_resample nor _fit_resample."
        )
    if sampler.needs > MOST_NEEDS:
        raise ValueError(
            f"fastsmote.dask cannot run {sampler!r}, which needs all rows at once. If X fits in memory, call "
            "the sampler's own fit_resample. What runs on Dask needs one class for each row: SMOTE, ADASYN, "
            "RandomUnderSampler and TomekLinks, for example."
        )


def _likely_gathered(request: Request, data: Partitions) -> list[int]:
    """The classes that are worth bringing along from the first pass over X. Any other costs a pass more."""
    if request.adds_rows:
        return [code for code, count in request.wanted.items() if count]
    return [data.target.minority()] if request.needs == Needs.NEIGHBORS else []
