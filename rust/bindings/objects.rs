//! Reads arrays of Python objects, in one pass that finds both their values and their types.

use numpy::{PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyType};

use crate::runtime::error::require;

/// Writes each float, plain int and bool of `objects` to `floats`, and NaN for anything else.
///
/// Returns the types in each column, leaving out `None` and floats that are NaN. No object's code runs.
#[pyfunction]
#[pyo3(signature = (objects, *, floats))]
fn read_objects<'py>(
    py: Python<'py>,
    objects: PyReadonlyArray2<'py, Py<PyAny>>,
    mut floats: PyReadwriteArray2<f64>,
) -> PyResult<Vec<Vec<Bound<'py, PyType>>>> {
    let (objects, mut floats) = (objects.as_array(), floats.as_array_mut());
    require(objects.dim() == floats.dim(), "The floats have the wrong shape.")?;
    let mut types: Vec<Vec<Bound<PyType>>> = vec![Vec::new(); objects.ncols()];
    for (row, floats) in objects.outer_iter().zip(floats.outer_iter_mut()) {
        for ((object, float), types) in row.into_iter().zip(floats).zip(&mut types) {
            let object = object.bind(py);
            let is_blank;
            if object.is_exact_instance_of::<PyInt>() || object.is_exact_instance_of::<PyBool>() {
                // Python's own conversion allocates a float.
                let small = object.extract::<i64>().map(|integer| integer as f64);
                *float = small.or_else(|_| object.extract()).unwrap_or(f64::NAN);
                is_blank = false;
            } else if let Ok(number) = object.cast::<PyFloat>() {
                *float = number.value();
                is_blank = float.is_nan();
            } else {
                *float = f64::NAN;
                is_blank = object.is_none();
            }
            if !is_blank && !types.iter().any(|known| known.as_type_ptr() == object.get_type_ptr()) {
                types.push(object.get_type());
            }
        }
    }
    Ok(types)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_objects, module)?)
}
