"""Find the handwritten eights in scikit-learn's digits, with and without resampling."""

import timeit

import imblearn.over_sampling
import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, precision_score, recall_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from fastsmote import MGS, SMOTE

X, digits = load_digits(return_X_y=True)
y = (digits == 8).astype(int)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)
scaler = StandardScaler().fit(X_train)
X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)

print(f"A random forest on {len(y_train):,} training rows, scored on {len(y_test):,} held-out rows\n")
print(f"{'':14}{'others':>8}{'eights':>8}{'recall':>8}{'precision':>11}{'avg. precision':>16}")
samplers = {"as it is": None, "SMOTE": SMOTE(random_state=0), "MGS": MGS(k_neighbors=10, random_state=0)}
for name, sampler in samplers.items():
    X_res, y_res = sampler.fit_resample(X_train, y_train) if sampler else (X_train, y_train)
    forest = RandomForestClassifier(random_state=0).fit(X_res, y_res)
    predicted, scores = forest.predict(X_test), forest.predict_proba(X_test)[:, 1]
    others, eights = np.bincount(y_res)
    print(
        f"{name:14}{others:8}{eights:8}{recall_score(y_test, predicted):8.2f}"
        f"{precision_score(y_test, predicted):11.2f}{average_precision_score(y_test, scores):16.3f}"
    )


def best_time(sampler):
    return min(timeit.repeat(lambda: sampler.fit_resample(X_train, y_train), number=1, repeat=50))


ours, theirs = samplers["SMOTE"], imblearn.over_sampling.SMOTE(random_state=0)
is_same = np.array_equal(ours.fit_resample(X_train, y_train)[0], theirs.fit_resample(X_train, y_train)[0])
fast, slow = best_time(ours), best_time(theirs)
print(f"\nSMOTE takes {fast * 1e3:.2f} ms here and {slow * 1e3:.2f} ms in imblearn ({slow / fast:.1f}x).")
print(f"The same rows, bit for bit: {is_same}")
