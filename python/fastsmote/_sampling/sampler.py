"""The one `fit_resample`: read once, plan, write once."""

from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from imblearn.base import BaseSampler

from fastsmote._common import parameters
from fastsmote._common.memory import require_memory
from fastsmote._common.threads import workers
from fastsmote._common.types import MOST_ROWS, Array
from fastsmote._common.warnings import warn
from fastsmote._plan import Plan, require_result_memory
from fastsmote._sampling import hooks, strategies
from fastsmote._sampling.job import Job
from fastsmote._sampling.memory_job import MemoryJob
from fastsmote._sampling.request import Needs, Request
from fastsmote._sampling.storage import Stateful, with_helpers_changed
from fastsmote._search.features import Features, split_columns
from fastsmote._search.survey import survey
from fastsmote._search.user_units import InUserUnits
from fastsmote._tables import Table, both_in_memory, read_table
from fastsmote._tables.sparse import require_room_for_noise
from fastsmote._tables.target import FOR_NUMBERS, ClassCounts, Target, read_y, require_equal_lengths

#: A plan of fewer new rows is too small to be worth asking whether it fits.
_FEW_NEW_ROWS = 1 << 24


class Sampler(BaseSampler, Stateful):
    """Comes before imbalanced-learn's class of the same name among the bases, and replaces all its work.

    A subclass declares its `needs` and writes `plan_rows`. A back end calls `admit` and then `run`.
    """

    _parameter_constraints: ClassVar[parameters.Constraints]
    #: How much of the input `plan_rows` must see.
    needs = Needs.ALL_ROWS
    #: Whether a pandas result has the index of its rows in X.
    keeps_index = False
    #: Whether new rows have a value in every column, even if X is sparse.
    makes_dense_rows = False
    #: A sampler that only measures distances can take a category whose levels are numbers.
    _computes_values = True
    #: What to suggest for a column that holds no numbers.
    _for_other_columns = (
        "If it is a misread number, convert it. If it is a category, pass categorical_features='auto' or "
        "name it there, as for SMOTENC."
    )
    #: The defaults, for samplers that have no such parameter and for pickles from before there was one.
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    #: What a plan holds for each new row.
    _plan_bytes = 16

    @abstractmethod
    def plan_rows(self, job: Job) -> None:
        """The algorithm: ask `job` questions, and tell it which rows to keep and to add."""

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Check the input and set `sampling_strategy_`. To resample, use `fit_resample`."""
        with self.call() as own:
            own._read(X, y)
        return self

    def fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        """Return the resampled X and y, each in the container and column types that it came in."""
        with self.call() as own:
            resample = own._through_hook if _overrides(own, "_fit_resample") else own._resample
            return resample(X, y, **params)

    def plan(self, X: Any, y: Any) -> Plan:
        """Decide the result's rows without writing them, to trace them, carry weights or stream batches."""
        if _overrides(self, "_fit_resample"):
            raise TypeError(f"{type(self).__name__} overrides _fit_resample, so its rows cannot be planned.")
        with self.call() as own:
            job = own._read(X, y)
            own.run(job)
            return job.plan(own.keeps_index)

    def admit(
        self, table: Table, target: ClassCounts, labels: Callable[[], Array], counts: Any = None
    ) -> Request:
        """Check that the sampler can serve this input, and set the attributes that describe it.

        `table` may be only the first rows. `labels()` gives all of y, for a callable `sampling_strategy`.
        `counts` is a `sampling_strategy_` to follow instead.
        """
        hooks.require_no_ignored_override(self)
        wanted = self._count(target, labels) if counts is None else strategies.by_code(counts, target)
        self._name_features(table)
        features = self._features(table)
        name = type(self).__name__
        check = partial(
            survey, features, name=name, advice=self._for_other_columns, is_computed=self._computes_values
        )
        adds_rows = self._sampling_type == strategies.OVER
        return Request(
            name, self.needs, wanted, adds_rows, features, check, getattr(self, "random_state", None)
        )

    def run(self, job: Job) -> None:
        """Run the algorithm on a job that was made from `admit`'s request."""
        with job.random:
            self.plan_rows(job)
        if job.helpers:
            self.__dict__.update(with_helpers_changed(self.__dict__, partial(_in_user_units, job)))

    def plan_nested(self, table: Table, y: Table, target: Target) -> MemoryJob:
        """Run on input that another sampler has read."""
        parameters.validate(self)
        job = self._job(table, y, target)
        self.run(job)
        return job

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _groups(self, y: Table) -> Target:
        """The groups of rows that are counted and searched. `_count` then says what each is to get."""
        classes = Target.of(y)
        if classes.looks_numeric() and 2 * len(classes.counts) > classes.n_rows:
            warn(f"y has {len(classes.counts):,} classes in {classes.n_rows:,} rows. {FOR_NUMBERS}")
        return classes

    def _features(self, table: Table) -> Features:
        """Which columns are measured, and how."""
        return split_columns(self.categorical_features, table, self.metric)

    def _through_hook(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        parameters.validate(self)
        team = workers(self.n_jobs)
        X, y = both_in_memory(X, y)

        def count(labels: Array) -> None:
            self._count(self._groups(read_y(labels, team)), labels.copy)

        result: tuple[Any, Any] = hooks.run_hook(self, X, y, count, **params)
        # The hook saw only an array.
        self._name_features(read_table(X, team))
        return result

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """What a user's override calls. It follows `sampling_strategy_`, which they may have edited."""
        counts = getattr(self, "sampling_strategy_", None)
        return self._resample(X, y, counts if isinstance(counts, Mapping) else None)

    def _resample(self, X: Any, y: Any, counts: Any = None, /) -> tuple[Any, Any]:
        job = self._read(X, y, counts)
        if job.request.adds_rows:
            n_new = sum(job.request.wanted.values())
            if self.makes_dense_rows and job.table.is_sparse:
                # Planning so much noise would itself take long, so the writer's own check comes too late.
                require_room_for_noise(n_new * job.table.n_columns)
            require_result_memory(job.table, job.table.n_rows + n_new)
        self.run(job)
        return job.plan(self.keeps_index).resample()

    def _read(self, X: Any, y: Any, counts: Any = None) -> MemoryJob:
        parameters.validate(self)
        team = workers(self.n_jobs)
        X, y = both_in_memory(X, y)
        table, labels = read_table(X, team), read_y(y, team)
        return self._job(table, labels, self._groups(labels), counts)

    def _job(self, table: Table, y: Table, target: Target, counts: Any = None) -> MemoryJob:
        require_equal_lengths(table.n_rows, target.n_rows)
        request = self.admit(table, target, target.original_labels, counts)
        n_new = sum(request.wanted.values()) if request.adds_rows else 0
        if table.n_rows + n_new > MOST_ROWS:
            raise ValueError(
                f"The result would have {table.n_rows + n_new:,} rows, but the limit is {MOST_ROWS:,}. "
                "Ask for fewer with sampling_strategy."
            )
        if n_new > _FEW_NEW_ROWS:
            require_memory(n_new * self._plan_bytes, f"A plan of {n_new:,} new rows")
        return MemoryJob(request, table, y, target)

    def _count(self, target: ClassCounts, labels: Callable[[], Array]) -> dict[int, int]:
        wanted = strategies.resolve(self.sampling_strategy, target, self._sampling_type, labels)
        self.sampling_strategy_ = OrderedDict([(target.classes[code], n) for code, n in wanted.items()])
        return wanted

    def _name_features(self, table: Table) -> None:
        self.n_features_in_ = table.n_columns
        if table.names is not None and all(isinstance(name, str) for name in table.names):
            self.feature_names_in_ = np.array(table.names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _note_sources(self, job: Job) -> None:
        """Set `sample_indices_`, if the back end can tell them."""
        if (sources := job.sources()) is None:
            self.__dict__.pop("sample_indices_", None)
        else:
            self.sample_indices_ = sources


class Selector(Sampler):
    """A sampler that only chooses among the input rows."""

    _computes_values = False

    def run(self, job: Job) -> None:
        super().run(job)
        self._note_sources(job)
        if self._sampling_type != strategies.CLEAN:
            return
        for code in np.flatnonzero(job.counts_kept() == 0).tolist():
            warn(
                f"{type(self).__name__} removed every row of {job.target.name(code)}. "
                "To protect it, leave it out of sampling_strategy."
            )


def makes_plans(sampler: Any) -> bool:
    """False for a sampler that brings its own algorithm, which only its `fit_resample` reaches."""
    return not (_overrides(sampler, "fit_resample") or _overrides(sampler, "_fit_resample"))


def _in_user_units(job: Job, value: Any) -> Any:
    helper = job.helpers.get(id(value))
    return value if helper is None or helper[1].keeps_values else InUserUnits(*helper)


def _overrides(sampler: Any, method: str) -> bool:
    return getattr(type(sampler), method, None) is not getattr(Sampler, method)
