"""The native kernels. Only `fastsmote._kernels` calls them.

Arrays must be aligned and C-ordered, except blocks, which may have any strides. A list of rows that is None
means all rows. `out` and `outputs` are filled in place. Each call releases the GIL, and a long
one answers Ctrl-C. Bad arguments raise ValueError, and a failed allocation raises MemoryError.
"""

from collections.abc import Callable, Sequence
from typing import Self, TypeAlias, final

from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Blocks, Codes, Floats, Mask, Positions, Rows
from fastsmote._kernels.ensembles import Booster
from fastsmote._kernels.trees import Bootstrap, Tree, TreeSpec

#: Row starts (int64), columns (int32, ascending in each row), values, and the width.
_Csr: TypeAlias = tuple[Array, Array, Array, int]
#: A float32 or float64 array, or CSR rows of float64. Every value is finite.
_Points: TypeAlias = Array | _Csr
#: Each column's count of present values, minimum and maximum.
_Extremes: TypeAlias = tuple[Positions, Floats, Floats]
#: Sources, neighbours, steps, dampings, and whether differences are taken in float32.
_Moves: TypeAlias = tuple[Codes, Codes, Floats, Floats | None, bool]
#: Each class's number of support vectors, their coefficients, and the intercepts.
_SvmModel: TypeAlias = tuple[list[int], Floats, Floats]

__all__ = [
    "KeptIndex",
    "Metric",
    "SortedSamples",
    "TreeTable",
    "__version__",
    "all_finite",
    "bin_by_hardness",
    "break_ties",
    "cap_simd",
    "class_shares",
    "column_extremes",
    "column_sums",
    "condense",
    "contenders",
    "continue_twister",
    "copy_rows",
    "deviations",
    "displace",
    "draw_gaussians",
    "drawn_rows",
    "interior",
    "interpolate",
    "interpolate_sparse",
    "k_means",
    "leading_votes",
    "mean_distance",
    "means_and_deviations",
    "median_distances",
    "merge_neighbors",
    "nearest",
    "number_levels",
    "picked_pairs",
    "read_objects",
    "rows_with_code",
    "skip_normals",
    "stump_votes",
    "svm_fit",
    "svm_predict",
    "tree_leaves",
    "tree_votes",
    "unit_rows",
    "unit_sparse_rows",
    "widen_rows",
]
__version__: str

def cap_simd(name: str) -> bool:
    """Use "best", "avx2" or "sse2" instructions from now on. Returns False if this CPU lacks them."""

def read_objects(objects: Array, *, floats: Floats) -> list[list[type]]:
    """Write each float and plain int to `floats`, and NaN for the rest. Returns each column's types."""

# Distances

@final
class Metric:
    """How two rows are compared."""

    @staticmethod
    def euclidean() -> Metric:
        """The root of the summed squared gaps."""
    @staticmethod
    def manhattan() -> Metric:
        """The summed sizes of the gaps."""
    @staticmethod
    def cosine() -> Metric:
        """Half the summed squared gaps, between rows from `unit_rows`."""
    @staticmethod
    def value_difference(*, n_classes: int) -> Metric:
        """The value difference metric, between rows from `class_shares`."""
    def with_categories(self, *, n_categorical: int, mismatch: float) -> Metric:
        """The metric whose last columns are level codes. Two that differ are a gap of `mismatch`."""

def unit_rows(points: _Points, *, n_numbers: int, out: Floats, workers: Workers) -> None:
    """Scale the first `n_numbers` columns to length 1, and insert one after them that marks rows of zeros."""

def unit_sparse_rows(points: _Csr, *, n_numbers: int, workers: Workers) -> tuple[Array, Array, Floats]:
    """The starts, columns and values of `unit_rows` for sparse rows."""

def class_shares(codes: _Points, *, shares: list[Floats], out: Floats, workers: Workers) -> None:
    """Replace each level code by that row of its column's `shares`."""

# Neighbours

def nearest(
    points: _Points,
    *,
    references: Positions | None,
    others: _Points | None,
    queries: Positions | None,
    k: int,
    metric: Metric,
    farthest: bool,
    with_distances: bool,
    reduced: bool,
    workers: Workers,
) -> tuple[Codes, Floats]:
    """Flat tables of each query's k nearest or `farthest` references, and of their distances if asked.

    The queries are rows of `others`. Without it they are rows of `points`, and never find themselves.
    """

def contenders(
    points: _Points,
    *,
    references: Positions | None,
    others: _Points,
    queries: Positions,
    k: int,
    count: int,
    metric: Metric,
    workers: Workers,
) -> Codes:
    """The places of the queries that can be among the `count` nearest, on average, to their k `nearest`."""

@final
class KeptIndex:
    """An index of all of `points`, for up to `k` neighbours. It does not hold the rows."""

    def __new__(cls, points: _Points, *, k: int, metric: Metric, workers: Workers) -> Self: ...
    def nearest(
        self, points: _Points, *, others: _Points | None, k: int, with_distances: bool, workers: Workers
    ) -> tuple[Codes, Floats]:
        """`nearest` for all the rows of `others`. `points` is the matrix that was indexed."""

def picked_pairs(
    points: _Points,
    *,
    picks: Positions,
    queries: Positions | None,
    k: int,
    metric: Metric,
    out: Codes,
    workers: Workers,
) -> None:
    """For each pick `i * k + rank`, write `queries[i]` to `out[0]` and its neighbour to `out[1]`."""

def merge_neighbors(rows: Positions, *, distances: Floats, out: Positions, workers: Workers) -> None:
    """Write the places of each query's best candidates, in order of (distance, row)."""

def mean_distance(points: _Points, *, metric: Metric, workers: Workers) -> float:
    """The mean distance between two different rows."""

def median_distances(
    points: _Points, *, queries: Positions | None, metric: Metric, workers: Workers
) -> Floats:
    """For each query, the median of its distances to all rows, itself included."""

def interior(
    points: _Points,
    *,
    own: Positions,
    others: Positions,
    both: bool,
    k: int,
    needed: int,
    metric: Metric,
    workers: Workers,
) -> Mask:
    """Whether `needed` of each `own` row's k nearest are `own` rows; then the same for `others` if `both`."""

def condense(
    points: _Points,
    *,
    candidates: Positions,
    store: Positions,
    is_own: Mask,
    k: int,
    needed: int,
    metric: Metric,
    workers: Workers,
) -> Codes:
    """The candidates that join the store, in turn, as under `needed` of their k nearest in it are own."""

def k_means(
    points: Floats, *, first: int, chances: Floats, tolerance: float, most_rounds: int, workers: Workers
) -> tuple[Floats, Codes, float, int]:
    """The flat centres, each row's centre, the inertia and the rounds taken, for rows within -1 and 1.

    The first seed is row `first`, and each row of `chances` draws the trials for one more.
    """

# Statistics of columns

def all_finite(inputs: Blocks, *, workers: Workers) -> bool:
    """Whether no value is NaN or infinite."""

def column_extremes(columns: list[Array] | _Csr, *, rows: Positions | None, workers: Workers) -> _Extremes:
    """The first pass of the moments. NaN is left out."""

def column_sums(
    columns: list[Array] | _Csr, *, rows: Positions | None, extremes: _Extremes, workers: Workers
) -> Array:
    """The second pass: six integers for each column, which add up over partitions."""

def means_and_deviations(sums: Array, *, extremes: _Extremes) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, from both passes."""

def deviations(points: _Points, *, is_single: bool, workers: Workers) -> Floats:
    """Standard deviations with imbalanced-learn's rounding. `is_single` says that X was float32."""

# Levels and votes

def number_levels(
    keys: Array, *, rank: Callable[[Positions], Positions], codes: Codes, workers: Workers
) -> Positions:
    """Fill `codes` for `keys`, which are objects or rows of bytes, and return each code's count.

    `rank(first_rows)` gives the code of each distinct key. Objects are distinct by address, so it may give
    equal ones the same code.
    """

def rows_with_code(codes: Codes, *, code: int, out: Positions, workers: Workers) -> None:
    """Write the rows that have `code`, which must be exactly as many as `out` holds."""

def leading_votes(codes: Codes, *, voters: Codes, workers: Workers) -> tuple[Codes, Codes]:
    """For each row of `voters`, the most frequent of their `codes`: where each list starts, and the lists."""

def break_ties(starts: Codes, *, codes: Codes, lists: Codes, shuffle: Codes) -> Codes:
    """One winner from each of these `lists` of `leading_votes`, given a shuffle of all their entries."""

# Writing rows. `inputs` and `outputs` are the same columns, cut into the same blocks.

def copy_rows(inputs: Blocks, outputs: Blocks, *, rows: Rows | int, workers: Workers) -> None:
    """Copy `rows`, or one row into every output row, bit for bit."""

def widen_rows(inputs: Blocks, outputs: Blocks, *, rows: Rows, workers: Workers) -> None:
    """Copy `rows` into float64 outputs."""

def interpolate(inputs: Blocks, outputs: Blocks, *, moves: _Moves, workers: Workers) -> None:
    """Write source + step * (damping * (neighbour - source)), rounded into each column's type."""

def interpolate_sparse(
    matrix: _Csr, *, moves: _Moves, counts: Positions, output: tuple[Array, Array] | None, workers: Workers
) -> None:
    """Without `output`, fill `counts` with each new row's entries. With it, write the entries there."""

def displace(
    inputs: Blocks, outputs: Blocks, *, sources: Positions, offsets: Floats, workers: Workers
) -> None:
    """Write each source row plus its row of `offsets`, rounded into each column's type."""

def draw_gaussians(
    inputs: Blocks,
    outputs: Blocks,
    *,
    points: Array,
    parents: Positions,
    neighborhoods: Codes,
    ends: Positions,
    covariance_scale: float,
    shrinkage: float,
    seed: int,
    numbers: Rows,
    bounds: tuple[list[int | float], list[int | float]] | None,
    workers: Workers,
) -> None:
    """Write the draws that have these `numbers`, from the laws that `_kernels.GaussianLaws` describes."""

# NumPy's Mersenne Twister, whose state is a `key` of 624 words and how many of them are `used`

def continue_twister(key: Codes, *, used: int, out: Array, largest: int | None, workers: Workers) -> int:
    """Fill `out` with uniforms, integers up to `largest`, or a permutation. Returns the new `used`."""

def skip_normals(key: Codes, *, used: int, pairs: int, workers: Workers) -> int:
    """Move `key` past this many pairs of normals. Returns the new `used`."""

# The support vector machine

def svm_fit(points: _Points, *, codes: Positions, gamma: float, workers: Workers) -> tuple[Codes, _SvmModel]:
    """The support vectors' rows, and the model. `codes` numbers the classes from 0, without gaps."""

def svm_predict(
    points: _Points, *, support: _Points, model: _SvmModel, gamma: float, workers: Workers
) -> Codes:
    """The class code of each row."""

# Ensembles. `_kernels.ensembles` describes their records.

@final
class SortedSamples:
    """Matrices of one shape with their class codes, each column sorted."""

    def __new__(cls, samples: Sequence[tuple[Array, Codes]], *, classes: int, workers: Workers) -> Self: ...
    def best_stumps(
        self, chosen: list[int], *, weights: Floats, workers: Workers
    ) -> tuple[list[tuple[Array, Floats] | None], Mask]:
        """For each chosen sample, its stump's records and class fractions unless tied, and its wrong rows."""

def bin_by_hardness(hardness: Floats, *, count: int) -> tuple[Codes, Positions, Floats]:
    """The bins' members, sizes and total hardness."""

def stump_votes(
    boosters: Sequence[Booster], *, matrix: Array, classes: int, as_probabilities: bool, workers: Workers
) -> Floats:
    """Each row's sum over the boosters of its decision, or of its probability, for each class."""

# Trees. `_kernels.trees` describes their records.

@final
class TreeTable:
    """Rows with their classes, which keeps its ranks from one call to the next."""

    def __new__(cls, matrix: Array, *, labels: Codes, classes: int) -> Self: ...
    def grow(self, specs: Sequence[TreeSpec], *, workers: Workers) -> list[tuple[Array, Floats, int]]:
        """For each tree, its nodes' records, their class fractions, and its depth."""

def drawn_rows(seeds: Sequence[int], *, bootstrap: Bootstrap, rows: int, workers: Workers) -> Array:
    """For each seed, a bit for each row that is set if the bootstrap draws it."""

def tree_leaves(trees: Sequence[Tree], *, matrix: Array, workers: Workers) -> Positions:
    """Each row's leaf in each tree."""

def tree_votes(
    trees: Sequence[Tree], *, matrix: Array, classes: int, abstains: Array | None, workers: Workers
) -> Floats:
    """Each row's sum of votes for each class."""
