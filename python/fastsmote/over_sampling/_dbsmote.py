"""Density-based SMOTE (Bunkhumpornpat, Sinapiromsaran and Lursinsap, 2012)."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from sklearn.cluster import DBSCAN

from fastsmote.extend import Floats, Job, Needs, OverSampler, Pairs, Positions, integer, mapped, public, real

#: The share of rows that the automatic `eps` makes core rows, as in the R package smotefamily.
_CORE_SHARE = 0.75
#: SciPy's sparse operations drop zeros, so an edge between equal rows gets this length.
_LEAST_LENGTH = np.finfo(np.float64).tiny


@public("fastsmote.over_sampling")
class DBSMOTE(OverSampler):
    """Cluster a class with DBSCAN, and interpolate along the paths from its rows to their cluster's centre.

    Two rows of a cluster are joined if they lie within `eps` and one is a core row. The centre is the row
    that is nearest to the cluster's mean. Every other row of the cluster seeds equally many new rows, each at
    a random point of a random edge of its shortest path to the centre. So new rows gather toward the middle
    of a cluster, and follow its shape. Rows that DBSCAN calls noise stay in the result, but seed nothing.
    Rows with blanks lie far from the centre, so the new rows have fewer blanks than the class.

    smote-variants fixes `eps` at 0.8 deviations, and adds no rows if it finds no cluster. It joins a row to
    only its `min_samples` nearest, copies the rows that this cuts off, and draws a step for each column.

    Parameters
    ----------
    $over_strategy
    $random_state
    eps : float, default=None
        DBSCAN's radius. None takes, for each class, the least that makes three quarters of its rows core
        rows, not counting those whose own duplicates make them so.
    min_samples : int, default=5
        A core row has this many rows within `eps`, itself included.
    max_neighbors : int, default=64
        A row is joined to at most this many of the rows within `eps`, the nearest, besides those that choose
        it. That keeps memory linear where a class is dense. The class's size gives the paper's graph.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    eps_, n_clusters_ : dict
        For each class that grew, the radius used and the clusters found.
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import DBSMOTE
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = DBSMOTE(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([357, 357]))
    """

    needs = Needs.OWN_CLASS
    eps: float | None = real(default=None, least=0)
    min_samples: int = integer(default=5, least=2)
    max_neighbors: int = integer(default=64, least=1)

    def plan_rows(self, job: Job) -> None:
        self.eps_: dict[Any, float] = {}
        self.n_clusters_: dict[Any, int] = {}
        job.keep_all()
        for code, n_new in job.to_grow():
            job.require_rows(code, self.min_samples, "min_samples")
            rows, label = job.rows_of(code), job.target.classes[code]
            points = job.points(rows)
            k = min(max(self.max_neighbors, self.min_samples - 1), len(rows) - 1)
            nearest = job.search(k, "max_neighbors").within(points)
            distances = nearest.distances()
            core_distances = distances[:, self.min_samples - 2]
            eps = self.eps_[label] = self._radius(core_distances, job.target.name(code))

            graph = _graph(nearest.neighbors(), distances, eps, core_distances <= eps)
            clusters = _clusters(graph, self.min_samples)
            self.n_clusters_[label] = int(clusters.max()) + 1
            parents = _toward(points.most_central(clusters), graph, clusters)

            sources = job.random.apportion(_edge_weights(parents), n_new)
            job.interpolate(Pairs(rows, sources, mapped(parents.take, sources)), job.random.uniform(n_new))

    def _radius(self, core_distances: Floats, name: str) -> float:
        if self.eps is None:
            apart = core_distances[core_distances > 0]
            return float(np.quantile(apart, _CORE_SHARE, method="inverted_cdf")) if len(apart) else 0.0
        if self.eps < core_distances.min():
            raise RuntimeError(
                f"DBSCAN finds no cluster in {name} with eps={self.eps}. The first appears at "
                f"{core_distances.min():.4g}. Raise eps or leave it None, or lower min_samples."
            )
        return float(self.eps)


def _graph(nearest: Any, distances: Floats, eps: float, is_core: Any) -> Any:
    """The symmetric matrix of the edges up to `eps` long that have a core row at either end."""
    is_edge = (distances <= eps) & (is_core[:, np.newaxis] | is_core[nearest])
    starts = np.append(0, is_edge.sum(axis=1).cumsum())
    lengths = np.maximum(distances[is_edge], _LEAST_LENGTH)
    # SciPy's paths need 32-bit indices.
    indices = nearest[is_edge].astype(np.int32), starts.astype(np.int32)
    graph = sparse.csr_array((lengths, *indices), shape=(len(nearest), len(nearest)))
    return graph.maximum(graph.T)


def _clusters(graph: Any, min_samples: int) -> Positions:
    """Each row's cluster, or -1 for noise."""
    # Equal distances spare DBSCAN from sorting each row's neighbours.
    links = graph + sparse.identity(graph.shape[0], format="csr")
    links.data[:] = 1
    clusters: Positions = DBSCAN(eps=1, min_samples=min_samples, metric="precomputed").fit_predict(links)
    return clusters


def _toward(centres: Positions, graph: Any, clusters: Positions) -> Positions:
    """The next row on each row's shortest path to its cluster's centre. Centres and noise get a negative."""
    within = graph.copy()
    within.data *= clusters.repeat(np.diff(graph.indptr)) == clusters[graph.indices]
    within.eliminate_zeros()
    parents: Positions = dijkstra(within, indices=centres, min_only=True, return_predecessors=True)[1]
    return parents


def _edge_weights(parents: Positions) -> Floats:
    """How often the edge from each row to its parent is drawn, if every row draws one edge of its path.

    A row whose path has d edges gives 1 / d to each. Paths can be as long as the class, so both sums take
    strides of 1, 2, 4 and so on. A path that has ended goes on to an extra row, which counts for nothing.
    """
    end = len(parents)
    ancestors = np.append(np.where(parents < 0, end, parents), np.int64(end))
    has_edge = ancestors < end
    depths = has_edge.astype(np.int64)
    strides = []
    while (ancestors < end).any():
        strides.append(ancestors)
        depths += depths[ancestors]
        ancestors = ancestors[ancestors]
    weights = has_edge / depths.clip(min=1)
    for ancestors in strides:
        weights += np.bincount(ancestors, weights)
    kept: Floats = (weights * has_edge)[:end]
    return kept
