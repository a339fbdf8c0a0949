//! A C-support-vector classifier with the Gaussian kernel, for SVMSMOTE.
//!
//! SMO stops within a tolerance, and duplicate rows have no unique optimum, so the support set depends on
//! the path taken. We therefore take the steps that libsvm takes, and save time only in how each is computed:
//!
//! - `solver` chooses the steps and sets settled variables aside, and `scan` holds its passes over the rest.
//! - `cache` keeps kernel rows, which `panel` computes and `kernel` defines.
//! - `model` solves one problem for each pair of classes, and lets the pairs vote.
//!
//! No sum is fused or reordered by vector width or thread count, so every machine gives the same model.

mod cache;
mod kernel;
mod model;
mod panel;
mod scan;
mod solver;
#[cfg(test)]
mod tests;
mod variable;

pub use kernel::Kernel;
pub use model::{Model, fit, predict};

use crate::simd::Aligned;

/// Rows that are handled together: four of the widest vectors, and one bit each in a `u32`.
const TILE: usize = 32;

/// One number for each of `TILE` rows.
type Tile<T> = Aligned<[T; TILE]>;

fn tiles<T: Copy>(rows: usize, value: T) -> crate::error::Result<Vec<Tile<T>>> {
    crate::error::filled(rows.div_ceil(TILE), Aligned([value; TILE]))
}

#[inline(always)]
fn at<T: Copy>(tiles: &[Tile<T>], position: usize) -> T {
    tiles[position / TILE][position % TILE]
}

#[inline(always)]
fn set<T>(tiles: &mut [Tile<T>], position: usize, value: T) {
    tiles[position / TILE][position % TILE] = value;
}
