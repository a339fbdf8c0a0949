"""K-means, with scikit-learn's seeding and stopping rule."""

import math
from typing import NamedTuple

import numpy as np

from fastsmote import _fastsmote
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Codes, Floats


class Clustering(NamedTuple):
    centres: Floats
    labels: Codes
    #: The sum of the rows' squared distances from their centres.
    inertia: float
    n_rounds: int


def k_means(
    points: Array,
    *,
    n_clusters: int,
    rng: np.random.RandomState,
    tolerance: float,
    most_rounds: int,
    workers: Workers,
) -> Clustering:
    """Cluster dense rows in float64, with the draws that `KMeans` would take from `rng`.

    The rounds end when the centres' squared moves add up to `tolerance` times the columns' mean variance.
    """
    n_rows, width = points.shape
    first = rng.choice(n_rows, p=np.full(n_rows, 1 / n_rows))
    chances = rng.uniform(size=(n_clusters - 1, 2 + int(math.log(n_clusters))))
    centred = np.array(points, np.float64, order="C")
    with np.errstate(over="ignore", invalid="ignore"):
        mean = centred.mean(axis=0)
        centred -= mean
    if not math.isfinite(reach := max(centred.max(), -centred.min())):
        raise ValueError("The cluster centres overflowed. Scale X down first.")
    # A power of two changes no digit, and keeps every square within the floats.
    exponent = math.frexp(reach)[1]
    np.ldexp(centred, -exponent, out=centred)
    centres, labels, inertia, n_rounds = _fastsmote.k_means(
        centred,
        first=int(first),
        chances=chances,
        tolerance=tolerance * float(np.einsum("ij,ij->", centred, centred)) / centred.size,
        most_rounds=most_rounds,
        workers=workers,
    )
    with np.errstate(over="ignore"):
        centres = np.ldexp(centres.reshape(-1, width), exponent) + mean
        return Clustering(centres, labels, float(np.ldexp(inertia, 2 * exponent)), n_rounds)
