//! The three ways to make a result row: copy one, move between two, or add an offset to one.

use std::ops::Range;

use fearless_simd::dispatch;
use ndarray::{ArrayView2, ArrayViewMut2, s};

use super::blocks::{Recipe, fill};
use super::cell::{Cell, Limit, Move};
use crate::runtime::simd::{self, Floats};

/// Row numbers: consecutive from a start, listed, or one repeated.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    From(usize),
    Listed(&'a [i64]),
    Repeated(usize),
}

impl Rows<'_> {
    #[must_use]
    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::From(start) => Self::From(start + range.start),
            Self::Listed(rows) => Self::Listed(&rows[range]),
            Self::Repeated(_) => self,
        }
    }

    #[inline(always)]
    pub fn get(self, at: usize) -> usize {
        match self {
            Self::From(start) => start + at,
            Self::Listed(rows) => rows[at] as usize,
            Self::Repeated(row) => row,
        }
    }
}

/// Copies rows bit for bit.
pub struct Copying<'a>(pub Rows<'a>);

impl<T: Copy> Recipe<T, T> for Copying<'_> {
    fn apply(&self, input: ArrayView2<T>, mut output: ArrayViewMut2<T>, _: usize) {
        if let Rows::Repeated(row) = self.0 {
            return output
                .columns_mut()
                .into_iter()
                .zip(input.row(row))
                .for_each(|(mut column, &cell)| column.fill(cell));
        }
        if let Rows::From(start) = self.0 {
            let input = input.slice(s![start..start + output.nrows(), ..]);
            if let (Some(cells), Some(out)) = (input.to_slice(), output.as_slice_mut()) {
                return out.copy_from_slice(cells);
            }
            if input.strides()[0] == 1 && output.strides()[0] == 1 {
                return output.columns_mut().into_iter().zip(input.columns()).for_each(|(mut out, cells)| {
                    out.assign(&cells);
                });
            }
        }
        fill(input, output, |row| (self.0.get(row), self.0.get(row), ()), |(), _, cell, _| cell);
    }
}

/// Copies rows of any numeric type as `f64`.
pub struct Widening<'a>(pub Rows<'a>);

impl<T: Cell> Recipe<T, f64> for Widening<'_> {
    fn apply(&self, input: ArrayView2<T>, output: ArrayViewMut2<f64>, _: usize) {
        fill(input, output, |row| (self.0.get(row), self.0.get(row), ()), |(), _, cell, _| cell.to_f64());
    }
}

/// source + step * (neighbor - source).
#[derive(Clone, Copy)]
pub struct Interpolation<'a> {
    pub sources: &'a [u32],
    pub neighbors: &'a [u32],
    pub steps: &'a [f64],
    pub dampings: Option<&'a [f64]>,
    pub is_single: bool,
    pub may_be_blank: bool,
}

impl Interpolation<'_> {
    #[must_use]
    pub fn slice(self, range: Range<usize>) -> Self {
        Self {
            sources: &self.sources[range.clone()],
            neighbors: &self.neighbors[range.clone()],
            steps: &self.steps[range.clone()],
            dampings: self.dampings.map(|dampings| &dampings[range]),
            ..self
        }
    }

    #[inline(always)]
    pub fn parents(&self, row: usize) -> (usize, usize, Move) {
        let damping = self.dampings.map_or(1.0, |dampings| dampings[row]);
        let by = Move {
            step: self.steps[row],
            damping,
            is_single: self.is_single,
            may_be_blank: self.may_be_blank,
        };
        (self.sources[row] as usize, self.neighbors[row] as usize, by)
    }

    fn fill<T: Cell, const MAY_BE_BLANK: bool>(self, input: ArrayView2<T>, output: ArrayViewMut2<T>) {
        compute(
            input,
            output,
            move |row| self.parents(row),
            |by, _, source, neighbor| source.toward(neighbor, Move { may_be_blank: MAY_BE_BLANK, ..by }),
        );
    }
}

/// `fill` for a `value` that computes. Floats do that in the CPU's widest vectors.
#[inline(always)]
fn compute<T: Cell, C: Copy>(
    input: ArrayView2<T>,
    output: ArrayViewMut2<T>,
    parents: impl Fn(usize) -> (usize, usize, C),
    value: impl Fn(C, usize, T, T) -> T,
) {
    if T::IS_FLOAT {
        dispatch!(simd::level(), _ => fill(input, output, parents, value));
    } else {
        fill(input, output, parents, value);
    }
}

impl<T: Cell> Recipe<T, T> for Interpolation<'_> {
    fn apply(&self, input: ArrayView2<T>, output: ArrayViewMut2<T>, _: usize) {
        // Each loop is compiled for its own constant.
        if T::IS_FLOAT && self.may_be_blank {
            self.fill::<T, true>(input, output);
        } else {
            self.fill::<T, false>(input, output);
        }
    }
}

/// source + offset. Offsets leave a constant column untouched, even one too large for a float.
pub struct Displacement<'a> {
    pub sources: Vec<usize>,
    /// A row of `width` for each source.
    pub offsets: Floats,
    pub width: usize,
    /// The lowest and the highest value to write in each column.
    pub bounds: Option<[&'a [Limit]; 2]>,
}

impl<T: Cell> Recipe<T, T> for Displacement<'_> {
    fn apply(&self, input: ArrayView2<T>, output: ArrayViewMut2<T>, first_column: usize) {
        let width = input.ncols();
        let offsets = |row: usize| &self.offsets[row * self.width + first_column..][..width];
        let parents = |row| (self.sources[row], self.sources[row], offsets(row));
        let Some(bounds) = self.bounds else {
            return compute(input, output, parents, |offsets, column, source, _| {
                source.shifted(offsets[column])
            });
        };
        let [lowest, highest] = bounds.map(|limits| {
            limits[first_column..][..width].iter().copied().map(T::from_limit).collect::<Vec<_>>()
        });
        let (lowest, highest) = (&lowest[..width], &highest[..width]);
        compute(input, output, parents, move |offsets, column, source, _| {
            source.shifted(offsets[column]).clipped(lowest[column], highest[column])
        });
    }
}
