"""The only importer of the native module: a small documented function for each kernel."""

from fastsmote._kernels.kmeans import k_means
from fastsmote._kernels.levels import break_ties, commonest, leading_votes, number_levels, rows_with_code
from fastsmote._kernels.metrics import EUCLIDEAN, Cosine, Euclidean, Manhattan, Metric, Mixed, ValueDifference
from fastsmote._kernels.neighbors import (
    KeptIndex,
    Neighbors,
    condense,
    contenders,
    interior,
    mean_distance,
    median_distances,
    merge_neighbors,
    nearest,
    picked_pairs,
)
from fastsmote._kernels.objects import read_objects
from fastsmote._kernels.simd import cap_simd
from fastsmote._kernels.statistics import (
    Extremes,
    Moments,
    all_finite,
    column_extremes,
    column_moments,
    column_sums,
    deviations,
    merge_extremes,
    moments_from,
)
from fastsmote._kernels.svm import SvmModel, svm_fit, svm_predict
from fastsmote._kernels.threadpool import __version__
from fastsmote._kernels.twister import continue_twister, skip_normals
from fastsmote._kernels.writing import (
    GaussianLaws,
    Moves,
    copy_rows,
    displace,
    draw_gaussians,
    gather,
    interpolate,
    interpolate_sparse,
    widen_rows,
)

__all__ = [
    "EUCLIDEAN",
    "Cosine",
    "Euclidean",
    "Extremes",
    "GaussianLaws",
    "KeptIndex",
    "Manhattan",
    "Metric",
    "Mixed",
    "Moments",
    "Moves",
    "Neighbors",
    "SvmModel",
    "ValueDifference",
    "__version__",
    "all_finite",
    "break_ties",
    "cap_simd",
    "column_extremes",
    "column_moments",
    "column_sums",
    "commonest",
    "condense",
    "contenders",
    "continue_twister",
    "copy_rows",
    "deviations",
    "displace",
    "draw_gaussians",
    "gather",
    "interior",
    "interpolate",
    "interpolate_sparse",
    "k_means",
    "leading_votes",
    "mean_distance",
    "median_distances",
    "merge_extremes",
    "merge_neighbors",
    "moments_from",
    "nearest",
    "number_levels",
    "picked_pairs",
    "read_objects",
    "rows_with_code",
    "skip_normals",
    "svm_fit",
    "svm_predict",
    "widen_rows",
]
