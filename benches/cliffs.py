"""Inputs that are awkward for our methods, beside imbalanced-learn."""

import argparse

import numpy as np
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from data_folder import print_row
from speed import ours, theirs
from timing import best_time, show_ratio, show_time
from workloads import numeric, text

SEARCHES = ["SMOTE", "NearMiss", "EditedNearestNeighbours"]


def labelled(X, rng, share=0.1):
    return X, (rng.random(X.shape[0]) < share).astype(int)


def one_hot_ids(rng):
    return labelled(OneHotEncoder().fit_transform(rng.integers(5_000, size=(20_000, 3))), rng)


def scattered(n_rows, n_columns, per_row, rng):
    """Rows of length 1, with their values in random columns."""
    places = np.repeat(np.arange(n_rows), per_row), rng.integers(n_columns, size=n_rows * per_row)
    values = rng.random((n_rows, per_row)) + 0.5
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    return labelled(sparse.csr_matrix((values.ravel(), places), (n_rows, n_columns)), rng)


def near_the_float_limit(rng):
    X, y = numeric(10_000, 1_000, 20, 20, rng)
    X[rng.random(X.shape) < 0.01] = np.inf
    return np.nan_to_num(X), y


#: What each input is, how it is made, and its samplers with their parameters.
CLIFFS = [
    ("one-hot ids, 20,000 x 15,000", one_hot_ids, SEARCHES, {}),
    ("nearly disjoint rows, 10,000 x 200,000", lambda rng: scattered(10_000, 200_000, 5, rng), SEARCHES, {}),
    ("hashed columns, 10,000 x 16,777,216", lambda rng: scattered(10_000, 2**24, 30, rng), SEARCHES, {}),
    ("TF-IDF, 3,000 x 5,000", lambda rng: text(3_000, 400, 5_000, 30, rng), SEARCHES, {}),
    ("300 x 100,000", lambda rng: labelled(rng.normal(size=(300, 100_000)), rng, 0.2), SEARCHES, {}),
    ("1% of values at the float limit, 10,000 x 20", near_the_float_limit, SEARCHES, {}),
    (
        "k = 500, 20,000 x 20",
        lambda rng: numeric(20_000, 2_000, 20, 20, rng),
        ["SMOTE"],
        {"k_neighbors": 500},
    ),
    (
        "k = 500, 100,000 x 8",
        lambda rng: numeric(100_000, 10_000, 8, 8, rng),
        ["SMOTE"],
        {"k_neighbors": 500},
    ),
    ("2,000 x 768", lambda rng: numeric(2_000, 100, 768, 48, rng), ["MGS"], {"k_neighbors": 50}),
    ("2,000 x 1,536", lambda rng: numeric(2_000, 100, 1_536, 48, rng), ["MGS"], {"k_neighbors": 50}),
    ("100,000 x 12", lambda rng: numeric(100_000, 10_000, 12, 8, rng), ["KMeansSMOTE"], {}),
    ("1,000,000 x 12", lambda rng: numeric(1_000_000, 100_000, 12, 8, rng), ["KMeansSMOTE"], {}),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="keep the inputs whose description has one of these words")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print_row("Input", "Sampler", "fastsmote", "imbalanced-learn", "Ratio")
    print_row("---", "---", "--:", "--:", "--:")
    for description, build, names, params in CLIFFS:
        if args.only and not any(word in description for word in args.only):
            continue
        X, y = build(np.random.default_rng(args.seed))
        for name in names:
            pair = ours(name, **params), theirs(name, X.shape[1], **params)
            fast, slow = (
                best_time(lambda s=sampler, X=X, y=y: s.fit_resample(X, y), 0.5) for sampler in pair
            )
            print_row(description, name, show_time(fast), show_time(slow), show_ratio(slow / fast))


if __name__ == "__main__":
    main()
