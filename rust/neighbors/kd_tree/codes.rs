//! Level codes packed into lines, and how many of them differ between queries and rows.

use fearless_simd::{Simd, prelude::*};

use super::tile::{Line, Tile, vectors};
use crate::distance::points::Dense;

/// Mismatches are counted in an `i16`.
pub const MOST_CATEGORIES: usize = i16::MAX as usize;

/// How a subtree stores the level codes at the end of its rows.
#[derive(Clone, Copy)]
pub struct Codes {
    columns: usize,
    /// Whether two codes share an `i32`.
    are_paired: bool,
}

impl Codes {
    pub fn new(points: Dense, rows: &[u32], columns: usize) -> Self {
        // The ends of the `i16` range are left for queries whose codes are beyond it.
        let are_small = |&row: &u32| {
            (points.width - columns..points.width)
                .all(|column| points.at(row, column).abs() < i16::MAX.into())
        };
        Self { columns, are_paired: columns == 0 || rows.iter().all(are_small) }
    }

    /// The `i32`s that hold a row's codes.
    #[inline(always)]
    pub fn words(self) -> usize {
        if self.are_paired { self.columns.div_ceil(2) } else { self.columns }
    }

    /// Packs the codes at the start of `values`.
    #[inline(always)]
    pub fn pack(self, values: &[f64], words: &mut [i32]) {
        let values = &values[..self.columns];
        if self.are_paired {
            for (word, pair) in words.iter_mut().zip(values.chunks(2)) {
                *word = pair.iter().fold(0, |word, &code| word << 16 | i32::from(code as i16 as u16));
            }
        } else {
            words.iter_mut().zip(values).for_each(|(word, &code)| *word = code as i32);
        }
    }

    /// For each of the `queries`, how many codes differ from those of the rows in `lines` from `first` on.
    #[inline(always)]
    pub fn mismatches<S: Simd, const GROUP: usize, const VECTORS: usize>(
        self,
        simd: S,
        lines: &[Line],
        first: usize,
        queries: [&[i32]; GROUP],
    ) -> Tile<S, GROUP, VECTORS> {
        // Each count starts as if all differed, because a match is the cheaper one to detect.
        let all = if self.are_paired { lines.len() as i32 * 0x1_0001 } else { lines.len() as i32 };
        let mut counts = [[S::i32s::splat(simd, all); VECTORS]; GROUP];
        if self.are_paired {
            for (at, line) in lines.iter().enumerate() {
                let rows = vectors::<S, VECTORS>(simd, line, first);
                for member in 0..GROUP {
                    let query: S::i16s = S::i32s::splat(simd, queries[member][at]).bitcast();
                    for (count, rows) in counts[member].iter_mut().zip(rows) {
                        let halves: S::i16s = count.bitcast();
                        *count =
                            query.simd_eq(rows.bitcast::<S::i16s>()).select(halves - 1, halves).bitcast();
                    }
                }
            }
        } else {
            for (at, line) in lines.iter().enumerate() {
                let rows = vectors::<S, VECTORS>(simd, line, first);
                for member in 0..GROUP {
                    for (count, rows) in counts[member].iter_mut().zip(rows) {
                        *count = rows.simd_eq(queries[member][at]).select(*count - 1, *count);
                    }
                }
            }
        }
        for count in counts.as_flattened_mut() {
            *count = count.bitcast::<S::i16s>().pairwise_dot_product(S::i16s::splat(simd, 1));
        }
        counts
    }
}
