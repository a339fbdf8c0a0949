//! Runs a recipe over a table's blocks of columns, a chunk of result rows at a time.
//!
//! An array is one block and a data frame has one for each column, so both take the same path. All blocks
//! of a chunk are written together, while its row numbers and steps are in the cache.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, s};

use super::cell::Cell;
use crate::runtime::alloc::collected;
use crate::runtime::error::Result;
use crate::runtime::parallel::Team;

/// 256 KB of `f64`: a chunk stays in the second-level cache while it is transposed.
const CHUNK_CELLS: usize = 1 << 15;
/// Where a chunk is written column by column, fewer rows spend more time changing columns than writing them.
const LEAST_ROWS: usize = 256;
/// Where each result column is contiguous, nothing is transposed, and a longer chunk reads an input column
/// many times while it is in the cache. Measured on 784 columns of bytes.
const COLUMN_ROWS: usize = 4096;

/// How to make one chunk of result rows.
pub trait Recipe<I, O> {
    /// `first_column` is where the block starts among all the blocks.
    fn apply(&self, input: ArrayView2<I>, output: ArrayViewMut2<O>, first_column: usize);
}

type Job<'a, R> = Box<dyn FnOnce(&R, usize) + Send + 'a>;

/// An input block and the result block made from it, whatever their types.
pub trait Pairing<'a, R>: Send {
    fn width(&self) -> usize;

    fn is_row_major(&self) -> bool;

    fn writes_whole_columns(&self) -> bool;

    fn into_jobs(self: Box<Self>, rows: usize) -> Box<dyn Iterator<Item = Job<'a, R>> + 'a>;
}

pub type Pairings<'a, R> = Vec<Box<dyn Pairing<'a, R> + 'a>>;

impl<'a, I: Sync, O: Send, R: Recipe<I, O> + 'a> Pairing<'a, R>
    for (ArrayView2<'a, I>, ArrayViewMut2<'a, O>)
{
    fn width(&self) -> usize {
        self.0.ncols()
    }

    fn is_row_major(&self) -> bool {
        is_row_major(&self.0, &self.1)
    }

    fn writes_whole_columns(&self) -> bool {
        self.1.strides()[0] == 1
    }

    fn into_jobs(self: Box<Self>, rows: usize) -> Box<dyn Iterator<Item = Job<'a, R>> + 'a> {
        let (input, output) = *self;
        let job = move |chunk| Box::new(move |recipe: &R, first| recipe.apply(input, chunk, first)) as Job<R>;
        Box::new(output.into_axis_chunks_iter_mut(Axis(0), rows).map(job))
    }
}

fn is_row_major<I, O>(input: &ArrayView2<I>, output: &ArrayViewMut2<O>) -> bool {
    input.ncols() > 1 && input.strides()[1] == 1 && output.strides()[1] == 1
}

fn chunks(rows: usize, width: usize, least_rows: usize) -> (usize, impl Iterator<Item = Range<usize>>) {
    let size = (CHUNK_CELLS / width.max(1)).max(least_rows);
    (size, (0..rows).step_by(size).map(move |start| start..(start + size).min(rows)))
}

/// Fills `rows` result rows of every pairing, with the recipe that `slice` gives for each chunk at no cost.
pub fn write<R>(
    team: &Team,
    pairings: Pairings<R>,
    rows: usize,
    slice: impl Fn(Range<usize>) -> R + Sync,
) -> Result<()> {
    let mut least_rows = LEAST_ROWS;
    if pairings.iter().all(|pairing| pairing.writes_whole_columns()) {
        // Each thread still gets a few chunks.
        least_rows = (rows / (4 * team.threads())).clamp(LEAST_ROWS, COLUMN_ROWS);
    }
    write_chunks(team, pairings, rows, 1, least_rows, |range| Ok(slice(range)))
}

/// The same for a recipe that holds a number for each cell, so that its chunks have to be short. It is
/// worth preparing only for `least_rows` or more.
pub fn write_prepared<R>(
    team: &Team,
    pairings: Pairings<R>,
    rows: usize,
    least_rows: usize,
    prepare: impl Fn(Range<usize>) -> Result<R> + Sync,
) -> Result<()> {
    write_chunks(team, pairings, rows, least_rows, least_rows.max(LEAST_ROWS), prepare)
}

/// A chunk has at least `least_rows`, or `least_in_columns` if some block is written column by column.
fn write_chunks<R>(
    team: &Team,
    pairings: Pairings<R>,
    rows: usize,
    least_rows: usize,
    least_in_columns: usize,
    prepare: impl Fn(Range<usize>) -> Result<R> + Sync,
) -> Result<()> {
    let widths: Vec<_> = pairings.iter().map(|pairing| pairing.width()).collect();
    let least_rows =
        if pairings.iter().all(|pairing| pairing.is_row_major()) { least_rows } else { least_in_columns };
    let (size, ranges) = chunks(rows, widths.iter().sum(), least_rows);
    let mut columns: Vec<_> = pairings.into_iter().map(|pairing| pairing.into_jobs(size)).collect();
    let chunks =
        ranges.map(|range| (range, columns.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>()));
    team.map(chunks, |(range, jobs)| {
        let (recipe, mut first_column) = (prepare(range)?, 0);
        for (job, width) in jobs.into_iter().zip(&widths) {
            job(&recipe, first_column);
            first_column += width;
        }
        Ok(())
    })?;
    Ok(())
}

/// Sets each result cell to `value(context, column, a, b)`, where `parents(row)` names the two input rows
/// that `a` and `b` come from and the row's context.
#[inline(always)]
pub fn fill<I: Copy, O, C: Copy>(
    input: ArrayView2<I>,
    mut output: ArrayViewMut2<O>,
    parents: impl Fn(usize) -> (usize, usize, C),
    value: impl Fn(C, usize, I, I) -> O,
) {
    let width = input.ncols();
    if is_row_major(&input, &output) {
        let whole = input.to_slice();
        let input_row = |row: usize| match whole {
            Some(whole) => &whole[row * width..][..width],
            None => input.index_axis_move(Axis(0), row).to_slice().expect("the stride is 1"),
        };
        for (row, out) in output.outer_iter_mut().enumerate() {
            let (a, b, context) = parents(row);
            let cells = out
                .into_slice()
                .expect("the stride is 1")
                .iter_mut()
                .zip(input_row(a).iter().zip(input_row(b)));
            for (column, (out, (&a, &b))) in cells.enumerate() {
                *out = value(context, column, a, b);
            }
        }
    } else {
        for (column, (input, mut output)) in input.columns().into_iter().zip(output.columns_mut()).enumerate()
        {
            for row in 0..output.len() {
                let (a, b, context) = parents(row);
                output[row] = value(context, column, input[a], input[b]);
            }
        }
    }
}

/// A block that can be checked for NaN and infinity.
pub trait Checked: Sync + Send {
    fn shape(&self) -> (usize, usize);

    fn is_finite(&self, rows: Range<usize>) -> bool;
}

impl<T: Cell> Checked for ArrayView2<'_, T> {
    fn shape(&self) -> (usize, usize) {
        self.dim()
    }

    fn is_finite(&self, rows: Range<usize>) -> bool {
        // Zero times a number is zero, and times anything else NaN. Unlike a search, a sum vectorises.
        let all_finite = |cells: &[T]| {
            let mut sums = [0.0; 16];
            let (chunks, rest) = cells.as_chunks::<16>();
            for chunk in chunks {
                sums.iter_mut().zip(chunk).for_each(|(sum, cell)| *sum += cell.to_f64() * 0.0);
            }
            sums.iter().all(|&sum| sum == 0.0) && rest.iter().all(|cell| cell.to_f64().is_finite())
        };
        let chunk = self.slice(s![rows, ..]);
        let along = Axis(usize::from(chunk.strides()[0] != 1));
        let by_lane = || {
            chunk.lanes(along).into_iter().all(|lane| {
                lane.as_slice().map_or_else(|| lane.iter().all(|cell| cell.to_f64().is_finite()), all_finite)
            })
        };
        !T::IS_FLOAT || chunk.as_slice_memory_order().map_or_else(by_lane, all_finite)
    }
}

pub fn all_finite(team: &Team, blocks: &[Box<dyn Checked + '_>]) -> Result<bool> {
    let rows = blocks.first().map_or(0, |block| block.shape().0);
    let ranges =
        collected(chunks(rows, blocks.iter().map(|block| block.shape().1).sum::<usize>() / 4, LEAST_ROWS).1)?;
    let verdicts =
        team.map(ranges.into_iter(), |range| Ok(blocks.iter().all(|block| block.is_finite(range.clone()))))?;
    Ok(!verdicts.contains(&false))
}
