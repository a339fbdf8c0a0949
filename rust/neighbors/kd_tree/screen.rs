//! Scores in 8 bits, which rule out most lines before they are scored in 16.
//!
//! AVX2 multiplies twice as many bytes as words. So rows and queries on a Euclidean grid are rounded again,
//! to a grid about 300 times coarser, and a query's threshold is lowered by the most that this can cost. A
//! line that reaches the 16-bit threshold therefore always passes.

use fearless_simd::{Level, Simd, i16x16, i32x8, prelude::*};

use super::quantize::EMPTY_LANE;
use super::tile::{Line, PANEL, next_group};
use crate::neighbors::top_k::lists::SLOTS;
use crate::neighbors::top_k::score_buffer::NO_THRESHOLD;
use crate::runtime::alloc::filled;
use crate::runtime::error::Result;
use crate::runtime::simd::{Aligned, set_bits};

/// Narrower rows save too little. Wider ones get so few steps a column that most lines pass.
const LEAST_PAIRS: usize = 8;
const MOST_PAIRS: usize = 32;
/// A 16-bit value times this, over 2^16, is its byte. No rounded row is then longer than `OFFSET`.
const SCALE: i32 = 221;
/// Added to a query's bytes, which must be unsigned. With it, two products still add up within an `i16`.
const OFFSET: i32 = 115;
/// A query whose step is 2^this times the grid's, or more, is not screened.
const SHIFTS: usize = 3;
/// Below every score of a real row.
const EMPTY_SCORE: i16 = -30_000;
/// The most subtrees to go without the screen, after one in which it did not pay.
const LONGEST_PAUSE: u32 = 32;

/// Whether rows of this many pairs of columns gain from a screen. AVX-512 adds its 16-bit products for free.
pub fn suits(level: Level, pairs: usize) -> bool {
    let has_byte_products = match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => true,
        _ => false,
    };
    has_byte_products && (LEAST_PAIRS..=MOST_PAIRS).contains(&pairs)
}

/// One `i16` for each row of a panel. It may hold a pair of bytes.
type ShortLine = Aligned<[i16; PANEL]>;

/// A subtree's rows. Each panel has a line of own parts for each shift, and then one for each pair of
/// columns.
pub struct Screen {
    lines: Vec<ShortLine>,
    pairs: usize,
}

/// The two 16-bit halves of `word`, each rounded to a byte.
#[inline(always)]
fn rounded(word: i32) -> [i32; 2] {
    [((word << 16 >> 16) * SCALE + (1 << 15)) >> 16, ((word >> 16) * SCALE + (1 << 15)) >> 16]
}

impl Screen {
    /// From 16-bit panels, each a line of own parts and then `pairs` more.
    #[inline(always)]
    pub fn new(panels: &[Line], pairs: usize) -> Result<Self> {
        let mut lines = filled(panels.len() / (1 + pairs) * (SHIFTS + pairs), Aligned([0; PANEL]))?;
        for (panel, lines) in panels.chunks(1 + pairs).zip(lines.chunks_mut(SHIFTS + pairs)) {
            let mut sums = [0; PANEL];
            let mut squares = [0; PANEL];
            for (words, bytes) in panel[1..].iter().zip(&mut lines[SHIFTS..]) {
                for lane in 0..PANEL {
                    let [low, high] = rounded(words[lane]);
                    bytes[lane] = (low & 0xFF | high << 8) as i16;
                    sums[lane] += low + high;
                    squares[lane] += low * low + high * high;
                }
            }
            for (shift, own) in lines[..SHIFTS].iter_mut().enumerate() {
                for lane in 0..PANEL {
                    // This takes the queries' offset out again. It may wrap around, and then so do the sums.
                    let part = (-squares[lane] >> (1 + shift)) - OFFSET * sums[lane];
                    own[lane] = if panel[0][lane] == EMPTY_LANE { EMPTY_SCORE } else { part as i16 };
                }
            }
        }
        Ok(Self { lines, pairs })
    }

    /// Those of `slots` for which a row of the panel may reach the 16-bit threshold.
    #[inline(never)]
    pub fn passing<S: Simd>(&self, simd: S, panel: usize, block: &mut ScreenedBlock, slots: u64) -> u64 {
        let lines = &self.lines[panel * (SHIFTS + self.pairs)..][..SHIFTS + self.pairs];
        let tested = slots & block.screened;
        let passing = simd.vectorize(
            #[inline(always)]
            || reaching(simd, lines, &block.queries, tested),
        );
        block.saving += tested.count_ones() as i32 - 2 * passing.count_ones() as i32;
        passing | slots & !tested
    }
}

#[derive(Clone, Copy, Default)]
struct Query {
    /// Each pair of bytes, twice.
    words: [i32; MOST_PAIRS],
    shift: usize,
    /// Its squared length in 16-bit steps, and in 8-bit steps.
    squares: [f64; 2],
    /// The most that rounding changes its distance from a row.
    slack: f64,
    /// The 8-bit threshold, twice.
    threshold: i32,
}

/// A block's queries on the current subtree's screen.
pub struct ScreenedBlock {
    queries: [Query; SLOTS],
    screened: u64,
    /// The lines of this subtree that the screen has ruled out, less those that it has passed.
    saving: i32,
    /// How many more subtrees go without the screen, and how many will after the next loss.
    pause: u32,
    next_pause: u32,
}

impl ScreenedBlock {
    pub fn new() -> Self {
        Self { queries: [Query::default(); SLOTS], screened: 0, saving: 0, pause: 0, next_pause: 0 }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.screened == 0
    }

    /// Starts a subtree with no query, and says whether to `add` any. A line costs half as much to screen as
    /// to score, so the screen pauses, longer each time, while most lines pass.
    #[inline(always)]
    pub fn restart(&mut self) -> bool {
        if std::mem::take(&mut self.screened) != 0 {
            let has_lost = std::mem::take(&mut self.saving) < 0;
            self.pause = if has_lost { self.next_pause } else { 0 };
            self.next_pause = if has_lost { (2 * self.next_pause).clamp(1, LONGEST_PAUSE) } else { 0 };
        }
        let is_paused = self.pause > 0;
        self.pause -= u32::from(is_paused);
        !is_paused
    }

    /// Screens the query that has these 16-bit `pairs`, `shift` and `threshold`, if that can rule out
    /// anything.
    #[inline(always)]
    pub fn add(&mut self, slot: usize, pairs: &[i32], shift: i32, threshold: i32) {
        if shift as usize >= SHIFTS || threshold == NO_THRESHOLD {
            return;
        }
        let query = &mut self.queries[slot];
        let (mut fine, mut coarse) = (0, 0);
        for (out, &word) in query.words.iter_mut().zip(pairs) {
            let [low, high] = rounded(word);
            *out = ((low + OFFSET) | (high + OFFSET) << 8).wrapping_mul(0x1_0001);
            fine += (word << 16 >> 16).pow(2) + (word >> 16).pow(2);
            coarse += low * low + high * high;
        }
        query.shift = shift as usize;
        query.squares = [fine.into(), coarse.into()];
        query.slack = f64::from(1 + (1 << shift)) * (pairs.len() as f64 / 2.0).sqrt();
        query.set_threshold(threshold);
        self.screened |= 1 << slot;
    }

    /// Follows the 16-bit `thresholds` of `slots`, which may have risen.
    #[inline(always)]
    pub fn tighten(&mut self, slots: u64, thresholds: &[i32; SLOTS]) {
        for slot in set_bits(slots & self.screened) {
            self.queries[slot].set_threshold(thresholds[slot]);
        }
    }
}

impl Query {
    /// On either grid a score is (step |q|² - distance² / step) / 2, or less than 1 below that.
    #[inline(always)]
    fn set_threshold(&mut self, fine: i32) {
        let step = f64::from(1 << self.shift);
        let distance = (step * (step * self.squares[0] - 2.0 * f64::from(fine))).max(0.0).sqrt();
        let reach = distance * (f64::from(SCALE) / 65_536.0) + self.slack;
        let lowest = (step * self.squares[1] - reach * reach / step) / 2.0 - 2.0;
        self.threshold = i32::from(lowest as i16 as u16).wrapping_mul(0x1_0001);
    }
}

/// Those of `waiting` whose best 8-bit score in a panel reaches their threshold.
#[inline(always)]
fn reaching<S: Simd>(simd: S, lines: &[ShortLine], queries: &[Query; SLOTS], mut waiting: u64) -> u64 {
    let (own, lines) = lines[..lines.len().min(SHIFTS + MOST_PAIRS)].split_at(SHIFTS);
    let mut passing = 0;
    while waiting != 0 {
        let slots: [usize; 2] = next_group(&mut waiting);
        let mut tile = [[i16x16::splat(simd, 0); PANEL / 16]; 2];
        for (scores, slot) in tile.iter_mut().zip(slots) {
            for (scores, own) in scores.iter_mut().zip(own[queries[slot].shift].as_chunks().0) {
                *scores = i16x16::load_array_ref(simd, own);
            }
        }
        for (pair, line) in lines.iter().enumerate() {
            for (vector, rows) in line.as_chunks().0.iter().enumerate() {
                for member in 0..2 {
                    let query = i32x8::splat(simd, queries[slots[member]].words[pair]).bitcast();
                    tile[member][vector] += byte_products(query, i16x16::load_array_ref(simd, rows));
                }
            }
        }
        for ([a, b, c, d], slot) in tile.into_iter().zip(slots) {
            let threshold: i16x16<S> = i32x8::splat(simd, queries[slot].threshold).bitcast();
            passing |= u64::from(a.max(b).max(c.max(d)).simd_ge(threshold).any_true()) << slot;
        }
    }
    passing
}

/// In each lane, the dot product of a pair of `unsigned` bytes and a pair of `signed` ones.
#[inline(always)]
fn byte_products<S: Simd>(unsigned: i16x16<S>, signed: i16x16<S>) -> i16x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Level::Avx2(avx2) = unsigned.simd.level() {
        fearless_simd::kernel!(
            #[inline(always)]
            fn multiply(avx2: Avx2, unsigned: [i16; 16], signed: [i16; 16]) -> [i16; 16] {
                let (unsigned, signed) =
                    (i16x16::load_array(avx2, unsigned), i16x16::load_array(avx2, signed));
                i16x16::simd_from(
                    avx2,
                    std::arch::x86_64::_mm256_maddubs_epi16(unsigned.into(), signed.into()),
                )
                .into()
            }
        );
        return i16x16::load_array(unsigned.simd, multiply(avx2, unsigned.into(), signed.into()));
    }
    (unsigned & 0xFF) * (signed << 8 >> 8) + (unsigned >> 8 & 0xFF) * (signed >> 8)
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::SplitMix64;

    use super::*;
    use crate::runtime::simd;
    use crate::testing::seeded;

    /// A point on the edge of the grid, in the direction of `values`.
    fn on_edge(values: &[f64]) -> Vec<i32> {
        let length = values.iter().map(|value| value * value).sum::<f64>().sqrt();
        values.iter().map(|value| (value / length * 32_700.0) as i32).collect()
    }

    fn packed(values: &[i32]) -> Vec<i32> {
        values.chunks(2).map(|pair| pair[0] & 0xFFFF | pair[1] << 16).collect()
    }

    /// Whether the screen passes a panel of one `row`, for a threshold `above` its 16-bit score.
    fn passes(level: Level, query: &[i32], row: &[i32], shift: i32, above: i32) -> bool {
        let dot = |a: &[i32], b: &[i32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<i32>();
        let own = -dot(row, row) >> 1;
        let mut lines = vec![Aligned([0; PANEL]); 1 + row.len() / 2];
        lines[0].fill(EMPTY_LANE);
        lines.iter_mut().zip([own].into_iter().chain(packed(row))).for_each(|(line, word)| line[37] = word);
        let mut block = ScreenedBlock::new();
        block.add(5, &packed(query), shift, dot(query, row) + (own >> shift) + above);
        let screen = Screen::new(&lines, row.len() / 2).unwrap();
        dispatch!(level, simd => screen.passing(simd, 0, &mut block, 1 << 5)) == 1 << 5
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn a_row_at_the_threshold_passes(
            pairs in LEAST_PAIRS..=MOST_PAIRS, shift in 0..3, power in 1..40, gap in -2.0..2.0_f64, seed: u64,
        ) {
            // A high power puts the length into a few columns, where products are the largest.
            let mut rng = SplitMix64::seed_from_u64(seed);
            let mut draw = |_| rng.random_range(-1.0..1.0_f64).powi(power);
            let query: Vec<f64> = (0..2 * pairs).map(&mut draw).collect();
            let row: Vec<f64> =
                query.iter().map(|value| value * gap.signum() + draw(0) * gap.powi(3)).collect();
            for level in simd::levels() {
                prop_assert!(passes(level, &on_edge(&query), &on_edge(&row), shift, 0));
            }
        }
    }

    #[test]
    fn the_worst_rounding_passes_and_a_far_row_does_not() {
        // 148 rounds down and 445 up, so these move apart by a whole step in every column.
        for level in simd::levels() {
            assert!(passes(level, &[148; 64], &[445; 64], 0, 0));
            assert!(!passes(level, &[148; 64], &[3000; 64], 0, 250_000_000));
        }
    }

    #[test]
    fn the_largest_products_do_not_saturate() {
        let mut values = [0.0; 64];
        values[..2].fill(1.0);
        let opposite = values.map(|value| -value);
        for (level, row) in simd::levels().into_iter().flat_map(|level| [(level, values), (level, opposite)])
        {
            assert!(passes(level, &on_edge(&values), &on_edge(&row), 0, 0));
        }
    }
}
