//! Leaves of 32 rows, stored column by column and scanned in full precision.

use std::ops::Range;

use fearless_simd::{Simd, dispatch, prelude::*};

use super::Settings;
use super::candidate::{Estimate, score};
use super::layout::Shape;
use super::metric::{self, Column, LANES};
use super::shortlist::Shortlists;
use super::tree::{Patch, Visit};
use crate::error::Result;
use crate::parallel::Team;
use crate::points::Dense;
use crate::simd::{Aligned, set_bits};

pub const SHAPE: Shape = Shape { leaf: LANES, unit: LANES };

/// Sorting a row into the tree costs about as much as scanning it for this many queries.
pub const QUERIES_WORTH_SORTING: usize = 400;

pub struct Exact {
    columns: Vec<Column>,
}

/// Each query's distances to the current leaf, and the keys that order them.
pub struct Measured {
    distances: [Column; LANES],
    keys: [Aligned<[i32; LANES]>; LANES],
}

impl Patch for Exact {
    type Scratch = Measured;

    fn pack(_: &Team, points: Dense, rows: &[u32], settings: Settings) -> Result<Self> {
        Ok(Self { columns: dispatch!(settings.level, simd => metric::panels(simd, points, rows))? })
    }

    fn scratch(_: usize, _: usize) -> Result<Measured> {
        Ok(Measured { distances: [Aligned([0.0; LANES]); LANES], keys: [Aligned([0; LANES]); LANES] })
    }

    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        visit: Visit,
        leaf: Range<usize>,
        measured: &mut Measured,
        lists: &mut Shortlists,
    ) {
        let Visit { block, metric, rows, active } = visit;
        let columns = &self.columns[leaf.start / LANES * block.width..][..block.width];
        let mut passing = 0;
        for slot in set_bits(active) {
            let distances = metric.to_row(simd, columns, block.row(slot));
            metric::store(distances, &mut measured.distances[slot % LANES]);
            passing |=
                u64::from(metric::at_most(distances, metric::splat(simd, lists.bounds[slot])) != 0) << slot;
        }
        measured.offer(simd, passing, &rows[leaf], lists);
    }
}

impl Measured {
    /// Offers the `waiting` queries their rows, nearest first, until their bounds rule out the rest. For so few
    /// rows that is quicker than the `sieve`. Queries take turns, so that their steps overlap in the CPU.
    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, mut waiting: u64, rows: &[u32], lists: &mut Shortlists) {
        // The low bits of a key name its lane, which makes keys distinct and only rounds scores up.
        const LANE_BITS: i32 = LANES as i32 - 1;
        let mut best = [0; LANES];
        for slot in set_bits(waiting).map(|slot| slot % LANES) {
            let distances = *self.distances[slot];
            for (lane, key) in self.keys[slot].iter_mut().enumerate() {
                *key = (score(distances[lane]) | LANE_BITS) - lane as i32;
            }
            best[slot] = self.keys[slot].iter().copied().fold(i32::MIN, i32::max);
        }
        while waiting != 0 {
            for slot in set_bits(waiting).map(|slot| slot % LANES) {
                let key = best[slot];
                // Less this key, the keys below it wrap around to the top, with the next best highest.
                let mut gaps = S::u32s::splat(simd, 0);
                for keys in self.keys[slot].chunks_exact(S::i32s::LEN) {
                    gaps = gaps.max((S::i32s::from_slice(simd, keys) - key).bitcast::<S::u32s>());
                }
                best[slot] = key.wrapping_add(gaps.reduce_max() as i32);
                let lane = (LANE_BITS - (key & LANE_BITS)) as usize;
                if let Some(&row) = rows.get(lane) {
                    lists.admit(simd, slot, Estimate::exact(self.distances[slot][lane], row));
                }
                let bar = score(lists.tighten(simd, slot));
                waiting ^= (u64::from(best[slot] >= key) | u64::from((best[slot] | LANE_BITS) < bar)) << slot;
            }
        }
    }
}
