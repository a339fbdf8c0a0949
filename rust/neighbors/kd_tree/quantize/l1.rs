//! Manhattan distances from 16-bit minima, since |q - p| = q + p - 2 min(q, p). The grid is a cube.
//!
//! A query outside the cube is moved onto its surface, which shortens its distance to every row inside by the
//! same amount.

use fearless_simd::{Simd, f64x8, prelude::*};

use super::grid::{COLUMN_ERROR, Grid, positive, threshold_at};
use super::quantizer::Quantizer;
use crate::distance::norm::L1;
use crate::distance::points::{Dense, with_row};
use crate::neighbors::candidate::Interval;
use crate::neighbors::kd_tree::tile::{Line, Tile, vectors};
use crate::neighbors::request::Settings;
use crate::runtime::error::Result;
use crate::runtime::simd::{Floats, ROUNDER};

/// The minima of this many lines are added in 16 bits before they are widened.
const LINES_PER_SUM: usize = 4;
/// The steps from the centre to a face that such a sum has room for.
const MOST_STEPS: usize = i16::MAX as usize / LINES_PER_SUM;
/// The same steps times the columns. Up to this, no score can overflow.
const MOST_TOTAL_STEPS: usize = 1 << 27;

/// Covers the f64 rounding of a far query's distance, in proportion, for any width below 10^9.
const ROUNDING: f64 = 1e-6;

pub struct L1Quantizer {
    grid: Grid,
    /// From the centre to a face of the cube.
    steps: f64,
    /// The most that rounding changes a distance, in steps.
    slack: f64,
    mismatch_cost: i32,
}

#[derive(Clone, Copy, Default)]
pub struct Query {
    /// The distance, in steps, of a row that scores 0.
    offset: f64,
}

impl L1Quantizer {
    /// Rounds the nearest point of the cube. Returns the sum of its coordinates, and how far the row is from
    /// it.
    #[inline(always)]
    fn round<S: Simd>(&self, simd: S, row: &[f64], pairs: &mut [i32]) -> (f64, f64) {
        let mut sums = f64x8::splat(simd, 0.0);
        let mut excess = sums;
        self.grid.round(
            simd,
            row,
            0..self.grid.vectors(),
            self.grid.scale,
            pairs,
            #[inline(always)]
            |steps| {
                let inside = steps.max(-self.steps).min(self.steps);
                excess += (steps - inside).abs();
                inside
            },
            #[inline(always)]
            |steps| sums += steps,
        );
        (sums.reduce_sum(), excess.reduce_sum())
    }
}

impl Quantizer for L1Quantizer {
    type Norm = L1;
    type Query = Query;

    #[inline(always)]
    fn extent<S: Simd>(_: S, points: Dense, row: u32, centre: &[f64]) -> f64 {
        // Floats that are not negative order as their bits do, and a maximum of integers vectorises.
        let mut largest = 0;
        with_row!(points, row, values => for (&value, centre) in values.iter().zip(centre) {
            largest = largest.max((f64::from(value) - centre).abs().to_bits() as i64);
        });
        f64::from_bits(largest as u64)
    }

    fn new(centre: Floats, numbers: usize, extents: &[f64], settings: Settings) -> Result<Self> {
        let mismatches = settings.metric.mismatches;
        let steps = MOST_STEPS.min(MOST_TOTAL_STEPS / (numbers + mismatches.columns)) as f64;
        // With no step left, no row is on the grid.
        let least_radius = if steps == 0.0 { f64::INFINITY } else { mismatches.cost };
        let grid = Grid::new(centre, numbers, extents, least_radius, steps, settings.direction)?;
        Ok(Self {
            steps,
            slack: COLUMN_ERROR * (2 * numbers + mismatches.columns) as f64,
            mismatch_cost: (grid.sign * mismatches.cost * grid.scale + ROUNDER).to_bits() as i32,
            grid,
        })
    }

    #[inline(always)]
    fn holds(&self, extent: f64) -> bool {
        extent <= self.grid.radius
    }

    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, row: &[f64], pairs: &mut [i32]) -> i32 {
        (ROUNDER - self.grid.sign * self.round(simd, row, pairs).0).to_bits() as i32
    }

    #[inline(always)]
    fn query<S: Simd>(&self, simd: S, row: &[f64], pairs: &mut [i32]) -> Option<Query> {
        let (sum, excess) = self.round(simd, row, pairs);
        excess.is_finite().then_some(Query { offset: sum + excess })
    }

    #[inline(always)]
    fn shift(_: &Query) -> i32 {
        0
    }

    #[inline(always)]
    fn mismatch_cost(&self, _: &Query) -> i32 {
        self.mismatch_cost
    }

    #[inline(always)]
    fn accumulate<S: Simd, const GROUP: usize, const VECTORS: usize, const IS_PLAIN: bool>(
        &self,
        simd: S,
        tile: &mut Tile<S, GROUP, VECTORS>,
        lines: &[Line],
        first: usize,
        queries: [&[i32]; GROUP],
    ) {
        let weights = S::i16s::splat(simd, 2 * self.grid.sign as i16);
        let (runs, rest) = lines.as_chunks::<LINES_PER_SUM>();
        for (run, lines) in runs.iter().enumerate() {
            add_minima(simd, tile, lines, first, queries, run * LINES_PER_SUM, weights);
        }
        let done = runs.len() * LINES_PER_SUM;
        match rest {
            [] => {}
            [_] => add_minima(simd, tile, &rest[..1], first, queries, done, weights),
            [_, _] => add_minima(simd, tile, &rest[..2], first, queries, done, weights),
            _ => add_minima(simd, tile, &rest[..3], first, queries, done, weights),
        }
    }

    #[inline(always)]
    fn threshold(&self, query: &Query, bound: f64) -> i32 {
        let Grid { scale, sign, .. } = self.grid;
        let exact = bound * scale;
        threshold_at(sign * (query.offset - exact) - (exact * ROUNDING + self.slack), bound)
    }

    #[inline(always)]
    fn interval(&self, query: &Query, score: i32, row: u32) -> Interval {
        let Grid { unit, sign, .. } = self.grid;
        let steps = query.offset - sign * f64::from(score);
        let lower = positive(steps - self.slack) * (unit * (1.0 - ROUNDING));
        Interval { lower, upper: (steps + self.slack) * (unit * (1.0 + ROUNDING)), row }
    }
}

/// Adds the minima of a few `lines` and of the queries' pairs from `start` on, times `weights`.
#[inline(always)]
fn add_minima<S: Simd, const GROUP: usize, const VECTORS: usize>(
    simd: S,
    tile: &mut Tile<S, GROUP, VECTORS>,
    lines: &[Line],
    first: usize,
    queries: [&[i32]; GROUP],
    start: usize,
    weights: S::i16s,
) {
    for (scores, pairs) in tile.iter_mut().zip(queries) {
        let mut sums = [S::i16s::splat(simd, 0); VECTORS];
        for (line, &pair) in lines.iter().zip(&pairs[start..][..lines.len()]) {
            let query: S::i16s = S::i32s::splat(simd, pair).bitcast();
            for (sum, rows) in sums.iter_mut().zip(vectors::<S, VECTORS>(simd, line, first)) {
                *sum += query.min(rows.bitcast::<S::i16s>());
            }
        }
        for (scores, sum) in scores.iter_mut().zip(sums) {
            *scores += sum.pairwise_dot_product(weights);
        }
    }
}
