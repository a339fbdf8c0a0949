//! The binding of `kmeans`.

use numpy::{IntoPyArray, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::call::Workers;
use super::points::{Vector, items};
use crate::kmeans::{self, Draws, Rows, Stopping};
use crate::runtime::alloc::collected;
use crate::runtime::error::require;
use crate::runtime::simd;

/// The centres, flat; each row's centre; the sum of their squared distances; and the rounds taken.
type Fitted<'py> = (Vector<'py, f64>, Vector<'py, u32>, f64, usize);

#[pyfunction]
#[pyo3(signature = (points, *, first, chances, tolerance, most_rounds, workers))]
fn k_means<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<f64>,
    first: usize,
    chances: PyReadonlyArray2<f64>,
    tolerance: f64,
    most_rounds: usize,
    workers: Workers,
) -> PyResult<Fitted<'py>> {
    let (height, count) = (points.shape()[0], chances.shape()[0] + 1);
    let rows = Rows { values: items(&points)?, width: points.shape()[1] };
    let draws = Draws { first, chances: items(&chances)?, trials: chances.shape()[1] };
    require(height < u32::MAX as usize, "X has more than 4,294,967,294 rows.")?;
    require(
        rows.width > 0 && first < height && count <= height && draws.trials > 0,
        "K-means needs a column, and a row and a draw for each centre.",
    )?;
    let nanos = 10.0 * height as f64 * (50.0 + (count * rows.width) as f64 * 0.02);
    let found = workers.run(py, nanos, |team| {
        let seeds = kmeans::seeds(team, rows, draws, simd::level())?;
        kmeans::lloyd(team, rows, &seeds, Stopping { tolerance, most_rounds }, simd::level())
    })?;
    let labels = collected(found.nearest.iter().map(|centre| centre.row))?;
    let inertia = found.nearest.iter().map(|centre| centre.distance()).sum();
    Ok((found.centres.into_pyarray(py), labels.into_pyarray(py), inertia, found.rounds))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(k_means, module)?)
}
