"""The groups that samplers count and search. The y that is written is a table like any other."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Real
from operator import length_hint
from typing import Any

import numpy as np

from fastsmote import _kernels
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Mask, Positions
from fastsmote._tables import Table, read_vector
from fastsmote._tables.levels import Levels, is_missing, number_levels

#: A scan for one class's rows takes about this fraction of the time of sorting all rows by class.
_SCANS_PER_SORT = 32
#: More classes than this, all of them numbers, are more likely amounts such as ages or prices.
_MOST_USUAL_CLASSES = 20

FOR_NUMBERS = "If y is a quantity, use fastsmote.regression."
_FOR_LABEL_SETS = "If a row can have several labels, use fastsmote.multilabel."
_FOR_LISTS = f"{_FOR_LABEL_SETS} scikit-learn's MultiLabelBinarizer turns lists of labels into its y."


class ClassCounts:
    """The classes, numbered in sorted order. Samplers use only those numbers, the codes."""

    def __init__(self, classes: Array, counts: Positions, examples: Positions) -> None:
        self.classes = classes
        self.counts = counts
        #: The first row of each class.
        self.examples = examples
        self.n_rows = sum(counts.tolist())

    def __len__(self) -> int:
        return self.n_rows

    @cached_property
    def _minority(self) -> int:
        return int(np.lexsort((self.examples, self.counts))[0])

    def minority(self) -> int:
        """The smallest class. Among equals it is the first to appear, as in imbalanced-learn's rules."""
        return self._minority

    def name(self, code: int) -> str:
        return f"class {self.classes[code : code + 1].tolist()[0]!r}"

    def marking(self, codes: Iterable[int]) -> Mask:
        """For each class, whether it is one of `codes`."""
        marks = np.zeros(len(self.counts), bool)
        marks[list(codes)] = True
        return marks

    def looks_numeric(self) -> bool:
        return len(self.classes) > _MOST_USUAL_CLASSES and self.classes.dtype.kind in "iuf"

    def plain_classes(self) -> Array:
        """The classes as numbers or text. Others, such as dates, become their codes."""
        classes = self.classes
        if classes.dtype.kind in "biufU" or (classes.dtype == object and isinstance(classes[0], str)):
            return classes
        return np.array(classes.tolist()) if isinstance(classes[0], Real | str) else np.arange(len(classes))


class Target(ClassCounts):
    """The classes, and the class of every row."""

    def __init__(self, levels: Levels, workers: Workers) -> None:
        super().__init__(levels.values, levels.counts, levels.examples)
        self.codes = levels.codes
        self._workers = workers
        self._rows: dict[int, Positions] = {}

    @classmethod
    def of(cls, y: Table) -> "Target":
        """The classes of a column of labels, or of a one-hot table."""
        try:
            levels = y.levels(0) if y.n_columns == 1 else _one_hot_levels(y)
        except TypeError as error:
            raise ValueError(
                f"Unknown label type in y: {error}. Convert the labels to one type. {_FOR_LISTS}"
            ) from error
        _require_classes(levels)
        return cls(levels, y.workers)

    @classmethod
    def read(cls, y: Any, workers: Workers) -> "Target":
        return cls.of(read_y(y, workers))

    def rows_of(self, code: int) -> Positions:
        """The class's rows, ascending."""
        if code not in self._rows:
            if len(self._rows) < _SCANS_PER_SORT:
                count = self.counts[code]
                self._rows[code] = _kernels.rows_with_code(
                    self.codes, code=code, count=count, workers=self._workers
                )
            else:
                by_class = self.codes.argsort(kind="stable").astype(np.int64, copy=False)
                self._rows = dict(enumerate(np.split(by_class, self.counts.cumsum()[:-1])))
        return self._rows[code]

    def labels(self) -> Array:
        """The labels as scikit-learn's estimators take them."""
        return self.plain_classes().take(self.codes)

    def original_labels(self) -> Array:
        return self.classes.take(self.codes)


def read_y(y: Any, workers: Workers) -> Table:
    if y is None:
        raise ValueError("A sampler requires y to be passed, but the target y is None.")
    if isinstance(y, list) and y and isinstance(y[0], list | tuple) and len(set(map(length_hint, y))) > 1:
        raise ValueError(f"The rows of y differ in length. {_FOR_LISTS}")
    table = read_vector(y, workers)
    if table.n_columns == 1 and table.names is None:
        # A column of labels comes back flat, as in imbalanced-learn.
        table.is_vector = True
    return table


def require_equal_lengths(n_rows: int, n_labels: int) -> None:
    if n_rows != n_labels:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {n_rows} rows and y has "
            f"{n_labels} labels. Pass one label for each row."
        )


def _require_classes(levels: Levels) -> None:
    classes = levels.values
    if classes.dtype.kind in "iubUS" or not len(classes):
        return
    if is_missing(classes[-1]):
        raise ValueError(
            f"Input y contains NaN or another missing label, at row {levels.examples[-1]}. Drop those rows."
        )
    if classes.dtype.kind in "fc" or isinstance(classes[0], Real):
        for label in classes.tolist():
            if isinstance(label, complex):
                raise ValueError(f"Complex data not supported, but y has the label {label}.")
            if label % 1 != 0:
                raise ValueError(
                    f"Unknown label type: continuous. y has the value {label}, but a sampler needs classes. "
                    f"{FOR_NUMBERS}"
                )


def _one_hot_levels(table: Table) -> Levels:
    try:
        hot = np.hstack(table.blocks())
        # scikit-learn can also write "no" as -1.
        hot = hot > 0 if (abs(hot) == 1).all() else hot
    except ValueError:
        hot = None
    if hot is None or not ((hot == 0) | (hot == 1)).all() or (hot.sum(axis=1) > 1).any():
        raise ValueError(
            f"y has {table.n_columns} columns, but is not one-hot. "
            f"Multilabel and multioutput targets are not supported by this sampler. {_FOR_LABEL_SETS}"
        )
    if not (has_label := hot.any(axis=1)).all():
        raise ValueError(
            f"The one-hot y marks no class in row {has_label.argmin()}. Give that class a column. "
            f"{_FOR_LABEL_SETS}"
        )
    labels = hot.argmax(axis=1)
    return number_levels(labels, labels.take, table.workers)
