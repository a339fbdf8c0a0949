//! The kernels of fastsmote. Only `bindings` knows Python.

#[cfg(feature = "python")]
mod bindings;
pub mod distance;
pub mod ensembles;
pub mod kmeans;
pub mod levels;
pub mod mt19937;
pub mod neighbors;
pub mod queries;
pub mod runtime;
pub mod statistics;
pub mod svm;
pub mod synthesis;
#[cfg(test)]
mod testing;
pub mod trees;
