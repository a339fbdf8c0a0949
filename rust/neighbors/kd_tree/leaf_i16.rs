//! Leaves scored in 16-bit integers, which give each distance a narrow interval.
//!
//! Each subtree has a quantizer of its own. A query's bound becomes a threshold there, which the score of
//! every true neighbour reaches. Lines that have such a score go to the score buffer, or to `best_first`.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{Simd, dispatch, i32x16, prelude::*};

use super::codes::{Codes, MOST_CATEGORIES};
use super::leaves::{Leaves, SUBTREE_ROWS, Visit};
use super::off_grid;
use super::partition::Shape;
use super::quantize::{EMPTY_LANE, Quantizer, robust_centre};
use super::screen::{self, Screen, ScreenedBlock};
use super::tile::{Line, PANEL, next_group, vectors};
use crate::distance::panel::Column;
use crate::distance::points::Dense;
use crate::distance::{Base, Metric};
use crate::neighbors::candidate::{Candidate, Interval};
use crate::neighbors::request::{Direction, Settings};
use crate::neighbors::top_k::best_first::best_first;
use crate::neighbors::top_k::lists::{CandidateLists, SLOTS};
use crate::neighbors::top_k::score_buffer::ScoreBuffer;
use crate::runtime::alloc::filled;
use crate::runtime::error::Result;
use crate::runtime::parallel::Team;
use crate::runtime::simd::{Aligned, Floats, low_bits, set_bits};

/// Sorting a row into the tree costs about as much as scoring it for this many queries.
pub const QUERIES_WORTH_SORTING: usize = 1200;
const PANELS: usize = SUBTREE_ROWS / PANEL;
/// A block drains its buffer once that holds this many lines for each neighbour that a query wants. Waiting
/// longer saves fewer offers than the looser bounds cost.
const LINES_PER_NEIGHBOUR: usize = 32;
/// A panel of this many lines, 24 KB, stays in the first-level cache.
const CACHED_LINES: usize = 96;
/// About 50 µs of packing, so that a few wide rows still occupy several threads.
const CELLS_PER_TASK: usize = 1 << 16;

/// Where boxes prune well, small leaves skip the most rows. Elsewhere their boxes cost more than they save.
pub fn shape(width: usize, prunes_well: bool) -> Shape {
    let panels = match (prunes_well, width) {
        (true, ..=63) => 1,
        (true, _) | (false, ..=20) => 4,
        (false, _) => 8,
    };
    Shape { leaf: panels * PANEL, unit: PANEL }
}

pub struct I16Leaves<Q> {
    quantizer: Q,
    /// How many columns are numbers. The rest are `codes`.
    numbers: usize,
    codes: Codes,
    /// There are no codes and no segments.
    is_plain: bool,
    /// For each panel: a line of the rows' own parts of their scores, one for each pair of numbers, and one
    /// for each word of codes.
    lines: Vec<Line>,
    /// For each panel, the rows that are on the grid. The others are always measured.
    on_grid: [u64; PANELS],
    /// The rows once more in 8 bits, if that suits them. They are made on first use, if there is the memory.
    screen: Option<OnceLock<Option<Screen>>>,
}

/// A block's queries on the current subtree's grid, and the scores that they have held back.
pub struct QuantizedBlock<Q: Quantizer> {
    /// For each query, its pairs of numbers and then its words of codes.
    words: Vec<i32>,
    quantized: [Q::Query; SLOTS],
    /// The queries that are too far for the grid.
    off_grid: u64,
    buffer: ScoreBuffer<PANEL>,
    /// Scratch for rows that are off the grid.
    columns: Vec<Column>,
    /// Made on first use.
    screened: Option<Box<ScreenedBlock>>,
}

/// The most `i32`s that a row takes while it is packed.
fn word_stride(width: usize, numbers: usize) -> usize {
    numbers.next_multiple_of(8) / 2 + (width - numbers)
}

impl<Q: Quantizer> Leaves for I16Leaves<Q> {
    type Scratch = QuantizedBlock<Q>;

    fn pack(team: &Team, points: Dense, rows: &[u32], settings: Settings) -> Result<Self> {
        let Settings { metric, level, .. } = settings;
        let numbers = metric.numbers(points.width);
        let task_rows = (CELLS_PER_TASK / points.width).next_multiple_of(PANEL).max(PANEL);
        let centre = robust_centre(points, rows, numbers)?;
        let mut extents = filled(rows.len(), 0.0)?;
        team.map(rows.chunks(task_rows).zip(extents.chunks_mut(task_rows)), |(rows, extents)| {
            dispatch!(level, simd => for (&row, extent) in rows.iter().zip(extents) {
                *extent = Q::extent(simd, points, row, &centre[..numbers]);
            });
            Ok(())
        })?;
        let quantizer = Q::new(centre, numbers, &extents, settings)?;
        let is_plain = numbers == points.width && !quantizer.has_segments();
        let can_screen =
            is_plain && metric.base != Base::Manhattan && settings.direction == Direction::Nearest;
        let mut leaves = Self {
            is_plain,
            screen: (can_screen && screen::suits(level, numbers.div_ceil(2))).then(OnceLock::new),
            quantizer,
            numbers,
            codes: Codes::new(points, rows, metric.mismatches.columns),
            lines: Vec::new(),
            on_grid: [0; PANELS],
        };
        if metric.mismatches.columns <= MOST_CATEGORIES {
            for (mask, extents) in leaves.on_grid.iter_mut().zip(extents.chunks(PANEL)) {
                let holds = |&extent: &f64| u64::from(leaves.quantizer.holds(extent));
                *mask = extents.iter().rev().fold(0, |mask, extent| mask << 1 | holds(extent));
            }
        }

        let panel_lines = leaves.panel_lines();
        let mut lines = filled(rows.len().div_ceil(PANEL) * panel_lines, Aligned([0; PANEL]))?;
        let tasks = rows.chunks(task_rows).zip(leaves.on_grid.chunks(task_rows / PANEL));
        team.map(tasks.zip(lines.chunks_mut(task_rows / PANEL * panel_lines)), |((rows, on_grid), lines)| {
            let mut values = Floats::zeros(16 * points.width.next_multiple_of(8))?;
            let mut words = filled(16 * word_stride(points.width, numbers), 0)?;
            for ((rows, &on_grid), lines) in rows.chunks(PANEL).zip(on_grid).zip(lines.chunks_mut(panel_lines)) {
                dispatch!(level, simd => leaves.pack_panel(simd, points, (rows, on_grid), (&mut values, &mut words), lines));
            }
            Ok(())
        })?;
        Ok(Self { lines, ..leaves })
    }

    fn scratch(rows: usize, width: usize, metric: Metric) -> Result<QuantizedBlock<Q>> {
        Ok(QuantizedBlock {
            words: filled(SLOTS * word_stride(width, metric.numbers(width)), 0)?,
            quantized: [Q::Query::default(); SLOTS],
            off_grid: 0,
            columns: Vec::new(),
            screened: None,
            buffer: ScoreBuffer::new(SLOTS, rows.div_ceil(PANEL))?,
        })
    }

    #[inline(always)]
    fn enter<S: Simd>(&self, simd: S, visit: Visit, queries: &mut QuantizedBlock<Q>, lists: &CandidateLists) {
        let stride = queries.words.len() / SLOTS;
        queries.off_grid = 0;
        for slot in set_bits(visit.active) {
            let words = &mut queries.words[slot * stride..][..stride];
            match self.quantizer.query(simd, visit.block.row(slot), words) {
                Some(quantized) => queries.quantized[slot] = quantized,
                None => queries.off_grid |= 1 << slot,
            }
            self.pack_codes(visit.block.row(slot), words);
        }
        for slot in set_bits(visit.active) {
            queries.buffer.thresholds[slot] =
                self.quantizer.threshold(&queries.quantized[slot], lists.bounds[slot]);
        }
        if self.screen.is_some() && !lists.is_best_first {
            let screened = queries.screened.get_or_insert_with(|| Box::new(ScreenedBlock::new()));
            for slot in set_bits(if screened.restart() { visit.active & !queries.off_grid } else { 0 }) {
                let pairs = &queries.words[slot * stride..][..self.pairs()];
                screened.add(
                    slot,
                    pairs,
                    Q::shift(&queries.quantized[slot]),
                    queries.buffer.thresholds[slot],
                );
            }
        }
    }

    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        visit: Visit,
        leaf: Range<usize>,
        queries: &mut QuantizedBlock<Q>,
        lists: &mut CandidateLists,
    ) -> Result<bool> {
        let scored = visit.active & !queries.off_grid;
        let panel_lines = self.panel_lines();
        for (panel, rows) in (leaf.start / PANEL..).zip(visit.rows[leaf].chunks(PANEL)) {
            let lines = &self.lines[panel * panel_lines..][..panel_lines];
            let passing = if self.is_plain {
                let slots = self.screened(simd, panel, queries, scored);
                self.score_panel::<S, true>(simd, lines, queries, slots)
            } else {
                self.score_panel::<S, false>(simd, lines, queries, scored)
            };
            let present = low_bits(rows.len());
            let on_grid = self.on_grid[panel];
            if lists.is_best_first {
                self.measure_best_first(simd, visit, (rows, on_grid), passing, queries, lists);
            } else {
                for slot in set_bits(passing) {
                    queries.buffer.hold(simd, slot, panel);
                }
            }
            for (lanes, slots) in [(present & !on_grid, scored), (present, visit.active & !scored)] {
                if lanes != 0 && slots != 0 {
                    off_grid::offer_all::<S, Q::Norm>(
                        simd,
                        visit,
                        (rows, lanes),
                        slots,
                        &mut queries.columns,
                        lists,
                    )?;
                }
            }
        }
        Ok(queries.buffer.len() >= LINES_PER_NEIGHBOUR * lists.enough_rows())
    }

    #[inline(always)]
    fn flush<S: Simd>(
        &self,
        simd: S,
        visit: Visit,
        queries: &mut QuantizedBlock<Q>,
        lists: &mut CandidateLists,
    ) {
        let QuantizedBlock { buffer, quantized, screened, .. } = queries;
        let drained = buffer.waiting();
        buffer.drain(
            simd,
            lists,
            #[inline(always)]
            |slot, bound| self.quantizer.threshold(&quantized[slot], bound),
            #[inline(always)]
            |slot, panel, lane, score| {
                if self.on_grid[panel % PANELS] >> lane & 1 == 0 {
                    return None;
                }
                let row = visit.rows[panel * PANEL + lane];
                Some(if visit.block.is_projected {
                    Interval::unknown(row)
                } else {
                    self.quantizer.interval(&quantized[slot], score, row)
                })
            },
        );
        if let Some(screened) = screened {
            screened.tighten(drained, &buffer.thresholds);
        }
    }
}

impl<Q: Quantizer> I16Leaves<Q> {
    #[inline(always)]
    fn pairs(&self) -> usize {
        self.numbers.div_ceil(2)
    }

    #[inline(always)]
    fn panel_lines(&self) -> usize {
        1 + self.pairs() + self.codes.words()
    }

    /// Puts a row's codes right after its pairs of numbers, so it must follow their rounding.
    #[inline(always)]
    fn pack_codes(&self, row: &[f64], words: &mut [i32]) {
        if !self.is_plain {
            self.codes.pack(&row[self.numbers..], &mut words[self.pairs()..]);
        }
    }

    /// Fills a panel's `lines`. `values` and `words` are scratch for 16 rows.
    #[inline(always)]
    fn pack_panel<S: Simd>(
        &self,
        simd: S,
        points: Dense,
        (rows, on_grid): (&[u32], u64),
        (values, words): (&mut [f64], &mut [i32]),
        lines: &mut [Line],
    ) {
        let value_stride = values.len() / 16;
        let stride = words.len() / 16;
        lines[0].fill(EMPTY_LANE);
        // Sixteen rows at a time, so that each cache line is written once.
        for (part, rows) in rows.chunks(16).enumerate() {
            for (&row, values) in rows.iter().zip(values.chunks_exact_mut(value_stride)) {
                points.read(row, values);
            }
            for (at, (values, words)) in
                values.chunks_exact(value_stride).zip(words.chunks_exact_mut(stride)).enumerate()
            {
                if on_grid >> (16 * part + at) & 1 == 1 {
                    lines[0][16 * part + at] = self.quantizer.row(simd, values, words);
                    self.pack_codes(values, words);
                } else {
                    words.fill(0);
                }
            }
            let each: [&[i32]; 16] = std::array::from_fn(|at| &words[at * stride..][..lines.len() - 1]);
            for (word, line) in lines[1..].iter_mut().enumerate() {
                i32x16::from_fn(simd, |at| each[at][word]).store_array(&mut line.as_chunks_mut().0[part]);
            }
        }
    }

    /// Those of `slots` that the screen, if it is in use, cannot rule out for a panel.
    #[inline(always)]
    fn screened<S: Simd>(&self, simd: S, panel: usize, queries: &mut QuantizedBlock<Q>, slots: u64) -> u64 {
        let block = queries.screened.as_deref_mut().filter(|block| !block.is_empty());
        let Some((block, screen)) = block.zip(self.screen.as_ref()) else { return slots };
        let build = || {
            simd.vectorize(
                #[inline(always)]
                || Screen::new(&self.lines, self.pairs()).ok(),
            )
        };
        screen.get_or_init(build).as_ref().map_or(slots, |screen| screen.passing(simd, panel, block, slots))
    }

    /// Scores a panel into the next line of each query in `slots`. Returns those for which some row reaches
    /// the threshold. It is out of line, so that its loops have all the registers.
    #[inline(never)]
    fn score_panel<S: Simd, const IS_PLAIN: bool>(
        &self,
        simd: S,
        lines: &[Line],
        queries: &mut QuantizedBlock<Q>,
        slots: u64,
    ) -> u64 {
        simd.vectorize(
            #[inline(always)]
            || {
                // AVX-512 has twice the registers of the rest. On AVX2, a tile that spans the panel has the
                // least set-up for each query, but reads the panel four times as often.
                if S::i32s::LEN == 16 {
                    self.score_groups::<S, 4, 4, IS_PLAIN>(simd, lines, queries, slots)
                } else if S::i32s::LEN == 8 && IS_PLAIN && lines.len() <= CACHED_LINES {
                    self.score_groups::<S, 1, 8, IS_PLAIN>(simd, lines, queries, slots)
                } else {
                    self.score_groups::<S, 4, 2, IS_PLAIN>(simd, lines, queries, slots)
                }
            },
        )
    }

    /// The same in tiles of a `GROUP` of queries and `VECTORS` vectors of rows.
    #[inline(always)]
    fn score_groups<S: Simd, const GROUP: usize, const VECTORS: usize, const IS_PLAIN: bool>(
        &self,
        simd: S,
        lines: &[Line],
        QuantizedBlock { words, quantized, buffer, .. }: &mut QuantizedBlock<Q>,
        mut waiting: u64,
    ) -> u64 {
        let stride = words.len() / SLOTS;
        let words = &words[..];
        let own = &lines[0];
        let (pair_lines, code_lines) =
            lines[1..].split_at(if IS_PLAIN { lines.len() - 1 } else { self.pairs() });
        let mut passing = 0;
        while waiting != 0 {
            let slots: [usize; GROUP] = next_group(&mut waiting);
            let mut pairs = [&words[..pair_lines.len()]; GROUP];
            let mut codes = [&words[..code_lines.len()]; GROUP];
            for member in 0..GROUP {
                (pairs[member], codes[member]) =
                    words[slots[member] * stride..][..lines.len() - 1].split_at(pair_lines.len());
            }
            let mut highest = [S::i32s::splat(simd, i32::MIN); GROUP];
            for first in (0..PANEL).step_by(VECTORS * S::i32s::LEN) {
                let mut tile = [[S::i32s::splat(simd, 0); VECTORS]; GROUP];
                if !IS_PLAIN {
                    tile = self.codes.mismatches::<S, GROUP, VECTORS>(simd, code_lines, first, codes);
                }
                for (scores, slot) in tile.iter_mut().zip(slots) {
                    let query = &quantized[slot];
                    let shift = S::i32s::splat(simd, Q::shift(query) & 31);
                    for (scores, own) in scores.iter_mut().zip(vectors::<S, VECTORS>(simd, own, first)) {
                        let own = own >> shift;
                        *scores =
                            if IS_PLAIN { own } else { own - *scores * self.quantizer.mismatch_cost(query) };
                    }
                }
                self.quantizer
                    .accumulate::<S, GROUP, VECTORS, IS_PLAIN>(simd, &mut tile, pair_lines, first, pairs);
                for member in 0..GROUP {
                    let line = buffer.next_line(slots[member]);
                    for (vector, scores) in tile[member].into_iter().enumerate() {
                        scores.store_slice(&mut line[first + vector * S::i32s::LEN..][..S::i32s::LEN]);
                        highest[member] = highest[member].max(scores);
                    }
                }
            }
            for (highest, slot) in highest.into_iter().zip(slots) {
                passing |= u64::from(highest.simd_ge(buffer.thresholds[slot]).any_true()) << slot;
            }
        }
        passing
    }

    /// Measures a panel's rows for the queries that are `passing`, which have just scored it.
    #[inline(always)]
    fn measure_best_first<S: Simd>(
        &self,
        simd: S,
        visit: Visit,
        (rows, on_grid): (&[u32], u64),
        passing: u64,
        queries: &mut QuantizedBlock<Q>,
        lists: &mut CandidateLists,
    ) {
        let QuantizedBlock { buffer, quantized, .. } = queries;
        best_first(
            simd,
            buffer,
            passing,
            #[inline(always)]
            |slot, lane| {
                if on_grid >> lane & 1 == 1 {
                    let distance = visit.metric.to_values_by::<S, Q::Norm>(
                        simd,
                        visit.points,
                        rows[lane],
                        visit.block.original(slot),
                    );
                    lists.take(slot, Candidate::new(distance, rows[lane]));
                }
                self.quantizer.threshold(&quantized[slot], lists.bounds[slot])
            },
        );
    }
}
