"""The fastest set-ups without fastsmote: imbalanced-learn with another package's search plugged in."""

import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
from sklearn.base import BaseEstimator


class _Plugged(BaseEstimator):
    def __init__(self, n_neighbors=5, n_jobs=None):
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs

    def kneighbors(self, X, n_neighbors=None, return_distance=True):
        distances, rows = self._query(X, n_neighbors or self.n_neighbors)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(self):
        """imbalanced-learn only checks that this exists."""


class Faiss(_Plugged):
    def fit(self, X, y=None):
        import faiss

        self.index_ = faiss.IndexFlatL2(X.shape[1])
        self.index_.add(np.ascontiguousarray(X, np.float32))
        return self

    def _query(self, X, k):
        squares, rows = self.index_.search(np.ascontiguousarray(X, np.float32), k)
        return np.sqrt(squares), rows


class Pykdtree(_Plugged):
    def fit(self, X, y=None):
        from pykdtree.kdtree import KDTree

        self.tree_ = KDTree(np.ascontiguousarray(X))
        return self

    def _query(self, X, k):
        distances, rows = self.tree_.query(np.ascontiguousarray(X), k)
        return distances.reshape(-1, k), rows.reshape(-1, k).astype(np.intp)


def _intelex():
    from sklearnex import neighbors, svm

    names = {name: getattr(neighbors, name) for name in ("NearestNeighbors", "KNeighborsClassifier")}
    return {**names, "SVC": svm.SVC}


def candidates(X):
    """The peers that have a chance on `X`, each as the scikit-learn classes that it replaces."""
    found = {"intelex": _intelex()}
    if isinstance(X, np.ndarray):
        # A tree takes minutes on wide rows, and a flat index on many narrow ones.
        if X.shape[1] > 8:
            found["faiss"] = {"NearestNeighbors": Faiss}
        if X.shape[1] <= 20:
            found["pykdtree"] = {"NearestNeighbors": Pykdtree}
    return found


@contextmanager
def plugged_in(classes):
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            for replaced in classes.keys() & vars(module).keys() if name.startswith("imblearn.") else ():
                stack.enter_context(mock.patch.object(module, replaced, classes[replaced]))
        yield
