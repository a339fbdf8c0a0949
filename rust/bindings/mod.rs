//! The private module `fastsmote._fastsmote`: converts arguments, releases the GIL and calls a kernel.
//!
//! `_fastsmote.pyi` documents each function. Records cross as tuples, so no Python field is read by name.

// A binding takes the arguments of its kernel one by one.
#![allow(clippy::too_many_arguments)]

mod call;
mod ensembles;
mod kmeans;
mod levels;
mod metric;
mod mt19937;
mod objects;
mod points;
mod queries;
mod statistics;
mod svm;
mod trees;
mod views;
mod writing;

use pyo3::prelude::*;

#[pyfunction]
fn cap_simd(name: &str) -> bool {
    crate::runtime::simd::cap(name)
}

#[pymodule]
fn _fastsmote(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(cap_simd, module)?)?;
    ensembles::register(module)?;
    kmeans::register(module)?;
    levels::register(module)?;
    objects::register(module)?;
    metric::register(module)?;
    queries::register(module)?;
    statistics::register(module)?;
    svm::register(module)?;
    trees::register(module)?;
    mt19937::register(module)?;
    writing::register(module)
}
