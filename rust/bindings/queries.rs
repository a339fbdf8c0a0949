//! Bindings of `queries`. A list of rows that is `None` means all of them.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::call::Workers;
use super::metric::Metric;
use super::points::{Matrix, Vector, items, row_list};
use crate::distance;
use crate::distance::points::{Points, Subset};
use crate::neighbors::{Direction, Index, Queries, Settings, Workload, cost};
use crate::queries::{self, KnnSearch, KnnTable};
use crate::runtime::error::{Result, require};
use crate::synthesis::cell::ByteBool;

/// A kept index expects enough queries to be worth sorting its rows for.
const MANY_QUERIES: usize = 2000;
/// So few queries are one block, which one thread searches.
const FEW_QUERIES: usize = 32;

type Rows<'py> = PyReadonlyArray1<'py, i64>;
/// Rows and distances, flat.
type Tables<'py> = (Vector<'py, u32>, Vector<'py, f64>);

/// The matrix of the queries: `others`, which must be like `points`, or else `points` itself.
fn query_points<'a>(metric: &Metric, points: Points<'a>, others: Option<&'a Matrix>) -> Result<Points<'a>> {
    let others = others.map_or(Ok(points), |others| metric.points(others))?;
    require(others.is_like(&points), "The queries and the references differ in width or storage.")?;
    Ok(others)
}

fn into_tables(py: Python, mut table: KnnTable, expanded_by: Option<distance::Metric>) -> Tables {
    if let Some(metric) = expanded_by {
        metric.expand(&mut table.distances);
    }
    (table.rows.into_pyarray(py), table.distances.into_pyarray(py))
}

#[pyfunction]
#[pyo3(signature = (
    points, *, references, others, queries, k, metric, farthest, with_distances, reduced, workers
))]
fn nearest<'py>(
    py: Python<'py>,
    points: Matrix,
    references: Option<Rows>,
    others: Option<Matrix>,
    queries: Option<Rows>,
    k: usize,
    metric: &Metric,
    farthest: bool,
    with_distances: bool,
    reduced: bool,
    workers: Workers,
) -> PyResult<Tables<'py>> {
    let are_members = others.is_none();
    let points = metric.points(&points)?;
    let others = query_points(metric, points, others.as_ref())?;
    let references = row_list(references.as_ref(), points.rows())?;
    let queries = row_list(queries.as_ref(), others.rows())?;
    let direction = if farthest { Direction::Farthest } else { Direction::Nearest };
    let search = KnnSearch {
        references: Subset { points, rows: &references },
        queries: Queries { subset: Subset { points: others, rows: &queries }, are_members },
        k,
        settings: Settings { direction, ..Settings::nearest(metric.0) },
    };
    let table = workers
        .run(py, cost(search.references, queries.len(), k), |team| search.table(team, with_distances))?;
    Ok(into_tables(py, table, (!reduced).then_some(metric.0)))
}

#[pyfunction]
#[pyo3(signature = (points, *, references, others, queries, k, count, metric, workers))]
fn contenders<'py>(
    py: Python<'py>,
    points: Matrix,
    references: Option<Rows>,
    others: Matrix,
    queries: Rows,
    k: usize,
    count: usize,
    metric: &Metric,
    workers: Workers,
) -> PyResult<Vector<'py, u32>> {
    let points = metric.points(&points)?;
    let others = query_points(metric, points, Some(&others))?;
    let queries = Subset { points: others, rows: &row_list(Some(&queries), others.rows())? };
    require((1..=queries.rows.len()).contains(&count), "Expected a count from 1 to that of the queries.")?;
    let search = KnnSearch {
        references: Subset { points, rows: &row_list(references.as_ref(), points.rows())? },
        queries: Queries { subset: queries, are_members: false },
        k,
        settings: Settings::nearest(metric.0),
    };
    let nanos = cost(search.references, queries.rows.len(), k);
    Ok(workers.run(py, nanos, |team| queries::contenders(team, search, count))?.into_pyarray(py))
}

#[pyclass(frozen, module = "fastsmote._fastsmote")]
struct KeptIndex {
    index: Index,
    metric: Metric,
    rows: Vec<u32>,
    /// The most neighbours that it can give.
    k: usize,
}

#[pymethods]
impl KeptIndex {
    #[new]
    #[pyo3(signature = (points, *, k, metric, workers))]
    fn new(py: Python, points: Matrix, k: usize, metric: &Metric, workers: Workers) -> PyResult<Self> {
        let points = metric.points(&points)?;
        require(points.rows() > 0, "There are no rows to index.")?;
        let rows = row_list(None, points.rows())?;
        let references = Subset { points, rows: &rows };
        let workload = Workload { examples: references, queries: rows.len().max(MANY_QUERIES), k };
        let build = |team: &_| Index::build(team, references, workload, Settings::nearest(metric.0));
        let index = workers.run(py, 10.0 * cost(references, 0, k), build)?;
        Ok(Self { index, metric: Metric(metric.0), rows, k })
    }

    #[pyo3(signature = (points, *, others, k, with_distances, workers))]
    fn nearest<'py>(
        &self,
        py: Python<'py>,
        points: Matrix,
        others: Option<Matrix>,
        k: usize,
        with_distances: bool,
        workers: Workers,
    ) -> PyResult<Tables<'py>> {
        require((1..=self.k).contains(&k), "The index was built for fewer neighbours.")?;
        let are_members = others.is_none();
        let points = points.borrow()?;
        let others = query_points(&self.metric, points, others.as_ref())?;
        let references = Subset { points, rows: &self.rows };
        let queries = row_list(None, others.rows())?;
        let search = KnnSearch {
            references,
            queries: Queries { subset: Subset { points: others, rows: &queries }, are_members },
            k,
            settings: Settings::nearest(self.metric.0),
        };
        let nanos = if queries.len() <= FEW_QUERIES {
            0.0
        } else {
            cost(references, queries.len(), k) - cost(references, 0, k)
        };
        let table = workers.run(py, nanos, |team| search.table_from(team, &self.index, with_distances))?;
        Ok(into_tables(py, table, Some(self.metric.0)))
    }
}

#[pyfunction]
#[pyo3(signature = (points, *, picks, queries, k, metric, out, workers))]
fn picked_pairs(
    py: Python,
    points: Matrix,
    picks: Rows,
    queries: Option<Rows>,
    k: usize,
    metric: &Metric,
    mut out: PyReadwriteArray2<u32>,
    workers: Workers,
) -> PyResult<()> {
    let points = metric.points(&points)?;
    let picks = items(&picks)?;
    let references = row_list(None, points.rows())?;
    let queries = row_list(queries.as_ref(), points.rows())?;
    let search = KnnSearch {
        references: Subset { points, rows: &references },
        queries: Queries { subset: Subset { points, rows: &queries }, are_members: true },
        k,
        settings: Settings::nearest(metric.0),
    };
    let (sources, neighbors) = out.as_slice_mut()?.split_at_mut(picks.len());
    let nanos = cost(search.references, queries.len().min(picks.len()), k) + 3.0 * picks.len() as f64;
    workers.run(py, nanos, |team| queries::picked_pairs(team, search, picks, sources, neighbors))
}

#[pyfunction]
#[pyo3(signature = (rows, *, distances, out, workers))]
fn merge_neighbors(
    py: Python,
    rows: PyReadonlyArray2<i64>,
    distances: PyReadonlyArray2<f64>,
    mut out: PyReadwriteArray2<i64>,
    workers: Workers,
) -> PyResult<()> {
    let (width, k) = (rows.shape()[1], out.shape()[1]);
    require(
        rows.shape() == distances.shape() && (1..=width).contains(&k),
        "Each candidate needs a row and a distance.",
    )?;
    let (rows, distances, out) = (items(&rows)?, items(&distances)?, out.as_slice_mut()?);
    workers.run(py, 10.0 * rows.len() as f64, |team| queries::merge(team, rows, distances, width, k, out))
}

#[pyfunction]
#[pyo3(signature = (points, *, metric, workers))]
fn mean_distance(py: Python, points: Matrix, metric: &Metric, workers: Workers) -> PyResult<f64> {
    let points = metric.points(&points)?;
    let nanos = 4.0 * cost(Subset { points, rows: &row_list(None, points.rows())? }, points.rows(), 0);
    workers.run(py, nanos, |team| queries::mean_distance(team, points, Settings::nearest(metric.0)))
}

#[pyfunction]
#[pyo3(signature = (points, *, queries, metric, workers))]
fn median_distances<'py>(
    py: Python<'py>,
    points: Matrix,
    queries: Option<Rows>,
    metric: &Metric,
    workers: Workers,
) -> PyResult<Vector<'py, f64>> {
    let points = metric.points(&points)?;
    let queries = Subset { points, rows: &row_list(queries.as_ref(), points.rows())? };
    let nanos = 8.0 * cost(queries, points.rows(), 0);
    let settings = Settings::nearest(metric.0);
    Ok(workers.run(py, nanos, |team| queries::median_distances(team, queries, settings))?.into_pyarray(py))
}

#[pyfunction]
#[pyo3(signature = (points, *, own, others, both, k, needed, metric, workers))]
fn interior<'py>(
    py: Python<'py>,
    points: Matrix,
    own: Rows,
    others: Rows,
    both: bool,
    k: usize,
    needed: usize,
    metric: &Metric,
    workers: Workers,
) -> PyResult<Vector<'py, bool>> {
    let points = metric.points(&points)?;
    let (own, others) = (row_list(Some(&own), points.rows())?, row_list(Some(&others), points.rows())?);
    require(
        (1..=k).contains(&needed) && !own.is_empty() && !others.is_empty(),
        "Each side of a verdict needs rows.",
    )?;
    let groups = [Subset { points, rows: &own }, Subset { points, rows: &others }];
    let nanos = cost(groups[0], own.len() + others.len(), k);
    let settings = Settings::nearest(metric.0);
    let verdicts = workers.run(py, nanos, |team| {
        queries::interior(team, groups, 1 + usize::from(both), [k, needed], settings)
    })?;
    Ok(verdicts.into_pyarray(py))
}

#[pyfunction]
#[pyo3(signature = (points, *, candidates, store, is_own, k, needed, metric, workers))]
fn condense<'py>(
    py: Python<'py>,
    points: Matrix,
    candidates: Rows,
    store: Rows,
    is_own: PyReadonlyArray1<ByteBool>,
    k: usize,
    needed: usize,
    metric: &Metric,
    workers: Workers,
) -> PyResult<Vector<'py, u32>> {
    let points = metric.points(&points)?;
    let is_own = items(&is_own)?;
    let candidates = Subset { points, rows: &row_list(Some(&candidates), points.rows())? };
    let store = row_list(Some(&store), points.rows())?;
    let settings = Settings::nearest(metric.0);
    let added = workers.run(py, cost(candidates, candidates.rows.len(), k), |team| {
        queries::condense(
            team,
            candidates,
            &store,
            |row| is_own[row as usize].is_true(),
            [k, needed],
            settings,
        )
    })?;
    Ok(added.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<KeptIndex>()?;
    module.add_function(wrap_pyfunction!(nearest, module)?)?;
    module.add_function(wrap_pyfunction!(contenders, module)?)?;
    module.add_function(wrap_pyfunction!(picked_pairs, module)?)?;
    module.add_function(wrap_pyfunction!(merge_neighbors, module)?)?;
    module.add_function(wrap_pyfunction!(mean_distance, module)?)?;
    module.add_function(wrap_pyfunction!(median_distances, module)?)?;
    module.add_function(wrap_pyfunction!(interior, module)?)?;
    module.add_function(wrap_pyfunction!(condense, module)?)
}
