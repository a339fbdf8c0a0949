//! Leaves of 32 rows, stored column by column and scanned in full precision.

use fearless_simd::Simd;

use super::layout::Shape;
use super::metric::{self, Column, LANES};
use super::shortlist::Shortlists;
use super::tree::{Block, Leaf, Patch};
use crate::error::{Result, filled};
use crate::points::{Dense, with_row};
use crate::simd::{Aligned, low_bits, set_bits};

pub const SHAPE: Shape = Shape { leaf: LANES, unit: LANES };

pub struct Exact {
    pub columns: Vec<Column>,
}

impl Patch for Exact {
    type Scratch = ();

    #[inline(always)]
    fn pack<S: Simd>(_: S, points: Dense, rows: &[u32]) -> Result<Self> {
        let mut columns = filled(rows.len().div_ceil(LANES) * points.width, Aligned([0.0; LANES]))?;
        for (leaf, rows) in columns.chunks_exact_mut(points.width).zip(rows.chunks(LANES)) {
            for (lane, &row) in rows.iter().enumerate() {
                with_row!(points, row, values => for (column, &value) in leaf.iter_mut().zip(values) {
                    column[lane] = value.into();
                });
            }
        }
        Ok(Self { columns })
    }

    fn scratch(_: usize) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn enter<S: Simd>(&self, _: S, _: &Block, _: u64, (): &mut ()) {}

    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        leaf: Leaf,
        block: &Block,
        active: u64,
        (): &mut (),
        lists: &mut Shortlists,
    ) {
        let columns = &self.columns[leaf.offset / LANES * block.width..][..block.width];
        let mut stored = Aligned([0.0; LANES]);
        for slot in set_bits(active) {
            let distances = leaf.metric.to_row(simd, columns, block.row(slot));
            metric::store(distances, &mut stored);
            let mut left = low_bits(leaf.rows.len());
            loop {
                left &= metric::at_most(distances, metric::splat(simd, lists.bounds[slot]));
                let Some(lane) = set_bits(left).next() else { break };
                lists.offer(slot, stored[lane % LANES], leaf.rows[lane]);
                left &= left - 1;
            }
        }
    }
}
