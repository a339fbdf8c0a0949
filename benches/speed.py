"""The speed table: a whole `fit_resample` call beside imbalanced-learn's, with its target and peak memory."""

import argparse
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import imblearn
import numpy as np

import fastsmote
from fastsmote import _kernels
from timing import best_time, peak_memory, show_ratio, show_time
from workloads import DATA

#: Sampler, workload, and the least ratio that we aim for.
ROWS = [
    ("SMOTE", "tiny", 10),
    ("SMOTE", "fraud", 8),
    ("SMOTE", "fraud-frame", 20),
    ("SMOTE", "tall-4d", 18),
    ("SMOTE", "tall-8d", 55),
    ("SMOTE", "table-32d", 35),
    ("SMOTE", "noise-32d", 10),
    ("SMOTE", "embedding", 18),
    ("SMOTE", "text", 12),
    ("MGS", "fraud", 22),
    ("MGS", "table-12d", 40),
    ("BorderlineSMOTE", "fraud", 8),
    ("BorderlineSMOTE", "table-12d", 35),
    ("ADASYN", "table-12d", 40),
    ("SVMSMOTE", "medium", 10),
    ("KMeansSMOTE", "table-12d", 8),
    ("SMOTENC", "mixed", 150),
    ("SMOTEN", "nominal", 350),
    ("RandomOverSampler", "fraud", 6),
    ("RandomUnderSampler", "tall-8d", 10),
    ("NearMiss", "fraud", 10),
    ("TomekLinks", "fraud-60k", 300),
    ("EditedNearestNeighbours", "fraud-60k", 70),
    ("EditedNearestNeighbours", "table-12d", 100),
    ("AllKNN", "medium", 50),
    ("NeighbourhoodCleaningRule", "medium", 45),
    ("OneSidedSelection", "medium", 45),
    ("CondensedNearestNeighbour", "small", 7000),
    ("SMOTEENN", "fraud-60k", 50),
    ("SMOTETomek", "table-12d", 130),
    ("ClusterCentroids", "medium", 6),
]
PARAMETERS = {"KMeansSMOTE": {"cluster_balance_threshold": 0.05}, "SMOTENC": {"categorical_features": "auto"}}
#: What holds NumPy, OpenBLAS and MKL to AVX2, as `cap_simd` holds our kernels.
AVX2_ENVIRONMENT = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
#: No other package has a part that these could use.
WITHOUT_PEERS = {"MGS", "SMOTEN", "RandomOverSampler", "RandomUnderSampler"}


def ours(name, **params):
    sampler = getattr(fastsmote, name)(**PARAMETERS.get(name, {}) | params)
    return sampler.set_params(random_state=0) if "random_state" in sampler.get_params() else sampler


def theirs(name, n_columns, **params):
    """The same sampler from imbalanced-learn, on all cores, or MGS from its authors' package."""
    if name == "MGS":
        from mgs_grf import MGSGRFOverSampler

        return MGSGRFOverSampler(K=params.get("k_neighbors", n_columns + 1), random_state=0)
    modules = (imblearn.over_sampling, imblearn.under_sampling, imblearn.combine)
    cls = next(getattr(module, name) for module in modules if hasattr(module, name))
    sampler = cls(**PARAMETERS.get(name, {}) | params)
    return sampler.set_params(
        **{k: v for k, v in {"random_state": 0, "n_jobs": -1}.items() if k in sampler.get_params()}
    )


def size(data):
    if hasattr(data, "memory_usage"):
        return int(np.sum(data.memory_usage()))
    return data.nbytes if isinstance(data, np.ndarray) else data.data.nbytes + data.indices.nbytes


def time_first_call(name, workload, seed, simd):
    _kernels.cap_simd(simd)
    X, y = DATA[workload](seed)
    return best_time(lambda: ours(name).fit_resample(X, y), most_runs=1)


def in_new_process(function, *arguments):
    """So that no measurement inherits another's free memory or threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(name, workload, seed, with_peers, simd):
    _kernels.cap_simd(simd)
    X, y = DATA[workload](seed)
    sampler, rival = ours(name), theirs(name, X.shape[1])
    row = {"peak": peak_memory(lambda: sampler.fit_resample(X, y))}
    row["result"] = sum(map(size, sampler.fit_resample(X, y)))
    row["ours"] = best_time(lambda: sampler.fit_resample(X, y))
    row["theirs"] = best_time(lambda: rival.fit_resample(X, y), budget=2.0)
    if with_peers and name not in WITHOUT_PEERS:
        import peers

        times = {}
        for peer, classes in peers.candidates(X).items():
            with peers.plugged_in(classes):
                times[peer] = best_time(lambda: rival.fit_resample(X, y), budget=2.0)
        row["peer"], row["peer_time"] = min(times.items(), key=lambda item: item[1])
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="a sampler, a workload, or both")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peers", action="store_true", help="also plug other packages into imbalanced-learn")
    parser.add_argument("--simd", choices=["sse2", "avx2", "best"], default="best", help="cap the vectors")
    parser.add_argument("--json", type=Path, help="save the rows here, for pictures.py")
    args = parser.parse_args()
    chosen = [row for row in ROWS if set(args.only) <= set(row[:2])]
    if args.simd == "avx2":
        os.environ.update(AVX2_ENVIRONMENT)
    if not chosen:
        parser.error(f"no row matches {args.only}")

    print(
        "| Sampler | Data | fastsmote | imbalanced-learn | Ratio | Target | Best peer | Ratio | First call | "
        "Peak / result |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    rows = []
    for name, workload, target in chosen:
        row = in_new_process(measure, name, workload, args.seed, args.peers, args.simd)
        row["first"] = in_new_process(time_first_call, name, workload, args.seed, args.simd)
        ratio = row["theirs"] / row["ours"]
        cells = [name, workload, show_time(row["ours"]), show_time(row["theirs"]), show_ratio(ratio)]
        cells.append(f"{target}x" if ratio >= target else f"**{target}x, missed**")
        has_peer = "peer" in row
        cells.append(f"{show_time(row['peer_time'])} {row['peer']}" if has_peer else "")
        cells.append(show_ratio(row["peer_time"] / row["ours"]) if has_peer else "")
        cells.append(show_time(row["first"]))
        cells.append(f"{row['peak'] / 1e6:.0f} / {row['result'] / 1e6:.0f} MB")
        print(f"| {' | '.join(cells)} |", flush=True)
        rows.append({"sampler": name, "data": workload, **row})
    if args.json:
        args.json.write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
