"""What a sampler may ask, and how it gives its answer.

A row is always its position in the user's X, and a class is its code. `MemoryJob` and Dask's `ClusterJob`
each implement the abstract members, which include those of `Searchable`. Everything else is written
once here, in their terms.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone

from fastsmote._common.types import Array, Codes, Floats, Positions
from fastsmote._parts import Category, Copies, Displacements, Interpolations, Part
from fastsmote._parts.lazy import Drawn, Numbers, deferred, mapped
from fastsmote._sampling.arguments import as_moves, as_offsets, as_places
from fastsmote._sampling.request import Needs, Request
from fastsmote._sampling.stream import Stream
from fastsmote._search.embedding import Embedding, Points
from fastsmote._search.engines import Engine, ObjectEngine
from fastsmote._search.estimator import NearestNeighbors
from fastsmote._search.graph import Pairs
from fastsmote._search.search import Search, Searchable
from fastsmote._search.space import Space
from fastsmote._search.spread import warn_of_a_dominant_column
from fastsmote._tables import Table
from fastsmote._tables.target import Target

_NO_ROWS = np.empty(0, np.int64)


class Job(Searchable, Protocol):
    """One call of a sampler on one input."""

    request: Request
    #: The random numbers of this call, from the sampler's `random_state`.
    random: Stream
    #: Our search, as this back end runs it.
    engine: Engine
    #: The estimators that `fit` has fitted, by their `id`, each with the map to the points that it saw.
    helpers: dict[int, tuple[Any, Embedding]]
    has_checked_spread: bool = False

    # Questions.

    @property
    def wanted(self) -> dict[int, int]:
        """For each targeted class, in order: the rows to add, or to keep. Cleaners use only the keys."""
        return self.request.wanted

    def to_grow(self) -> list[tuple[int, int]]:
        """The classes that get new rows, and how many."""
        return [(code, count) for code, count in self.request.wanted.items() if count > 0]

    @abstractmethod
    def rows_outside(self, code: int) -> Positions:
        """The rows of all other classes, ascending."""

    @abstractmethod
    def rows_at(self, code: int, ranks: Positions) -> Positions:
        """`rows_of(code)[ranks]`, for a class of any size."""

    def labels_of(self, rows: Array | None = None) -> Array:
        """`codes_of`, as labels that scikit-learn's estimators take."""
        return self.target.plain_classes().take(self.codes_of(rows))

    def values(self, rows: Positions) -> Floats:
        """A new dense array of these rows in the user's units, without categories and bools. A blank is NaN.

        Integers too large for a float are measured from the first row's, so use the gaps between rows.
        """
        return self.space(rows).movable_values(rows)

    def scales(self) -> Floats:
        """What the metric multiplies each column of `values` by."""
        return self.space(_NO_ROWS).movable_scales()

    def require_rows(self, code: int, count: int, name: str | None = None) -> None:
        """Fail unless a class has `count` rows. `name` is the parameter that asks for so many."""
        if (n_rows := int(self.target.counts[code])) < count:
            advice = f"Lower {name}" if name and n_rows > 1 else "Use a random sampler"
            raise ValueError(
                f"{self.request.sampler_name} needs {count} rows, and {self.target.name(code)} has {n_rows}. "
                f"{advice}, or leave the class out of sampling_strategy."
            )

    def numbers(self, count: int) -> Drawn:
        """0, 1, 2 and so on for `count` new rows, in the form of a draw."""
        return self.random.hold(Numbers(count))

    def fitted_encoder(self) -> Any:
        """The sampler's `categorical_encoder`, fitted to the levels."""
        return self.space(_NO_ROWS).fitted_encoder()

    def search(self, setting: Any, name: str, counts_itself: bool = True, **params: Any) -> Search:
        """The search that the parameter `name` describes: a number of neighbours, or a user's object.

        An object's `n_neighbors` includes the row itself if `counts_itself`, as in imbalanced-learn.
        """
        if isinstance(setting, (int, Integral)):
            estimator: Any = NearestNeighbors(int(setting) + counts_itself, **params)
        else:
            estimator = clone(setting)
            if known := {key: params[key] for key in params if hasattr(estimator, key)}:
                estimator.set_params(**known)
        if (k := int(estimator.n_neighbors) - counts_itself) < 1:
            raise ValueError(f"{name} has n_neighbors={estimator.n_neighbors}, which leaves no neighbour.")
        if type(estimator) is NearestNeighbors and estimator.metric == "euclidean":
            self.check_spread()
            return Search(self, self.engine, k, estimator, name, counts_itself)
        if (metric := self.request.features.metric) in ("manhattan", "cosine"):
            raise ValueError(
                f"The {name} object has its own metric, so metric={metric!r} cannot apply. Pass an int."
            )
        return Search(self, ObjectEngine(estimator, name, self.fit), k, estimator, name, counts_itself)

    def check_spread(self) -> None:
        """Warn once if the user chose no metric, and one column decides the distance."""
        if self.request.features.metric is None and not self.has_checked_spread:
            self.has_checked_spread = True
            warn_of_a_dominant_column(self.space(_NO_ROWS), self.request.sampler_name)

    def fit(
        self, estimator: Any, points: Points, places: Positions | None = None, labelled: bool | None = None
    ) -> Any:
        """Fit a helper on `points`, or on those at `places`. By default it gets labels if it can predict.

        If the sampler keeps it as an attribute, the user gets a form that takes rows in their own units.
        """
        data, rows = points.for_estimators, points.rows
        if places is not None:
            data, rows = data[places], places if rows is None else rows[places]
        labelled = hasattr(estimator, "predict") if labelled is None else labelled
        estimator.fit(data, *([self.labels_of(rows)] if labelled else []))
        self.note_helper(estimator, points)
        return estimator

    def note_helper(self, estimator: Any, points: Points) -> None:
        """Record that `estimator` is fitted on `points`, so that the user gets it in their own units."""
        self.helpers[id(estimator)] = estimator, points.embedding

    def cluster(self, estimator: Any, points: Points) -> Positions:
        """Fit a clusterer in the same way, and return each point's cluster."""
        self.note_helper(estimator, points)
        return np.asarray(estimator.fit_predict(points.for_estimators))

    @abstractmethod
    def data(self) -> tuple[Table, Table, Target]:
        """X, y and the classes, for a sampler that runs other samplers or models on all rows."""

    # The result, in the order of these calls.

    @abstractmethod
    def keep_all(self, but: Positions | None = None) -> None:
        """Keep all input rows in their order, but for these ascending ones."""

    @abstractmethod
    def keep_class(self, code: int) -> None:
        """Keep all rows of a class."""

    @abstractmethod
    def keep(self, rows: Positions) -> None:
        """Keep these rows, in this order."""

    def keep_class_by_class(self, choose: Callable[[int], Positions]) -> None:
        """Keep each class's rows in turn: `choose(code)` of a targeted class, and all of any other."""
        for code in range(len(self.target.counts)):
            if code in self.wanted:
                self.keep(choose(code))
            else:
                self.keep_class(code)

    @abstractmethod
    def add(self, part: Part, parents: Positions | None) -> None:
        """Add a part that is made from the rows `parents`, or from any rows."""

    def repeat(self, rows: Positions, picks: Drawn) -> None:
        """Add copies of `rows[picks]`."""
        self.add(Copies(mapped(rows.take, picks)), rows)

    def jitter(
        self, rows: Positions, picks: Drawn, scales: Array, widths: Array | None = None, y: Part | None = None
    ) -> None:
        """Add `rows[picks]` with Gaussian noise, whose deviation in each numeric column is `scales`.

        Each row's noise is multiplied by its item of `widths`. `y` writes their y, if it is not their class.
        """
        normals = self.random.normal(len(picks), len(scales))
        normals = normals if widths is None else mapped(np.multiply, normals, widths[:, None])
        self._add_displaced(rows, picks, deferred(partial(np.multiply, scales), normals), y)

    def displace(self, rows: Positions, picks: Drawn, offsets: Drawn) -> None:
        """Add `rows[picks]` plus `offsets`, which have the columns and the units of `values`."""
        picks, is_movable = as_places(picks, len(rows)), self.space(rows).is_movable
        if is_movable.any():
            self._add_displaced(rows, picks, as_offsets(offsets, len(picks), is_movable))
        else:
            self.repeat(rows, picks)

    def _add_displaced(self, rows: Positions, picks: Drawn, offsets: Drawn, y: Part | None = None) -> None:
        part = Displacements(
            example=rows[0],
            sources=mapped(rows.take, picks),
            offsets=offsets,
            numbers=range(len(picks)),
            bounds=self.space(rows).survey.bounds,
            categories=self.copied_from(rows, picks),
            y=y,
        )
        self.add(part, rows)

    def interpolate(
        self,
        pairs: Pairs,
        steps: Drawn,
        dampings: Drawn = None,
        categories: dict[int, Category] | None = None,
        y: Part | None = None,
    ) -> None:
        """Add a row for each pair: source + step * damping * (neighbour - source).

        Unless they are given, a row's categories come together from its nearer parent, and its y is its
        class.
        """
        part = self.interpolations(*as_moves(pairs, steps), dampings, categories)
        part.y = y
        self.add(part, pairs.rows)

    def interpolations(
        self,
        pairs: Pairs,
        steps: Drawn,
        dampings: Drawn = None,
        categories: dict[int, Category] | None = None,
    ) -> Interpolations:
        """The part that `interpolate` adds, for a graph's pairs and drawn steps, which need no check."""
        rows, sources, neighbors = pairs
        if categories is None and self.request.features.carried:
            reaches = steps if dampings is None else mapped(np.multiply, steps, dampings)
            categories = self.copied_from(rows, mapped(_nearer, sources, neighbors, reaches))
        return Interpolations(
            example=rows[0],
            parents=rows,
            sources=sources,
            neighbors=neighbors,
            steps=steps,
            dampings=dampings,
            categories=categories or {},
        )

    def copied_from(self, rows: Positions, picks: Drawn) -> dict[int, Category]:
        """A part's `categories`, where new row `i` has all those of `rows[picks[i]]`."""
        return dict.fromkeys(self.request.features.carried, Category(rows, picks))

    @abstractmethod
    def write_doubles(self) -> None:
        """Have a float32 array written as float64."""

    @abstractmethod
    def sources(self) -> Positions | None:
        """The input row of each result row, or None if the back end holds nothing for each of them."""

    @abstractmethod
    def counts_kept(self) -> Positions:
        """How many rows of each class have been kept."""

    # What the makers of rows need from a back end.

    def require(self, needs: Needs) -> None:
        if needs > self.request.needs:
            raise TypeError(
                f"{self.request.sampler_name} declares needs = Needs.{self.request.needs.name}, but asks a "
                f"question that takes Needs.{needs.name}."
            )

    @abstractmethod
    def space(self, rows: Positions) -> Space:
        """A space whose table has at least these rows."""


def _nearer(sources: Codes, neighbors: Codes, reaches: Array) -> Array:
    return np.where(reaches > 0.5, neighbors, sources)
