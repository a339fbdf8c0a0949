//! Estimates the distances from one query to every row of an inverted index.

use fearless_simd::Simd;

use super::postings::{Entry, InvertedIndex, entries};
use crate::distance::Base;
use crate::distance::norm::{L1, L2, Norm};
use crate::distance::panel::{self, LANES, Lanes};
use crate::distance::points::Sparse;
use crate::runtime::alloc::filled;
use crate::runtime::error::Result;

pub struct Accumulator<'a> {
    pub(super) index: &'a InvertedIndex,
    /// The query's values in the frequent columns.
    frequent: Vec<f64>,
    /// Its overlap with each row in the others.
    overlaps: Vec<f64>,
}

impl<'a> Accumulator<'a> {
    pub fn new(index: &'a InvertedIndex) -> Result<Self> {
        let overlaps = filled(index.lengths.len() * LANES, 0.0)?;
        Ok(Self { index, frequent: filled(index.frequent.len(), 0.0)?, overlaps })
    }

    /// Calls `visit(panel, estimates, margins)` for each 32 rows. An estimate is within its margin of the
    /// reduced distance to the query, unless either is NaN.
    #[inline(always)]
    pub fn estimate<S: Simd>(
        &mut self,
        simd: S,
        queries: Sparse,
        query: u32,
        mut visit: impl FnMut(usize, Lanes<S>, Lanes<S>),
    ) {
        let index = self.index;
        let length = if index.metric.base == Base::Manhattan {
            self.load::<L1>(queries, query)
        } else {
            self.load::<L2>(queries, query)
        };
        // Each sum errs by at most its terms times epsilon times its size, and the exact distance as well.
        let terms = queries.row(query).0.len() + index.longest_row + index.frequent.len() + 8;
        let relative = 4.0 * terms as f64 * f64::EPSILON;
        let width = index.frequent.len();
        for (panel, (overlaps, lengths)) in
            self.overlaps.as_chunks_mut().0.iter_mut().zip(&index.lengths).enumerate()
        {
            let mut estimates =
                index.metric.to_panel(simd, &index.panels[panel * width..][..width], &self.frequent);
            let mut margins = panel::load(simd, lengths);
            let shared = panel::load(simd, overlaps);
            for part in 0..estimates.len() {
                let size = estimates[part] + margins[part] + length;
                estimates[part] = size - shared[part] * 2.0;
                // Underflow loses up to the smallest float in each term, however small the sum is.
                margins[part] = size * relative + f64::MIN_POSITIVE;
            }
            overlaps.fill(0.0);
            visit(panel, estimates, margins);
        }
    }

    /// Reads the query, adds up its overlaps, and returns its reduced length over the rare columns.
    #[inline(always)]
    fn load<N: Norm>(&mut self, queries: Sparse, query: u32) -> f64 {
        let mut length = 0.0;
        let overlaps = &mut self.overlaps[..];
        self.frequent.fill(0.0);
        for entry in entries(queries, query, &self.index.frequent) {
            match entry {
                Entry::Frequent(at, value) => self.frequent[at] = value,
                Entry::Rare(column, value) => {
                    let (positions, others) = self.index.postings(column);
                    for (&position, &other) in positions.iter().zip(others) {
                        overlaps[position as usize] += N::overlap(value, other);
                    }
                    length += N::term(value);
                }
            }
        }
        length
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::distance::Metric;
    use crate::distance::points::Points;
    use crate::runtime::parallel::Team;
    use crate::runtime::simd::Level;
    use crate::testing::{Kind, Sample, defined_distance};

    #[test]
    fn bounds_cover_rounding_and_underflow_in_an_estimate() {
        for (base, scale) in [(Base::Euclidean, 1.0), (Base::Euclidean, 1e-161), (Base::Manhattan, 1.0)] {
            let values = Sample::new(Kind::MostlyZero, LANES, 200, 0).double;
            let sample = Sample::from_values(values.iter().map(|value| value * scale).collect(), 200);
            let Points::Sparse(points) = sample.sparse().points else { unreachable!() };
            let index =
                InvertedIndex::build(&Team::default(), points, &sample.all, Metric::of(base)).unwrap();
            let mut accumulator = Accumulator::new(&index).unwrap();
            for &query in &sample.all {
                dispatch!(Level::new(), simd => accumulator.estimate(simd, points, query, |_, estimates, margins| {
                    for row in 0..LANES {
                        let distance = defined_distance(index.metric, sample.row(query), sample.row(row as u32));
                        assert!((estimates[row / 8][row % 8] - distance).abs() <= margins[row / 8][row % 8]);
                    }
                }));
            }
        }
    }
}
