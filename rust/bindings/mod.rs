//! The private module `fastsmote._fastsmote`: converts arguments, releases the GIL and calls a kernel.

// PyO3 hands over its arguments by value, and Python callers name them.
#![allow(clippy::needless_pass_by_value, clippy::too_many_arguments)]

mod call;
mod points;

use pyo3::prelude::*;

#[pymodule]
fn _fastsmote(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    Ok(())
}
