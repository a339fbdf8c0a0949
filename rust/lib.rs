//! The kernels of fastsmote. Only `bindings` knows Python.

#[cfg(feature = "python")]
mod bindings;
pub mod error;
pub mod levels;
pub mod neighbors;
pub mod parallel;
pub mod points;
pub mod selection;
pub mod simd;
pub mod svm;
pub mod synthesis;
pub mod twister;
