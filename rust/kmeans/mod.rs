//! K-means, with scikit-learn's seeding and stopping rule.
//!
//! `seeding` picks the first centres by greedy k-means++, and `lloyd` moves them, finding each row's centre
//! with the neighbour engine. Every choice rests on `distance::pair`, so it is the same on any CPU and any
//! number of threads.

mod lloyd;
mod seeding;
#[cfg(test)]
mod tests;

pub use lloyd::{Clustering, Stopping, lloyd};
pub use seeding::{Draws, seeds};

use crate::distance::points::{Dense, Points, Values};

/// Row-major rows, with no value beyond ±1.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f64],
    pub width: usize,
}

impl<'a> Rows<'a> {
    fn len(self) -> usize {
        self.values.len() / self.width
    }

    #[inline(always)]
    fn row(self, row: usize) -> &'a [f64] {
        &self.values[row * self.width..][..self.width]
    }

    fn points(self) -> Points<'a> {
        Points::Dense(Dense { values: Values::Double(self.values), width: self.width })
    }
}
