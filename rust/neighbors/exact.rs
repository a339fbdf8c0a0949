//! Leaves of 32 rows, stored column by column and scanned in full precision.

use fearless_simd::{Simd, prelude::*};

use super::layout::Shape;
use super::metric::{self, Column, LANES};
use super::shortlist::{SLOTS, Shortlists};
use super::survivors::Survivors;
use super::tree::{Block, Leaf, Patch};
use crate::error::Result;
use crate::simd::{Aligned, set_bits};

pub const SHAPE: Shape = Shape { leaf: LANES, unit: LANES };

/// Sorting a row into the tree costs about as much as scanning it for this many queries.
pub const QUERIES_WORTH_SORTING: usize = 400;

pub struct Exact {
    columns: Vec<Column>,
}

impl Patch for Exact {
    /// Each query's distances to the current leaf.
    type Scratch = [Column; LANES];

    #[inline(always)]
    fn pack<S: Simd>(_: S, columns: Vec<Column>, _: usize, _: usize) -> Result<Self> {
        Ok(Self { columns })
    }

    fn scratch(_: usize) -> Result<Self::Scratch> {
        Ok([Aligned([0.0; LANES]); LANES])
    }

    #[inline(always)]
    fn enter<S: Simd>(&self, _: S, _: &Block, _: u64, _: &[f64; SLOTS], _: &mut Self::Scratch) {}

    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        leaf: Leaf,
        block: &Block,
        stored: &mut Self::Scratch,
        survivors: &mut Survivors,
        lists: &mut Shortlists,
    ) {
        let columns = &self.columns[leaf.offset / LANES * block.width..][..block.width];
        let mut passing = 0;
        for slot in set_bits(leaf.active) {
            let distances = leaf.metric.to_row(simd, columns, block.row(slot));
            metric::store(distances, &mut stored[slot % LANES]);
            passing |=
                u64::from(metric::at_most(distances, metric::splat(simd, lists.bounds[slot])) != 0) << slot;
        }
        for slot in set_bits(passing) {
            let mut scores = Aligned([0; LANES]);
            for (out, &distance) in scores.iter_mut().zip(stored[slot % LANES].iter()) {
                *out = score(distance);
            }
            survivors.note(
                simd,
                slot,
                scores.chunks_exact(S::i32s::LEN).map(
                    #[inline(always)]
                    |scores| S::i32s::from_slice(simd, scores),
                ),
            );
        }
        survivors.drain(
            simd,
            LANES,
            #[inline(always)]
            |slot, lane| {
                if let Some(&row) = leaf.rows.get(lane) {
                    lists.offer(slot, stored[slot % LANES][lane % LANES], row);
                }
                score(lists.bounds[slot])
            },
        );
    }
}

/// Falls as the distance grows, and for a closed query's negative bound is above any row's.
#[inline(always)]
fn score(distance: f64) -> i32 {
    !(distance.to_bits() >> 32) as i32
}
