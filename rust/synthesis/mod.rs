//! Writes result rows: copies, interpolations and Gaussian draws, in each column's own type.

pub mod blocks;
pub mod cell;
mod cholesky;
pub mod gaussian;
mod normals;
pub mod recipes;
pub mod sparse;
pub mod votes;
