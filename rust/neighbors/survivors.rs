//! The rows of a leaf that a block's queries could not rule out, handed over best first.
//!
//! Taking the best first tightens a query's bound soonest, so few of the rest survive it. And queries take
//! turns, because each step depends on the same query's last: turns let the CPU overlap them.

use fearless_simd::{Simd, prelude::*};

use super::shortlist::SLOTS;
use crate::simd::{Aligned, set_bits};

/// The most rows that are scored together.
pub const PANEL: usize = 64;
/// The low bits of a key name its lane, which makes keys distinct and only rounds scores up.
const LANE_BITS: i32 = PANEL as i32 - 1;

/// One `i32` for each row of a panel or each query of a block.
pub type Line = Aligned<[i32; PANEL]>;

pub struct Survivors {
    keys: [Line; SLOTS],
    best: [i32; SLOTS],
    waiting: u64,
}

impl Survivors {
    pub fn new() -> Self {
        Self { keys: [Aligned([0; PANEL]); SLOTS], best: [0; SLOTS], waiting: 0 }
    }

    /// Notes the scores of a query for which some row has reached the bar. Higher is closer.
    #[inline(always)]
    pub fn note<S: Simd>(&mut self, simd: S, slot: usize, scores: impl Iterator<Item = S::i32s>) {
        let mut best = S::i32s::splat(simd, i32::MIN);
        for (first, scores) in (0..).step_by(S::i32s::LEN).zip(scores) {
            let keys = (scores | LANE_BITS) - S::i32s::from_fn(simd, |lane| (first + lane) as i32);
            keys.store_slice(&mut self.keys[slot % SLOTS][first..][..S::i32s::LEN]);
            best = best.max(keys);
        }
        self.best[slot % SLOTS] = best.reduce_max();
        self.waiting |= 1 << slot;
    }

    /// Calls `take(slot, lane)`, which returns the query's new bar, for each of `lanes` rows that reaches it.
    #[inline(always)]
    pub fn drain<S: Simd>(&mut self, simd: S, lanes: usize, mut take: impl FnMut(usize, usize) -> i32) {
        while self.waiting != 0 {
            for slot in set_bits(self.waiting).map(|slot| slot % SLOTS) {
                let key = self.best[slot];
                // Less this key, the keys below it wrap around to the top, with the next best highest.
                let mut gaps = S::u32s::splat(simd, 0);
                for keys in self.keys[slot][..lanes].chunks_exact(S::i32s::LEN) {
                    gaps = gaps.max((S::i32s::from_slice(simd, keys) - key).bitcast::<S::u32s>());
                }
                let next = key.wrapping_add(gaps.reduce_max() as i32);
                let bar = take(slot, (LANE_BITS - (key & LANE_BITS)) as usize);
                self.best[slot] = next;
                self.waiting ^= (u64::from(next >= key) | u64::from((next | LANE_BITS) < bar)) << slot;
            }
        }
    }
}
