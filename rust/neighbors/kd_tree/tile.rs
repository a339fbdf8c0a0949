//! The integer scores of a few queries against a few vectors of rows, held in registers.

use fearless_simd::{Simd, prelude::*};

use crate::neighbors::top_k::lists::SLOTS;
use crate::runtime::simd::Aligned;

/// The rows of a panel.
pub const PANEL: usize = 64;

/// One `i32` for each row of a panel. It may hold a pair of `i16`s.
pub type Line = Aligned<[i32; PANEL]>;
/// The scores of a `GROUP` of queries.
pub type Tile<S, const GROUP: usize, const VECTORS: usize> = [[<S as Simd>::i32s; VECTORS]; GROUP];

/// The lanes of `line` from `first` on.
#[inline(always)]
pub fn vectors<S: Simd, const VECTORS: usize>(simd: S, line: &Line, first: usize) -> [S::i32s; VECTORS] {
    let mut loaded = [S::i32s::splat(simd, 0); VECTORS];
    for (vector, loaded) in loaded.iter_mut().enumerate() {
        *loaded = S::i32s::from_slice(simd, &line[first + vector * S::i32s::LEN..][..S::i32s::LEN]);
    }
    loaded
}

/// Takes the next `GROUP` slots out of `waiting`, which is not empty. The last group repeats its first.
#[inline(always)]
pub fn next_group<const GROUP: usize>(waiting: &mut u64) -> [usize; GROUP] {
    let mut slots = [waiting.trailing_zeros() as usize % SLOTS; GROUP];
    for slot in &mut slots {
        *slot = if *waiting == 0 { *slot } else { waiting.trailing_zeros() as usize % SLOTS };
        *waiting &= waiting.wrapping_sub(1);
    }
    slots
}
