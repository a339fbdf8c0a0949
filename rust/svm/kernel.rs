//! The kernel `exp(-gamma (|a|² + |b|² - 2 a·b))`, computed in f64 and rounded to f32.
//!
//! The rounding hides the last bits, in which our sums and exponential differ from libsvm's.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::prelude::*;

use crate::error::{Result, collected};
use crate::points::{Points, with_row};
use crate::simd::Level;

/// The exponential of anything lower rounds to an f32 zero.
const LOWEST_EXPONENT: f64 = -110.0;
/// Adding this rounds to an integer, and leaves it in the low bits with f64's exponent bias added.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64 + 1023.0;
/// ln 2 in two parts. The first is short, so that its product with a small integer is exact.
const LN_2_HEAD: f64 = f64::from_bits(LN_2.to_bits() >> 21 << 21);
const LN_2_TAIL: f64 = 1.908_214_929_270_587_7e-10;
/// 1 / k!. The first term left out is below 2e-16 within ln 2 / 2 of zero.
const TAYLOR: [f64; 13] = {
    let (mut terms, mut k) = ([1.0; 13], 1);
    while k < terms.len() {
        terms[k] = terms[k - 1] / k as f64;
        k += 1;
    }
    terms
};

/// Rows, and all else that the kernel between them needs.
pub struct Kernel<'a> {
    pub(super) points: Points<'a>,
    pub(super) gamma: f64,
    pub(super) level: Level,
    /// Summed left to right like the dot products, so that equal rows are at distance zero.
    pub(super) squared_norms: Vec<f64>,
}

impl<'a> Kernel<'a> {
    pub fn new(points: Points<'a>, gamma: f64, level: Level) -> Result<Self> {
        let squared_norm = |row| match points {
            Points::Dense(dense) => with_row!(dense, row, values => sum_of_squares(values)),
            Points::Sparse(sparse) => sum_of_squares(sparse.row(row).1),
        };
        let squared_norms = collected((0..points.rows() as u32).map(squared_norm))?;
        Ok(Self { points, gamma, level, squared_norms })
    }

    /// What one value takes one core. The exponential costs as much as 16 columns, at 0.025 ns each.
    pub fn nanos_per_value(points: &Points) -> f64 {
        0.025 * (points.row_size() + 16) as f64
    }

    pub(super) fn rows_per_pass(&self, rows: usize) -> usize {
        static V: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| std::env::var("RPP").map_or(1, |v| v.parse().unwrap()));
        *V
    }
}

fn sum_of_squares<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    values.iter().fold(0.0, |sum, &value| sum + value.into() * value.into())
}

/// Writes the kernel between one row and two vectors of others, given the dot products.
#[inline(always)]
pub(super) fn from_dots<S: Simd>(
    simd: S,
    gamma: f64,
    (our_norm, their_norms): (f64, &[f64]),
    dots: [S::f64s; 2],
    out: &mut [f32],
) {
    let lanes = S::f64s::LEN;
    let low = S::f64s::from_slice(simd, &their_norms[..lanes]) + our_norm - (dots[0] + dots[0]);
    let high = S::f64s::from_slice(simd, &their_norms[lanes..2 * lanes]) + our_norm - (dots[1] + dots[1]);
    exp::<S>(low * -gamma).narrow(exp::<S>(high * -gamma)).store_slice(&mut out[..2 * lanes]);
}

/// The exponential, for arguments up to zero. A NaN, from rows so far out that they overflow, counts as far.
#[inline(always)]
fn exp<S: Simd>(x: S::f64s) -> S::f64s {
    let x = x.max_precise(LOWEST_EXPONENT).min(0.0);
    let rounded = x * LOG2_E + ROUNDER;
    let power = rounded - ROUNDER;
    let r = x - power * LN_2_HEAD - power * LN_2_TAIL;

    // Estrin's scheme, because Horner's would leave the CPU waiting on one long chain.
    let c = TAYLOR;
    let r2 = r * r;
    let r4 = r2 * r2;
    let from_1 = r + r2 * (r * c[3] + c[2]);
    let from_4 = (r * c[5] + c[4]) + r2 * (r * c[7] + c[6]);
    let from_8 = (r * c[9] + c[8]) + r2 * (r * c[11] + c[10]) + r4 * c[12];
    (from_1 + r4 * (from_4 + r4 * from_8) + 1.0) * S::f64s::from_bits(rounded.to_bits() << 52)
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::simd::levels;

    fn exp_of<S: Simd>(simd: S, x: f64) -> f64 {
        exp::<S>(S::f64s::splat(simd, x)).as_slice()[0]
    }

    #[test]
    fn the_exponential_is_right_to_the_last_bits() {
        for level in levels() {
            for x in (0..11_000).map(|step| f64::from(step) * -0.00997) {
                let ours = dispatch!(level, simd => exp_of(simd, x));
                assert!((ours / x.exp() - 1.0).abs() < 3.0 * f64::EPSILON, "{x}");
            }
            for (x, expected) in [(0.0, 1.0), (1e-3, 1.0), (-1e300, 0.0), (f64::NAN, 0.0)] {
                assert_eq!(dispatch!(level, simd => exp_of(simd, x)) as f32, expected);
            }
        }
    }
}
