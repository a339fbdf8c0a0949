//! Lines of scores that a block's queries could not rule out, and the order in which their rows are offered.
//!
//! A query with many such rows gets its best few first, which raises its threshold above nearly all the rest.
//! Each step runs for all the queries before the next starts: one query's steps wait for each other, but
//! different queries' overlap in the CPU.

use std::hint::select_unpredictable;

use fearless_simd::{Simd, i32x16, prelude::*};

use super::lists::{CandidateLists, SLOTS};
use crate::neighbors::candidate::Interval;
use crate::runtime::alloc::{filled, reserved};
use crate::runtime::error::Result;
use crate::runtime::simd::{Aligned, set_bits};

/// Below every real score. Higher scores are better.
const ABSENT: i32 = i32::MIN;
/// The threshold that every row reaches.
pub const NO_THRESHOLD: i32 = ABSENT + 1;

/// Up to this many rows are found among the best scores of 32 lanes; for more, lanes would hide too many.
const MOST_FROM_LANES: usize = 16;

#[derive(Clone, Copy, Default)]
struct Held {
    slot: u8,
    /// Where its scores are.
    line: u16,
    /// What the method calls the line.
    label: u32,
    /// The lanes that are still to be offered in this round.
    mask: u64,
}

pub struct ScoreBuffer<const LANES: usize> {
    /// Each query has `stride` lines, of which it fills `used` in turn.
    lines: Vec<Aligned<[i32; LANES]>>,
    stride: usize,
    used: [u8; SLOTS],
    /// For each query, the best held score in each of 32 lanes. They are different rows, and stand for the
    /// rest.
    tops: Vec<Aligned<[[i32; 16]; 2]>>,
    waiting: u64,
    held: Vec<Held>,
    marked: Vec<Held>,
    offers: Vec<(usize, Interval)>,
    /// Every row within a query's bound has at least this score.
    pub thresholds: [i32; SLOTS],
}

impl<const LANES: usize> ScoreBuffer<LANES> {
    /// Room for `lines` lines for each of `slots` queries.
    pub fn new(slots: usize, lines: usize) -> Result<Self> {
        // An odd stride spreads the queries over the cache's sets.
        let stride = lines | 1;
        Ok(Self {
            lines: filled(slots * stride, Aligned([0; LANES]))?,
            stride,
            used: [0; SLOTS],
            tops: filled(slots, Aligned([[ABSENT; 16]; 2]))?,
            waiting: 0,
            held: reserved(slots * lines)?,
            marked: filled(slots * lines, Held::default())?,
            offers: reserved(slots * lines)?,
            thresholds: [0; SLOTS],
        })
    }

    pub fn len(&self) -> usize {
        self.held.len()
    }

    /// The queries that hold a line.
    pub fn waiting(&self) -> u64 {
        self.waiting
    }

    /// Where the query's next scores go. They are overwritten unless they are held.
    #[inline(always)]
    pub fn next_line(&mut self, slot: usize) -> &mut [i32; LANES] {
        &mut self.lines[slot * self.stride + self.used[slot] as usize]
    }

    #[inline(always)]
    pub fn hold<S: Simd>(&mut self, simd: S, slot: usize, label: usize) {
        let line = slot * self.stride + self.used[slot] as usize;
        raise(simd, &mut self.tops[slot], &self.lines[line]);
        self.held.push(Held { slot: slot as u8, line: line as u16, label: label as u32, mask: 0 });
        self.used[slot] += 1;
        self.waiting |= 1 << slot;
    }

    /// Offers every held row that reaches its query's threshold, and raises the thresholds.
    ///
    /// `threshold_of(slot, bound)` makes a threshold. `interval(slot, label, lane, score)` is `None` for an
    /// empty lane.
    #[inline(always)]
    pub fn drain<S: Simd>(
        &mut self,
        simd: S,
        lists: &mut CandidateLists,
        threshold_of: impl Fn(usize, f64) -> i32,
        interval: impl Fn(usize, usize, usize, i32) -> Option<Interval>,
    ) {
        let mut wanted = lists.enough_rows();
        while self.waiting != 0 {
            let cuts = self.cuts(simd, wanted);
            self.offer_all(simd, &cuts, lists, &interval);
            for slot in set_bits(std::mem::take(&mut self.waiting)) {
                self.thresholds[slot] =
                    self.thresholds[slot].max(threshold_of(slot, lists.tighten(simd, slot)));
                self.waiting |= u64::from(self.thresholds[slot] < cuts[slot]) << slot;
                *self.tops[slot] = [[ABSENT; 16]; 2];
            }
            if self.waiting == 0 {
                break;
            }
            let mut kept = 0;
            for at in 0..self.held.len() {
                let held = self.held[at];
                self.held[kept] = held;
                kept += (self.waiting >> held.slot & 1) as usize;
            }
            self.held.truncate(kept);
            for held in &self.held {
                raise(simd, &mut self.tops[held.slot as usize], &self.lines[held.line as usize]);
            }
            wanted *= 2;
        }
        self.held.clear();
        self.used = [0; SLOTS];
    }

    /// For each query, a threshold that lets `wanted` rows through and not many more, or its own if that is
    /// higher.
    #[inline(always)]
    fn cuts<S: Simd>(&self, simd: S, wanted: usize) -> [i32; SLOTS] {
        let mut cuts = self.thresholds;
        let mut crowded = 0;
        for slot in set_bits(self.waiting) {
            let lanes = reaching(simd, self.tops[slot].as_flattened(), cuts[slot]).count_ones() as usize;
            crowded |= u64::from(lanes > (wanted + 2).min(24)) << slot;
        }
        for slot in set_bits(crowded) {
            let [even, odd] = self.tops[slot].map(|tops| i32x16::load_array(simd, tops));
            cuts[slot] = cuts[slot].max(match wanted {
                ..=4 => nth_best([even.max(odd)], wanted),
                5..=MOST_FROM_LANES => nth_best([even, odd], wanted),
                _ => bisect(
                    simd,
                    &self.lines[slot * self.stride..][..self.used[slot] as usize],
                    cuts[slot],
                    wanted,
                ),
            });
        }
        cuts
    }

    /// Each pass offers one row of every line, so that no branch depends on how many rows a line has.
    #[inline(always)]
    fn offer_all<S: Simd>(
        &mut self,
        simd: S,
        cuts: &[i32; SLOTS],
        lists: &mut CandidateLists,
        interval: &impl Fn(usize, usize, usize, i32) -> Option<Interval>,
    ) {
        let marked = &mut self.marked[..];
        let mut count = 0;
        for &held in &self.held {
            let mask = reaching(simd, &*self.lines[held.line as usize], cuts[held.slot as usize % SLOTS]);
            marked[count] = Held { mask, ..held };
            count += usize::from(mask != 0);
        }
        while count > 0 {
            self.offers.clear();
            for at in 0..std::mem::take(&mut count) {
                let held = marked[at];
                let (slot, lane) = (held.slot as usize % SLOTS, held.mask.trailing_zeros() as usize % LANES);
                let mask = held.mask & held.mask.wrapping_sub(1);
                marked[count] = Held { mask, ..held };
                count += usize::from(mask != 0);
                let score = std::mem::replace(&mut self.lines[held.line as usize][lane], ABSENT);
                if let Some(interval) = interval(slot, held.label as usize, lane, score) {
                    self.offers.push((slot, interval));
                }
            }
            lists.offer(simd, &mut self.offers);
        }
    }
}

#[inline(always)]
fn vectors<S: Simd>(simd: S, scores: &[i32]) -> impl Iterator<Item = i32x16<S>> {
    scores.as_chunks().0.iter().map(
        #[inline(always)]
        move |part| i32x16::load_array_ref(simd, part),
    )
}

/// One bit for each of up to 64 `scores` that reaches `threshold`.
#[inline(always)]
fn reaching<S: Simd>(simd: S, scores: &[i32], threshold: i32) -> u64 {
    let mut mask = 0;
    for (at, part) in vectors(simd, scores).enumerate() {
        mask |= part.simd_ge(threshold).to_bitmask() << (16 * at);
    }
    mask
}

#[inline(always)]
fn raise<S: Simd, const LANES: usize>(simd: S, tops: &mut [[i32; 16]; 2], line: &[i32; LANES]) {
    let mut best = [i32x16::load_array(simd, tops[0]), i32x16::load_array(simd, tops[1])];
    for (at, part) in vectors(simd, line).enumerate() {
        best[at % 2] = best[at % 2].max(part);
    }
    best[0].store_array(&mut tops[0]);
    best[1].store_array(&mut tops[1]);
}

/// By counting what beats each score, which needs no branch.
#[inline(always)]
fn nth_best<S: Simd, const N: usize>(scores: [i32x16<S>; N], count: usize) -> i32 {
    let simd = scores[0].simd;
    let mut stored = [[0; 16]; N];
    let mut beaten = [[i32x16::splat(simd, 0); 2]; N];
    scores.into_iter().zip(&mut stored).for_each(|(part, stored)| part.store_array(stored));
    // From memory, a broadcast needs no shuffle.
    for others in std::hint::black_box(&stored).as_flattened().as_chunks::<2>().0 {
        for (own, beaten) in scores.into_iter().zip(&mut beaten) {
            for (&other, beaten) in others.iter().zip(beaten) {
                *beaten = own.simd_lt(other).select(*beaten + 1, *beaten);
            }
        }
    }
    let mut lowest = i32x16::splat(simd, i32::MAX);
    for (own, [even, odd]) in scores.into_iter().zip(beaten) {
        lowest = (even + odd).simd_lt(count as i32).select(lowest.min(own), lowest);
    }
    lowest.reduce_min()
}

/// Raises `threshold` until only `count` scores reach it, or a few more.
#[inline(always)]
fn bisect<S: Simd, const LANES: usize>(
    simd: S,
    lines: &[Aligned<[i32; LANES]>],
    threshold: i32,
    count: usize,
) -> i32 {
    let (mut low, mut high) = (i32x16::splat(simd, i32::MAX), i32x16::splat(simd, ABSENT));
    let mut admitted = 0;
    for line in lines {
        for part in vectors(simd, &**line) {
            (low, high) = (part.simd_ge(threshold).select(low.min(part), low), high.max(part));
            admitted += part.simd_ge(threshold).to_bitmask().count_ones() as usize;
        }
    }
    if admitted <= count + count / 4 {
        return threshold;
    }
    let (mut low, mut high) = (i64::from(low.reduce_min()), i64::from(high.reduce_max()) + 1);
    while admitted > count + count / 16 && high - low > 1 {
        let middle = low.midpoint(high);
        let mut reached = 0;
        for line in lines {
            reached += reaching(simd, &**line, middle as i32).count_ones() as usize;
        }
        (low, high, admitted) =
            select_unpredictable(reached >= count, (middle, high, reached), (low, middle, admitted));
    }
    low as i32
}
