//! What `i16` leaves ask of a norm.

use fearless_simd::Simd;

use crate::distance::norm::Norm;
use crate::distance::points::Dense;
use crate::neighbors::candidate::Interval;
use crate::neighbors::kd_tree::tile::{Line, Tile};
use crate::neighbors::request::Settings;
use crate::runtime::error::Result;
use crate::runtime::simd::Floats;

/// The own part of the score in a lane that has no row. It is low, yet nothing added to it can overflow.
pub const EMPTY_LANE: i32 = -(3 << 29);

/// A score is a row's own part, plus what `accumulate` adds, less `mismatch_cost` for each code that differs.
///
/// Rows come padded to whole vectors, and are stored in `pairs`, two columns to each.
pub trait Quantizer: Sized + Send + Sync {
    type Norm: Norm;
    type Query: Copy + Default;

    /// How far a row's numbers are from `centre`, in the sense in which the grid has a radius.
    fn extent<S: Simd>(simd: S, points: Dense, row: u32, centre: &[f64]) -> f64;

    /// For rows that have this many `numbers` and these `extents`.
    fn new(centre: Floats, numbers: usize, extents: &[f64], settings: Settings) -> Result<Self>;

    /// Whether rows are so wide that they are scored in parts.
    fn has_segments(&self) -> bool {
        false
    }

    /// Whether a row of this extent is on the grid.
    fn holds(&self, extent: f64) -> bool;

    /// Rounds a row that the grid holds, and returns its own part of every score.
    fn row<S: Simd>(&self, simd: S, row: &[f64], pairs: &mut [i32]) -> i32;

    /// Rounds a query, unless it is too far out.
    fn query<S: Simd>(&self, simd: S, row: &[f64], pairs: &mut [i32]) -> Option<Self::Query>;

    /// How far the rows' own parts are shifted right for this query.
    fn shift(query: &Self::Query) -> i32;

    fn mismatch_cost(&self, query: &Self::Query) -> i32;

    /// Adds the part that depends on both the `queries` and the rows in `lines` from `first` on.
    /// `IS_PLAIN` promises that there are no segments.
    fn accumulate<S: Simd, const GROUP: usize, const VECTORS: usize, const IS_PLAIN: bool>(
        &self,
        simd: S,
        tile: &mut Tile<S, GROUP, VECTORS>,
        lines: &[Line],
        first: usize,
        queries: [&[i32]; GROUP],
    );

    /// The lowest score that a row within the query's `bound` can have.
    fn threshold(&self, query: &Self::Query, bound: f64) -> i32;

    /// The reduced distances that a row with this score can have.
    fn interval(&self, query: &Self::Query, score: i32, row: u32) -> Interval;
}
