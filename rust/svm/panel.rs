//! A block of rows, laid out so that the kernel between any one row and all of them is quick.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use foldhash::HashMap;

use super::kernel::{Kernel, from_dots};
use super::{TILE, Tile, set, tiles};
use crate::error::{Result, filled};
use crate::points::{Dense, Points, Sparse, Values, with_row};
use crate::simd::Aligned;

/// Few enough that a problem of some hundred wide rows is still shared among threads.
const DENSE_ROWS: usize = 4 * TILE;
/// Enough to hide the look-up of each column, while the dot products stay in the first-level cache.
const SPARSE_ROWS: usize = 32 * TILE;
/// A sparse column is held in full once one row in this many has it: a vector costs what one entry does.
const FULL_COLUMN_SHARE: usize = 8;

pub struct Panel {
    squared_norms: Vec<Tile<f64>>,
    layout: Layout,
}

enum Layout {
    /// Tile by tile, and within a tile column by column.
    Dense(Vec<Tile<f64>>),
    Sparse(InvertedIndex),
}

struct InvertedIndex {
    columns: HashMap<i32, Column>,
    full: Vec<Tile<f64>>,
    entries: Vec<(u32, f64)>,
}

#[derive(Clone)]
enum Column {
    /// Its first tile in `full`.
    Full(usize),
    Entries(Range<usize>),
}

/// The rows whose kernel values are wanted. They belong to `kernel`, which need not be the panel's.
#[derive(Clone, Copy)]
pub struct Queries<'a> {
    pub kernel: &'a Kernel<'a>,
    pub rows: &'a [u32],
}

impl Panel {
    /// The most rows in a panel, a whole number of tiles.
    pub fn capacity(kernel: &Kernel) -> usize {
        match kernel.points {
            Points::Dense(_) => DENSE_ROWS,
            Points::Sparse(_) => SPARSE_ROWS,
        }
    }

    pub fn new(kernel: &Kernel, rows: &[u32]) -> Result<Self> {
        // The padding is infinitely far away, so its kernel values are zero.
        let mut squared_norms = tiles(rows.len(), f64::INFINITY)?;
        for (position, &row) in rows.iter().enumerate() {
            set(&mut squared_norms, position, kernel.squared_norms[row as usize]);
        }
        let layout = match kernel.points {
            Points::Dense(dense) => Layout::Dense(transposed(dense, rows)?),
            Points::Sparse(sparse) => Layout::Sparse(InvertedIndex::new(sparse, rows)?),
        };
        Ok(Self { squared_norms, layout })
    }

    /// Writes each query's kernel values into its own `out`, from tile `first` on.
    pub fn evaluate(&self, queries: Queries, first: usize, outs: &mut [&mut [Tile<f32>]]) {
        let level = queries.kernel.level;
        match (&self.layout, queries.kernel.points) {
            (Layout::Dense(columns), Points::Dense(dense)) => {
                let block = DenseBlock { panel: self, columns, kernel: queries.kernel, first };
                match dense.values {
                    Values::Single(values) => dispatch!(level, simd => block.all(simd, values, queries.rows, outs)),
                    Values::Double(values) => dispatch!(level, simd => block.all(simd, values, queries.rows, outs)),
                }
            }
            (Layout::Sparse(index), Points::Sparse(sparse)) => {
                for (&row, out) in queries.rows.iter().zip(outs) {
                    let (norm, out) = (queries.kernel.squared_norms[row as usize], &mut out[first..]);
                    let mut dots = [Aligned([0.0; TILE]); SPARSE_ROWS / TILE];
                    let dots = &mut dots[..self.squared_norms.len()];
                    dispatch!(level, simd => {
                        index.add_products(sparse.row(row), dots);
                        self.finish(simd, queries.kernel.gamma, norm, dots, out);
                    });
                }
            }
            _ => unreachable!("dense and sparse rows are never compared"),
        }
    }

    #[inline(always)]
    fn finish<S: Simd>(&self, simd: S, gamma: f64, norm: f64, dots: &[Tile<f64>], out: &mut [Tile<f32>]) {
        let lanes = S::f64s::LEN;
        for ((dots, norms), out) in dots.iter().zip(&self.squared_norms).zip(out) {
            for lane in (0..TILE).step_by(2 * lanes) {
                let low = S::f64s::from_slice(simd, &dots[lane..lane + lanes]);
                let high = S::f64s::from_slice(simd, &dots[lane + lanes..lane + 2 * lanes]);
                from_dots(simd, gamma, (norm, &norms[lane..]), [low, high], &mut out[lane..]);
            }
        }
    }
}

fn transposed(dense: Dense, rows: &[u32]) -> Result<Vec<Tile<f64>>> {
    let mut columns = tiles(rows.len().next_multiple_of(TILE) * dense.width, 0.0)?;
    for (rows, columns) in rows.chunks(TILE).zip(columns.chunks_mut(dense.width)) {
        for (lane, &row) in rows.iter().enumerate() {
            with_row!(dense, row, values => {
                columns.iter_mut().zip(values).for_each(|(column, &value)| column[lane] = value.into());
            });
        }
    }
    Ok(columns)
}

struct DenseBlock<'a> {
    panel: &'a Panel,
    columns: &'a [Tile<f64>],
    kernel: &'a Kernel<'a>,
    first: usize,
}

impl DenseBlock<'_> {
    #[inline(always)]
    fn all<S: Simd, T: Copy + Into<f64>>(
        &self,
        simd: S,
        values: &[T],
        rows: &[u32],
        outs: &mut [&mut [Tile<f32>]],
    ) {
        let (groups, singles) = rows.as_chunks::<4>();
        let (group_outs, single_outs) = outs.split_at_mut(4 * groups.len());
        for tile in 0..self.panel.squared_norms.len() {
            // Eight running sums at most, which AVX2 can keep in registers.
            for (&rows, outs) in groups.iter().zip(group_outs.chunks_mut(4)) {
                self.tile::<S, T, 4, 1>(simd, tile, values, rows, outs);
            }
            for (&row, outs) in singles.iter().zip(single_outs.chunks_mut(1)) {
                self.tile::<S, T, 1, 2>(simd, tile, values, [row], outs);
            }
        }
    }

    /// Takes `QUERIES` rows against one tile, `PAIRS` pairs of vectors at a time.
    #[inline(always)]
    fn tile<S: Simd, T: Copy + Into<f64>, const QUERIES: usize, const PAIRS: usize>(
        &self,
        simd: S,
        tile: usize,
        values: &[T],
        rows: [u32; QUERIES],
        outs: &mut [&mut [Tile<f32>]],
    ) {
        let (lanes, width) = (S::f64s::LEN, self.kernel.points.width());
        let columns = &self.columns[tile * width..][..width];
        let mut queries = [&values[..width]; QUERIES];
        for (query, row) in queries.iter_mut().zip(rows) {
            *query = &values[row as usize * width..][..width];
        }

        for start in (0..TILE).step_by(2 * PAIRS * lanes) {
            let mut dots = [[[S::f64s::splat(simd, 0.0); 2]; PAIRS]; QUERIES];
            for (column, theirs) in columns.iter().enumerate() {
                let theirs = &theirs[start..start + 2 * PAIRS * lanes];
                for (dots, query) in dots.iter_mut().zip(queries) {
                    let ours: f64 = query[column].into();
                    for (vector, dot) in dots.as_flattened_mut().iter_mut().enumerate() {
                        *dot += S::f64s::from_slice(simd, &theirs[vector * lanes..][..lanes]) * ours;
                    }
                }
            }
            for ((dots, row), out) in dots.into_iter().zip(rows).zip(&mut *outs) {
                for (pair, dots) in dots.into_iter().enumerate() {
                    let lane = start + 2 * pair * lanes;
                    let norms = (self.kernel.squared_norms[row as usize], &self.panel.squared_norms[tile][lane..]);
                    from_dots(simd, self.kernel.gamma, norms, dots, &mut out[self.first + tile][lane..]);
                }
            }
        }
    }
}

impl InvertedIndex {
    fn new(sparse: Sparse, rows: &[u32]) -> Result<Self> {
        // Each range first counts its column's entries, and then grows again as they are placed.
        let mut columns = HashMap::default();
        for &column in rows.iter().flat_map(|&row| sparse.row(row).0) {
            if let Column::Entries(range) = columns.entry(column).or_insert(Column::Entries(0..0)) {
                range.end += 1;
            }
        }
        let (mut full_tiles, mut entry_count) = (0, 0);
        for column in columns.values_mut() {
            let Column::Entries(Range { end: count, .. }) = *column else { continue };
            if count * FULL_COLUMN_SHARE >= rows.len().next_multiple_of(TILE) {
                *column = Column::Full(full_tiles);
                full_tiles += rows.len().div_ceil(TILE);
            } else {
                *column = Column::Entries(entry_count..entry_count);
                entry_count += count;
            }
        }

        let (mut full, mut entries) = (tiles(full_tiles * TILE, 0.0)?, filled(entry_count, (0, 0.0))?);
        for (position, (stored, values)) in rows.iter().map(|&row| sparse.row(row)).enumerate() {
            for (column, &value) in stored.iter().zip(values) {
                match columns.get_mut(column).expect("every column was counted") {
                    Column::Full(first) => set(&mut full[*first..], position, value),
                    Column::Entries(range) => {
                        entries[range.end] = (position as u32, value);
                        range.end += 1;
                    }
                }
            }
        }
        Ok(Self { columns, full, entries })
    }

    /// Columns ascend, so each dot product is the same sum that dense rows would give.
    #[inline(always)]
    fn add_products(&self, (columns, values): (&[i32], &[f64]), dots: &mut [Tile<f64>]) {
        for (column, &ours) in columns.iter().zip(values) {
            match self.columns.get(column) {
                None => {}
                Some(Column::Full(first)) => {
                    for (dots, &theirs) in dots.iter_mut().zip(&self.full[*first..]) {
                        for lane in 0..TILE {
                            dots[lane] += theirs[lane] * ours;
                        }
                    }
                }
                Some(Column::Entries(range)) => {
                    for &(position, theirs) in &self.entries[range.clone()] {
                        dots[position as usize / TILE][position as usize % TILE] += theirs * ours;
                    }
                }
            }
        }
    }
}
