//! The metrics. Each is a [`Base`] on a row's numbers, plus a cost for each category that differs.

use super::points::Points;
use crate::runtime::error::{Result, require};

/// Larger costs would overflow when squared and added, and then every mismatch would tie.
const LARGEST_COST: f64 = 1e150;

/// How the numbers of two rows are compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    /// The root of the summed squared gaps.
    Euclidean,
    /// The summed sizes of the gaps.
    Manhattan,
    /// Half the summed squared gaps. The rows must come from `embed::unit_rows`.
    Cosine,
    /// Each run of `classes` columns adds the square of its summed gaps, and the distance is the root. The
    /// rows must come from `embed::class_shares`.
    ValueDifference { classes: usize },
}

/// The last `columns` of a row are level codes. Two that differ count as numbers that are `cost` apart.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mismatches {
    pub columns: usize,
    pub cost: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metric {
    pub base: Base,
    pub mismatches: Mismatches,
}

impl Metric {
    pub const EUCLIDEAN: Self = Self::of(Base::Euclidean);

    pub const fn of(base: Base) -> Self {
        Self { base, mismatches: Mismatches { columns: 0, cost: 0.0 } }
    }

    pub fn mixed(base: Base, Mismatches { columns, cost }: Mismatches) -> Result<Self> {
        require(cost >= 0.0, "The cost of a mismatch must be at least 0.")?;
        let is_numeric = !matches!(base, Base::ValueDifference { .. });
        require(is_numeric, "The value difference metric takes no further categories.")?;
        Ok(Self { base, mismatches: Mismatches { columns, cost: cost.min(LARGEST_COST) } })
    }

    /// Fails unless this metric can measure `points`.
    pub fn check(self, points: Points) -> Result<()> {
        if let Base::ValueDifference { classes } = self.base {
            let fits = matches!(points, Points::Dense(_)) && points.width().is_multiple_of(classes);
            require(fits, "The value difference metric needs dense rows, with a column for each class.")?;
        }
        if self.mismatches.columns == 0 {
            return Ok(());
        }
        require(self.mismatches.columns <= points.width(), "There are more categories than columns.")?;
        let first = self.numbers(points.width());
        let is_code = |value: f64| f64::from(value as i32) == value;
        let are_codes = match points {
            Points::Dense(dense) => (0..dense.rows() as u32)
                .all(|row| (first..dense.width).all(|column| is_code(dense.at(row, column)))),
            Points::Sparse(sparse) => (sparse.columns.iter().zip(sparse.values))
                .all(|(&column, &value)| (column as usize) < first || is_code(value)),
        };
        require(are_codes, "A level code must be an integer below 2**31.")
    }

    /// How many of `width` columns are numbers.
    #[inline(always)]
    pub fn numbers(self, width: usize) -> usize {
        width - self.mismatches.columns
    }

    /// Whether the reduced distance is the sum of every column's squared gap.
    #[inline(always)]
    pub fn is_sum_of_squares(self) -> bool {
        matches!(self.base, Base::Euclidean | Base::Cosine) && self.mismatches.columns == 0
    }

    /// What a gap of this `length` adds to the reduced distance. Lengths obey the triangle inequality.
    #[inline(always)]
    pub fn reduce(self, length: f64) -> f64 {
        if self.base == Base::Manhattan { length } else { length * length }
    }

    /// The inverse of `reduce`.
    #[inline(always)]
    pub fn length(self, reduced: f64) -> f64 {
        if self.base == Base::Manhattan { reduced } else { reduced.sqrt() }
    }

    /// No reduced distance above this one expands to `distance` or less.
    pub fn reduced_at_most(self, distance: f64) -> f64 {
        let reduced = if self.base == Base::Cosine { 2.0 * distance } else { self.reduce(distance) };
        reduced * (1.0 + 4.0 * f64::EPSILON) + f64::MIN_POSITIVE
    }

    /// Turns reduced distances into the ones that callers know.
    #[inline(always)]
    pub fn expand(self, distances: &mut [f64]) {
        match self.base {
            Base::Manhattan => {}
            Base::Cosine => distances.iter_mut().for_each(|distance| *distance /= 2.0),
            Base::Euclidean | Base::ValueDifference { .. } => {
                for distance in distances {
                    *distance = distance.sqrt();
                }
            }
        }
    }
}
