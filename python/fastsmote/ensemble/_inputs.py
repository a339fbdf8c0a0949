"""X and y from any container, read once for all members."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from fastsmote import _kernels
from fastsmote._common import parameters
from fastsmote._common.threads import Workers, workers
from fastsmote._common.types import Array, Codes, Floats, Matrix, Positions
from fastsmote._models.weights import read_weights
from fastsmote._tables import Kind, Table, both_in_memory, in_memory, read_table
from fastsmote._tables.base import UnusableColumn
from fastsmote._tables.sparse import SparseTable
from fastsmote._tables.target import Target, read_y, require_equal_lengths
from fastsmote._trees import TrainingTable, as_tree_matrix
from fastsmote._trees.checks import earlier_members, warn_of_column_y


class Inputs:
    """A table in the forms that members take. Each form is made when it is first needed."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.workers = table.workers
        self._is_finite: bool | None = None

    @cached_property
    def matrix(self) -> Matrix:
        """What scikit-learn's ensembles give their members: a CSR matrix, or an array of the values."""
        table = self.table
        if isinstance(table, SparseTable):
            return table.csr
        if self._is_numeric():
            blocks = table.blocks()
            return blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        if table.names is None and isinstance(array := table.deliver(), np.ndarray):
            return array
        values = np.empty((table.n_rows, table.n_columns), object)
        for column in range(table.n_columns):
            values[:, column] = table.values(column, range(table.n_rows))
        return values

    @cached_property
    def floats(self) -> Array:
        """What native trees take."""
        return self._as_floats(self._numbers.blocks())

    def floats_at(self, rows: Positions) -> Array:
        if "floats" in vars(self):
            return self.floats[rows]
        # An error must not depend on which rows were drawn.
        self._has_blanks()
        return self._as_floats(self._numbers.blocks_at(rows))

    def refuse_blanks(self) -> None:
        if self._has_blanks():
            self._numbers.require_numbers()

    @cached_property
    def _numbers(self) -> Table:
        """The table, with numbers that are held as text read as scikit-learn's trees read them."""
        if self.table.is_sparse or self._is_numeric():
            return self.table
        try:
            self.table.blocks()
        except UnusableColumn as error:
            if Kind.DATE in self.table.column_kinds():
                raise
            try:
                return read_table(self.matrix.astype(np.float64), self.workers)
            except (TypeError, ValueError) as cause:
                raise UnusableColumn(f"{error} Encode or drop the column ({cause}).") from None
        return self.table

    def _is_numeric(self) -> bool:
        return set(self.table.column_kinds()) <= {Kind.NUMBER, Kind.BOOL}

    def _has_blanks(self) -> bool:
        """Raises an error that names the column, for infinity and for what is no number."""
        if self._is_finite is None:
            self._is_finite = not self._numbers.find_blanks()
        return not self._is_finite

    def _as_floats(self, blocks: list[Array]) -> Array:
        with np.errstate(over="ignore"):
            if len(blocks) == 1:
                matrix = as_tree_matrix(blocks[0])
            else:
                matrix = np.empty((len(blocks[0]), self.table.n_columns), np.float32, order="F")
                np.concatenate(blocks, axis=1, out=matrix, casting="unsafe")
        is_finite = _kernels.all_finite([matrix], workers=self.workers)
        if not is_finite and np.isinf(matrix).any():
            self._has_blanks()
            column = self.table.describe(int(np.isinf(matrix).any(axis=0).argmax()))
            raise ValueError(f"Input X contains a value too large for float32 in {column}. Rescale it.")
        if self._is_finite is None:
            self._is_finite = is_finite
        return matrix


def take(matrix: Matrix, rows: Positions | None, columns: Positions | None) -> Matrix:
    """Some rows and columns, where None is all."""
    chosen = matrix if rows is None else matrix[rows]
    return chosen if columns is None else chosen[:, columns]


class TrainingSet:
    """Rows with their classes. Members know class `code` as `labels[code]`."""

    def __init__(self, inputs: Inputs, codes: Codes, labels: Array) -> None:
        self.inputs = inputs
        self.codes = codes
        self.labels = labels

    @cached_property
    def tree_table(self) -> TrainingTable:
        return TrainingTable(self.inputs.floats, self.codes, len(self.labels))


class Sample(NamedTuple):
    """What one member learns from."""

    #: One for each of the learner's `seed_names`.
    seeds: Sequence[int]
    rows: Positions
    #: One for each of `rows`.
    weights: Floats | None = None
    #: None is all.
    columns: Positions | None = None


class FitArguments(NamedTuple):
    inputs: Inputs
    y: Table
    target: Target
    #: What becomes `classes_`.
    classes: Array
    weights: Floats | None


def read_for_fit(ensemble: Any, X: Any, y: Any, sample_weight: Any) -> FitArguments:
    """Check the ensemble's parameters and the arguments of its `fit`, and note the columns on it."""
    parameters.validate(ensemble)
    if y is None:
        raise ValueError(f"{type(ensemble).__name__} requires y to be passed, but the target y is None.")
    team = workers(ensemble.n_jobs)
    continues = bool(earlier_members(ensemble))
    X, y = both_in_memory(X, y)
    inputs = _read_x(ensemble, X, team, reset=not continues)
    labels = read_y(y, team)
    target = Target.of(labels)
    if labels.n_columns == 1 and len(getattr(y, "shape", ())) == 2:
        warn_of_column_y()
    classes = target.classes
    if classes.dtype == object and len(classes) and isinstance(classes[0], Real):
        classes = target.plain_classes()

    require_equal_lengths(inputs.table.n_rows, target.n_rows)
    if continues and not np.array_equal(classes, ensemble.classes_):
        raise ValueError(
            f"warm_start needs the classes of the earlier fit, {ensemble.classes_.tolist()}, "
            f"but y has {classes.tolist()}."
        )
    weights = None if sample_weight is None else read_weights(sample_weight, target.n_rows)
    return FitArguments(inputs, labels, target, classes, weights)


def read_for_prediction(ensemble: Any, X: Any) -> Inputs:
    # scikit-learn's check takes longer than predicting a few rows.
    if "estimators_" not in vars(ensemble):
        check_is_fitted(ensemble, "estimators_")
    return _read_x(ensemble, X, workers(ensemble.n_jobs), reset=False)


def _read_x(ensemble: Any, X: Any, team: Workers, reset: bool) -> Inputs:
    X = in_memory(X)
    if isinstance(X, np.ndarray) and X.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but X holds {X.dtype}.")
    table = read_table(X, team)
    is_as_fitted = table.names is None and not hasattr(ensemble, "feature_names_in_")
    if reset or not is_as_fitted or table.n_columns != ensemble.n_features_in_:
        described = np.empty((0, table.n_columns)) if table.names is None else X
        validate_data(ensemble, described, reset=reset, skip_check_array=True)
    return Inputs(table)
