"""The centres of clusters, and the rows that stand for them."""

import math

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from fastsmote import _kernels
from fastsmote._common.types import Array, Codes, Matrix, Positions
from fastsmote._common.warnings import warn
from fastsmote._parts import Literals
from fastsmote._parts.draws import stream
from fastsmote._sampling.job import Job
from fastsmote._search.coordinates import dense
from fastsmote._search.embedding import Points

#: A dense copy with this many cells for each stored value is about five times the size of the sparse rows.
_CELLS_PER_STORED_VALUE = 8


def fit_k_means(job: Job, estimator: KMeans, points: Points) -> None:
    """`job.fit` for a `KMeans` with its default seeding. Our kernels cluster all but very sparse points."""
    data = points.for_estimators
    if sparse.issparse(data) and math.prod(data.shape) > _CELLS_PER_STORED_VALUE * data.nnz:
        job.fit(estimator, points, labelled=False)
        return
    found = _kernels.k_means(
        dense(data),
        n_clusters=estimator.n_clusters,
        rng=stream(estimator.random_state),
        tolerance=estimator.tol,
        most_rounds=estimator.max_iter,
        workers=points.workers,
    )
    if (n_used := np.count_nonzero(np.bincount(found.labels))) < estimator.n_clusters:
        message = f"Only {n_used} of the {estimator.n_clusters} clusters have rows, since X repeats its rows."
        warn(message, ConvergenceWarning)
    vars(estimator).update(
        cluster_centers_=found.centres.astype(np.float32 if data.dtype == np.float32 else np.float64),
        labels_=found.labels.astype(np.int32),
        inertia_=found.inertia,
        n_iter_=found.n_rounds,
        n_features_in_=data.shape[1],
        # Its `predict` and `get_feature_names_out` read these.
        _n_threads=points.workers.threads,
        _n_features_out=estimator.n_clusters,
    )
    job.note_helper(estimator, points)


def nearest_rows(points: Points, centres: Array) -> Positions:
    """The input row that is nearest to each centre."""
    assert points.rows is not None
    return points.rows[_nearest(points, points.for_estimators, centres)]


def add_centres(job: Job, points: Points, centres: Array) -> None:
    """Add the centres, in the user's units. Each has the blanks and categories of its nearest row."""
    assert points.rows is not None
    categories = {}
    if not points.embedding.is_plain:
        nearest = _nearest(points, points.for_estimators, centres)
        centres, categories = _means(points, centres, nearest), job.copied_from(points.rows, nearest)
    first = dense(points.values[:1])[0].copy()
    if len(first):
        # The mean of equal values can miss them by a rounding error.
        _, lowest, highest = _kernels.column_extremes(points.values, workers=points.workers)
        centres = np.where((lowest == highest) & ~np.isnan(centres), lowest, centres)
    zeros = points.embedding.origins
    part = Literals(example=points.rows[0], values=centres, origin=first, zeros=zeros, categories=categories)
    job.add(part, points.rows)


def _means(points: Points, centres: Array, nearest: Codes) -> Array:
    """The mean of the values present in each cluster, but blank where its nearest row is."""
    values, anchors = dense(points.values), dense(points.values[nearest])
    clusters = _nearest(points, centres, points.for_estimators)
    members = sparse.csr_array(
        (np.ones(len(points)), (clusters, np.arange(len(points)))), (len(centres), len(points))
    )
    counts = members @ ~np.isnan(values)
    means = members @ np.nan_to_num(values) / counts.clip(1)
    return np.where(np.isnan(anchors) | (counts == 0), anchors, means)


def _nearest(points: Points, references: Matrix, queries: Matrix) -> Codes:
    if sparse.issparse(references) or sparse.issparse(queries):
        references, queries = sparse.csr_array(references), sparse.csr_array(queries)
    return _kernels.nearest(references, k=1, others=queries, workers=points.workers).rows[:, 0]
