"""The pictures of the README and of docs/choosing.md."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

import fastsmote as fs

IMAGES = Path(__file__).parents[1] / "docs" / "images"
GREY, BLUE, ORANGE = "#6b6b6b", "#0072b2", "#e69f00"


def gallery(samplers, name):
    X, y = make_moons((420, 36), noise=0.22, random_state=4)
    figure, axes = plt.subplots(2, 4, figsize=(11, 5), sharex=True, sharey=True, layout="constrained")
    for ax, (title, sampler) in zip(axes.flat, samplers.items(), strict=True):
        plan = sampler.set_params(**{key: 0 for key in sampler.get_params() if key == "random_state"}).plan(
            X, y
        )
        is_kept = np.isin(np.arange(len(y)), plan.source[~plan.is_synthetic])
        ax.scatter(*X[is_kept & (y == 0)].T, s=9, c=GREY, lw=0, label="larger class")
        ax.scatter(*X[~is_kept].T, s=11, c="#f4a6c0", marker="x", lw=0.8, zorder=0, label="removed")
        ax.scatter(*plan.resample()[0][plan.is_synthetic].T, s=7, c=ORANGE, lw=0, label="new")
        ax.scatter(*X[is_kept & (y == 1)].T, s=14, c=BLUE, lw=0, label="smaller class")
        ax.set(title=title, xticks=[], yticks=[])
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        frameon=False,
        markerscale=2,
    )
    figure.savefig(IMAGES / name, dpi=80)


def speed_chart(rows):
    rows = sorted(rows, key=lambda row: row["theirs"] / row["ours"])
    ratios = [row["theirs"] / row["ours"] for row in rows]
    figure, ax = plt.subplots(figsize=(8, 6.4), layout="constrained")
    bars = ax.barh([f"{row['sampler']}, {row['data']}" for row in rows], ratios, color=BLUE, log=True)
    ax.bar_label(bars, [f"{ratio:,.0f}x" for ratio in ratios], padding=3, fontsize=8)
    ax.set(
        xlim=(1, 3 * max(ratios)),
        ymargin=0.01,
        xlabel="times faster than imbalanced-learn (MGS: than mgs-grf), 2 cores",
    )
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.tick_params(axis="y", labelsize=8, length=0)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(IMAGES / "speed.png", dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", type=Path, help="also draw the speed chart, from `speed.py --json`")
    args = parser.parse_args()
    if args.speed:
        speed_chart(json.loads(args.speed.read_text()))
    over = {
        "SMOTE": fs.SMOTE(),
        "MGS": fs.MGS(),
        "RandomOverSampler (ROSE)": fs.RandomOverSampler(shrinkage=0.5),
        "ADASYN": fs.ADASYN(),
        "BorderlineSMOTE": fs.BorderlineSMOTE(),
        "SVMSMOTE": fs.SVMSMOTE(),
        "KMeansSMOTE": fs.KMeansSMOTE(cluster_balance_threshold=0.2),
        "SMOTEENN": fs.SMOTEENN(),
    }
    gallery(over, "over-samplers.png")
    under = [
        fs.RandomUnderSampler,
        fs.NearMiss,
        fs.TomekLinks,
        fs.EditedNearestNeighbours,
        fs.NeighbourhoodCleaningRule,
    ]
    under += [fs.CondensedNearestNeighbour, fs.OneSidedSelection, fs.ClusterCentroids]
    gallery({cls.__name__: cls() for cls in under}, "under-samplers.png")
