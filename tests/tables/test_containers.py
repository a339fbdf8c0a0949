"""What is particular to one container: sparse entries, rare number types, shapes, streams and lazy frames."""

import tracemalloc
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse

from fastsmote.neighbors import NearestNeighbors
from support import CASES, assert_same_result, blobs, is_before, make

pytestmark = pytest.mark.filterwarnings("ignore")
X, Y = blobs((90, 30))


def stored(matrix):
    return sparse.csr_array(
        (np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr), matrix.shape
    ).toarray()


@pytest.mark.parametrize("case", ["ROS", "RUS", "SMOTE", "SMOTENC", "MGS", "SMOTEENN"])
@pytest.mark.parametrize("dtype", [float, int])
def test_a_row_stores_a_zero_where_its_source_does(case, dtype):
    matrix = sparse.csr_array((X * 2).astype(dtype))
    matrix.data[::3] = 0
    plan = make(case).plan(matrix, Y)
    result = plan.resample()[0]
    values, is_stored_zero = result.toarray(), stored(matrix) & (matrix.toarray() == 0)
    np.testing.assert_array_equal(values, make(case).fit_resample(matrix.toarray(), Y)[0])
    np.testing.assert_array_equal(stored(result), (values != 0) | is_stored_zero[plan.source])
    assert result.has_canonical_format
    assert sum(batch.nnz for batch, _ in plan.batches(32, shuffle=True)) == result.nnz


@pytest.mark.parametrize("case", ["SMOTE", "SMOTENC", "MGS", "ROSE", "RUS", "ENN", "SVMSMOTE"])
def test_sparse_arrays_never_become_matrices(case, monkeypatch):
    if case in ("SMOTENC", "MGS", "ROSE") and is_before("scipy", 1, 12):
        pytest.skip("SciPy itself stacks arrays as matrices.")
    array = sparse.csr_array(X)
    array.indices, array.indptr = array.indices.astype(np.int64), array.indptr.astype(np.int64)
    frame = pd.DataFrame(X, dtype=pd.SparseDtype(float, 0))
    monkeypatch.setattr(sparse.csr_matrix, "__init__", lambda *_, **__: pytest.fail("A matrix was built."))
    result = make(case).fit_resample(array, Y)[0]
    assert (type(result), result.indices.dtype) == (sparse.csr_array, np.int32)
    np.testing.assert_array_equal(make(case).fit_resample(frame, Y)[0], result.toarray())


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="needs scikit-learn 1.9")
def test_the_neighbour_graph_follows_sparse_interface():
    for setting, expected in (("sparray", sparse.csr_array), ("spmatrix", sparse.csr_matrix)):
        with sklearn.config_context(sparse_interface=setting):
            assert type(NearestNeighbors().fit(X).kneighbors_graph()) is expected


@pytest.mark.parametrize("case", ["SMOTE", "SMOTEN", "ROS"])
@pytest.mark.parametrize("dtype", [float, int])
def test_a_sparse_frame_filled_with_na(case, dtype):
    values = (X[:, :1] * 9).astype(dtype)
    frame = pd.DataFrame({"a": pd.arrays.SparseArray(values[:, 0], fill_value=pd.NA)})
    result = make(case).fit_resample(frame, Y)[0]
    assert repr(result.dtypes) == repr(frame.dtypes)
    assert result["a"].tolist() == make(case).fit_resample(values, Y)[0][:, 0].tolist()


@pytest.mark.parametrize("dtype", ["f2", ">f4", ">i4"])
@pytest.mark.parametrize("case", ["SMOTE", "MGS", "RUS"])
def test_a_memory_map_of_a_rare_type_is_not_converted_whole(case, dtype, tmp_path, monkeypatch):
    monkeypatch.setattr("fastsmote._common.memory.CELLS_PER_SLICE", 1 << 14)
    data, labels = blobs((20_000, 100), 100)
    np.save(tmp_path / "X.npy", (data * 50).astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    batch = make(case).plan(mapped, labels)[-100:][0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2
    native = make(case).plan(mapped.astype("i4" if "i" in dtype else "f4"), labels)
    np.testing.assert_array_equal(batch, native[-100:][0].astype(dtype), strict=True)


def test_objects_that_are_all_numbers_come_back_as_floats_of_their_own_kind():
    frame = pd.DataFrame({"x": X[:, 0], "count": (X[:, 1] * 9).astype(int), "flag": X[:, 2] > 0})
    expected = make("SMOTE").fit_resample(frame, Y)[0].to_numpy(float)
    np.testing.assert_array_equal(make("SMOTE").fit_resample(frame.to_numpy(), Y)[0], expected, strict=True)


@pytest.mark.parametrize("case", CASES)
def test_further_axes_are_flattened_and_come_back(case):
    windows = np.asfortranarray(X.reshape(-1, 2, 1, 2))
    X_res, y_res = make(case).fit_resample(X, Y)
    assert_same_result(make(case).fit_resample(windows, Y), (X_res.reshape(-1, 2, 1, 2), y_res))


@pytest.mark.parametrize("dtype", ["f4", "f2", "O"])
def test_a_plan_keeps_further_axes(dtype):
    windows = X.reshape(-1, 2, 2).astype(dtype)
    plan = make("SMOTE").plan(windows, Y)
    np.testing.assert_array_equal(plan.take(windows), windows[plan.source])
    assert plan[-1][0].shape == (2, 2)
    assert {batch.shape[1:] for batch, _ in plan.batches(50, shuffle=True)} == {(2, 2)}
    windows[3, 1, 0] = np.inf
    with pytest.raises(ValueError, match=r"infinity in X\[:, 1, 0\], at row 3"):
        make("SMOTE").plan(windows, Y)


def test_the_error_for_one_dimension_shows_no_values():
    with pytest.raises(
        ValueError, match=r"^Expected 2D array, got 1D array instead: X has 120 values and no c"
    ):
        make("SMOTE").fit_resample(X[:, 0], Y)


class Stream:
    """What DuckDB's relations and other libraries' frames offer."""

    def __init__(self, data):
        self.data = data

    def __arrow_c_stream__(self, requested_schema=None):
        return self.data.__arrow_c_stream__(requested_schema)


def test_any_arrow_stream_is_read():
    table, labels = pa.table({"a": X[:, 0], "b": X[:, 1]}), pa.chunked_array([Y])
    assert make("SMOTE").fit_resample(Stream(table), Stream(labels)) == make("SMOTE").fit_resample(
        table, labels
    )


def test_dask_frames_come_back_as_pandas_with_their_labels_in_place():
    frame = pd.DataFrame({"key": np.arange(120) % 5, "echo": Y, "y": Y})
    lazy = dd.from_pandas(frame, 8).shuffle("key")
    X_res, y_res = make("SMOTE").fit_resample(lazy[["key", "echo"]], lazy["y"])
    assert (type(X_res), type(y_res), y_res.name) == (pd.DataFrame, pd.Series, "y")
    assert X_res["echo"].tolist() == y_res.tolist()


@pytest.mark.parametrize("case", ["SMOTE", "RUS"])
@pytest.mark.parametrize("types", [{}, {"x1": int}, {"x1": "Int64", "x2": "float16"}])
def test_a_pandas_result_is_an_ordinary_frame_of_its_own(case, types):
    frame = pd.DataFrame((X * 9).round()).add_prefix("x").astype(types)
    before = frame.copy()
    result, labels = make(case).fit_resample(frame, pd.Series(Y, name="y"))
    pd.testing.assert_frame_equal(result, pd.concat([column for _, column in result.items()], axis=1))
    result.iloc[0] = 77
    labels.iloc[0] = 77
    result.columns.name = "renamed"
    assert (result.iloc[0] == 77).all()
    assert 77 not in Y
    pd.testing.assert_frame_equal(frame, before)
    assert frame.columns.name is None


def test_a_wide_pandas_result_is_not_fragmented():
    frame = pd.DataFrame(np.tile(X * 9, 60)).astype(dict.fromkeys(range(0, 240, 2), int))
    result = make("SMOTE").fit_resample(frame, Y)[0]
    with warnings.catch_warnings(action="error"):
        result["added"] = 1
    assert result.dtypes.tolist()[:-1] == frame.dtypes.tolist()


@pytest.mark.parametrize("case", ["SMOTE", "ROSE", "MGS", "ENN"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u1"])
def test_a_polars_frame_gives_the_same_rows_as_one_block_and_by_column(case, dtype, monkeypatch):
    frame, labels = pl.DataFrame(abs(X * 20).astype(dtype)), pl.Series("y", Y)
    as_block = make(case).fit_resample(frame, labels)
    monkeypatch.setattr("fastsmote._tables.polars.UniformPolarsTable.suits", lambda *_: False)
    by_column = make(case).fit_resample(frame, labels)
    assert as_block[0].schema == by_column[0].schema == frame.schema
    assert as_block[0].equals(by_column[0])
    assert as_block[1].equals(by_column[1], check_names=True)
