//! Euclidean distances from 16-bit dot products. The score is q·p - |p|²/2, and the grid is a ball.
//!
//! In a ball of fixed radius, each of very many columns would get only a few steps. So wide rows are cut into
//! segments, each of which is stored in a ball of its own, and their dot products are scaled down and added.

use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};

use super::grid::{COLUMN_ERROR, Grid, positive, threshold_at};
use super::quantizer::Quantizer;
use crate::distance::norm::L2;
use crate::distance::points::{Dense, with_row};
use crate::distance::squared_distance;
use crate::neighbors::candidate::Interval;
use crate::neighbors::kd_tree::tile::{Line, Tile, vectors};
use crate::neighbors::request::Settings;
use crate::runtime::error::Result;
use crate::runtime::simd::{Floats, ROUNDER};

/// The longest row or segment on a grid. The product of two, and half a squared length, stay within an `i32`.
pub(super) const GRID_RADIUS: f64 = 32_700.0;
/// A grid this much wider than a mismatch in every category leaves room for their costs in the `i32` too.
const ROOM_FOR_MISMATCHES: f64 = 1.04;
/// A far query uses steps of 2^shift. Beyond this shift the grid tells it nothing.
const MOST_SHIFT: u64 = 20;
/// Covers the halving and shifting of a row's own part, and the rounding of the threshold itself.
const SCORE_ERROR: f64 = 3.0;
/// The same error moves a distance by less than this many steps of the row and of the query.
const ROOT_ERROR: f64 = 0.75;

/// Up to this width, the intervals of one ball seldom overlap even on pure noise.
const MOST_UNSEGMENTED: usize = 4096;
/// Segments have from this many columns to twice as many, and cost one more instruction in 128.
const SEGMENT_WIDTH: usize = 256;

/// How a row is cut.
#[derive(Clone, Copy)]
struct Segments {
    /// There are up to 2^this of them.
    doublings: u32,
    /// The vectors of 8 columns in each.
    vectors: usize,
    /// Stored integers to a step of the grid: the root of 2^doublings.
    fineness: f64,
}

impl Segments {
    #[inline(always)]
    fn new(numbers: usize) -> Self {
        if numbers <= MOST_UNSEGMENTED {
            return Self { doublings: 0, vectors: numbers.div_ceil(8), fineness: 1.0 };
        }
        let doublings = (numbers / SEGMENT_WIDTH).ilog2();
        Self {
            doublings,
            vectors: numbers.div_ceil(8 << doublings),
            fineness: f64::from(1 << doublings).sqrt(),
        }
    }
}

/// A rounded row's squared length in steps of the grid, and that of its longest segment as it is stored.
#[derive(Clone, Copy)]
struct Squares {
    whole: f64,
    longest: f64,
}

pub struct L2Quantizer {
    grid: Grid,
    segments: Segments,
    /// What scaling the segments' products down can take from a score.
    segment_error: f64,
    /// The most that rounding moves a segment, as it is stored.
    segment_slack: f64,
    /// The most that rounding moves a row, in steps.
    slack: f64,
    /// What a mismatch takes off the score of a query that uses the grid's own step.
    mismatch_cost: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Query {
    shift: i32,
    /// Its step, 2^shift of the grid's.
    step: f64,
    inverse_step: f64,
    /// In its own steps.
    squared_length: f64,
}

impl L2Quantizer {
    /// Rounds a row, at this many steps a unit.
    #[inline(always)]
    fn round<S: Simd>(&self, simd: S, row: &[f64], scale: f64, pairs: &mut [i32]) -> Squares {
        if !self.has_segments() {
            let square = self.round_part(simd, row, 0..self.grid.vectors(), scale, pairs);
            return Squares { whole: square, longest: square };
        }
        let Segments { doublings, vectors, fineness } = self.segments;
        let mut total = 0.0;
        let mut longest = 0;
        for start in (0..self.grid.vectors()).step_by(vectors) {
            let square = self.round_part(
                simd,
                row,
                start..self.grid.vectors().min(start + vectors),
                scale * fineness,
                pairs,
            );
            total += square;
            // NaN, from an overflow, has the highest bits.
            longest = square.to_bits().max(longest);
        }
        Squares { whole: total * power_of_two(-i64::from(doublings)), longest: f64::from_bits(longest) }
    }

    /// Rounds some `vectors` of a row, and returns the sum of their squares.
    #[inline(always)]
    fn round_part<S: Simd>(
        &self,
        simd: S,
        row: &[f64],
        vectors: Range<usize>,
        scale: f64,
        pairs: &mut [i32],
    ) -> f64 {
        let mut squares = f64x8::splat(simd, 0.0);
        self.grid.round(
            simd,
            row,
            vectors,
            scale,
            pairs,
            #[inline(always)]
            |steps| steps,
            #[inline(always)]
            |steps| squares += steps * steps,
        );
        squares.reduce_sum()
    }
}

#[inline(always)]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

#[inline(always)]
fn add_products<S: Simd, const GROUP: usize, const VECTORS: usize>(
    simd: S,
    tile: &mut Tile<S, GROUP, VECTORS>,
    lines: &[Line],
    first: usize,
    queries: [&[i32]; GROUP],
) {
    for (at, line) in lines.iter().enumerate() {
        let rows = vectors::<S, VECTORS>(simd, line, first);
        for member in 0..GROUP {
            let query: S::i16s = S::i32s::splat(simd, queries[member][at]).bitcast();
            for vector in 0..VECTORS {
                tile[member][vector] += query.pairwise_dot_product(rows[vector].bitcast::<S::i16s>());
            }
        }
    }
}

/// Out of line, so that narrower rows do not pay for its second tile.
#[inline(never)]
fn segment_products<S: Simd, const GROUP: usize, const VECTORS: usize>(
    simd: S,
    segments: Segments,
    lines: &[Line],
    first: usize,
    queries: [&[i32]; GROUP],
) -> Tile<S, GROUP, VECTORS> {
    simd.vectorize(
        #[inline(always)]
        || {
            let zeros = [[S::i32s::splat(simd, 0); VECTORS]; GROUP];
            let mut sums = zeros;
            let length = 4 * segments.vectors;
            for (start, lines) in (0..).step_by(length).zip(lines.chunks(length)) {
                let mut products = zeros;
                add_products(
                    simd,
                    &mut products,
                    lines,
                    first,
                    queries.map(|pairs| &pairs[start..][..lines.len()]),
                );
                for (sum, &product) in sums.as_flattened_mut().iter_mut().zip(products.as_flattened()) {
                    *sum += product >> segments.doublings;
                }
            }
            sums
        },
    )
}

impl Quantizer for L2Quantizer {
    type Norm = L2;
    type Query = Query;

    #[inline(always)]
    fn extent<S: Simd>(simd: S, points: Dense, row: u32, centre: &[f64]) -> f64 {
        if centre.len() <= MOST_UNSEGMENTED {
            return with_row!(points, row, values => squared_distance(simd, centre, values)).sqrt();
        }
        let Segments { vectors, fineness, .. } = Segments::new(centre.len());
        let mut longest = 0;
        for (start, centre) in (0..).step_by(8 * vectors).zip(centre.chunks(8 * vectors)) {
            let square = with_row!(points, row, values => squared_distance(simd, centre, &values[start..]));
            longest = square.to_bits().max(longest);
        }
        f64::from_bits(longest).sqrt() * fineness
    }

    fn new(centre: Floats, numbers: usize, extents: &[f64], settings: Settings) -> Result<Self> {
        let mismatches = settings.metric.mismatches;
        let categories = mismatches.columns as f64;
        let segments = Segments::new(numbers);
        let segment_slack = COLUMN_ERROR * (numbers.min(8 * segments.vectors) as f64).sqrt();
        let least_radius = ROOM_FOR_MISMATCHES * mismatches.cost * categories.sqrt();
        let grid = Grid::new(
            centre,
            numbers,
            extents,
            least_radius,
            GRID_RADIUS - segment_slack,
            settings.direction,
        )?;
        Ok(Self {
            segments,
            segment_error: if segments.doublings == 0 {
                0.0
            } else {
                f64::from(1 << segments.doublings) + 1.0
            },
            segment_slack,
            // The rounding of a mismatch's cost acts like that of one more column.
            slack: segment_slack + COLUMN_ERROR * categories.sqrt(),
            mismatch_cost: grid.sign * (mismatches.cost * grid.scale).powi(2) / 2.0,
            grid,
        })
    }

    #[inline(always)]
    fn has_segments(&self) -> bool {
        self.segments.doublings > 0
    }

    #[inline(always)]
    fn holds(&self, extent: f64) -> bool {
        extent <= self.grid.radius
    }

    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, row: &[f64], pairs: &mut [i32]) -> i32 {
        (ROUNDER - self.grid.sign * self.round(simd, row, self.grid.scale, pairs).whole).to_bits() as i32 >> 1
    }

    #[inline(always)]
    fn query<S: Simd>(&self, simd: S, row: &[f64], pairs: &mut [i32]) -> Option<Query> {
        // Most queries fit the grid as it is, and then one pass is enough.
        let scale = self.grid.sign * self.grid.scale;
        let Squares { whole: squared_length, longest } = self.round(simd, row, scale, pairs);
        if longest <= GRID_RADIUS * GRID_RADIUS {
            return Some(Query { shift: 0, step: 1.0, inverse_step: 1.0, squared_length });
        }
        // The smallest power of two that exceeds the overshoot.
        let overshoot = (longest.sqrt() + self.segment_slack) / (GRID_RADIUS - self.segment_slack);
        let shift = (overshoot.to_bits() >> 52) - 1022;
        if shift > MOST_SHIFT {
            return None;
        }
        let (step, inverse_step) = (power_of_two(shift as i64), power_of_two(-(shift as i64)));
        let squared_length = self.round(simd, row, scale * inverse_step, pairs).whole;
        Some(Query { shift: shift as i32, step, inverse_step, squared_length })
    }

    #[inline(always)]
    fn shift(query: &Query) -> i32 {
        query.shift
    }

    #[inline(always)]
    fn mismatch_cost(&self, query: &Query) -> i32 {
        (self.mismatch_cost * query.inverse_step + ROUNDER).to_bits() as i32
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
        if IS_PLAIN || !self.has_segments() {
            return add_products(simd, tile, lines, first, queries);
        }
        let products = segment_products::<S, GROUP, VECTORS>(simd, self.segments, lines, first, queries);
        for (score, &product) in tile.as_flattened_mut().iter_mut().zip(products.as_flattened()) {
            *score += product;
        }
    }

    #[inline(always)]
    fn threshold(&self, query: &Query, bound: f64) -> i32 {
        let Grid { scale, sign, .. } = self.grid;
        let reach = bound.sqrt() * scale + sign * self.slack * (1.0 + query.step);
        let lowest = sign * (query.step * query.squared_length - reach * reach * query.inverse_step) / 2.0;
        threshold_at(
            if reach > 0.0 { lowest - (SCORE_ERROR + self.segment_error) } else { f64::NEG_INFINITY },
            bound,
        )
    }

    #[inline(always)]
    fn interval(&self, query: &Query, score: i32, row: u32) -> Interval {
        let Grid { unit, sign, .. } = self.grid;
        let square = query.step * (query.step * query.squared_length - 2.0 * sign * f64::from(score));
        let mut roots = [positive(square).sqrt(); 2];
        if self.has_segments() {
            let error = 2.0 * query.step * self.segment_error;
            roots = [positive(square - error).sqrt(), positive(square + error).sqrt()];
        }
        let margin = (self.slack + ROOT_ERROR) * (1.0 + query.step);
        let near = positive(roots[0] - margin) * unit;
        let far = (roots[1] + margin) * unit;
        Interval { lower: near * near, upper: far * far, row }
    }
}
