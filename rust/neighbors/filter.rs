//! Leaves scanned with 16-bit dot products that only rule rows out. Survivors get their exact distance.
//!
//! Each patch has a grid of its own, centred on its rows and scaled to them. Rounding to the grid moves a
//! row by at most half a step a column, so the triangle inequality turns a query's bound into a bar that
//! the integer score of every true neighbour reaches. `docs/neighbors.md` gives the proof.

use fearless_simd::{Simd, prelude::*};

use super::layout::Shape;
use super::metric::{self, Column, LANES, Metric};
use super::shortlist::{SLOTS, Shortlists};
use super::survivors::{Line, PANEL, Survivors};
use super::tree::{Block, Leaf, Patch, active_halves};
use crate::error::{Result, collected, filled};
use crate::simd::{Aligned, low_bits, set_bits};

/// Sorting a row into the tree costs about as much as scoring it for this many queries.
pub const QUERIES_WORTH_SORTING: usize = 1200;
/// Queries that are scored together. With their accumulators they fill the vector registers.
const GROUP: usize = 4;
/// The longest vector on a grid. Two of them, and half a squared length, stay within an `i32`.
const GRID_RADIUS: f64 = 32_700.0;
/// A row this many times farther out than the 90th percentile is left off the grid, not to coarsen it.
const STRAY_FACTOR: f64 = 32.0;
/// Radii whose squares neither overflow nor lose precision to underflow.
const RADII: [f64; 2] = [1e-140, 1e140];
/// A far query uses steps of 2^shift. Beyond this shift the grid tells it nothing.
const MOST_SHIFT: u32 = 20;
/// Covers all f64 rounding in a distance, its root and the bar, for any width below 10^9.
const ROUNDING: f64 = 1.0 + 1e-6;
/// Adding this leaves the nearest integer in a float's low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// Wider rows prune less and pay more for each box, so their leaves are larger.
pub fn shape(width: usize) -> Shape {
    let panels = match width {
        0..=12 => 1,
        13..=20 => 2,
        21..=63 => 4,
        _ => 8,
    };
    Shape { leaf: panels * PANEL, unit: PANEL }
}

pub struct Filter {
    centre: Vec<f64>,
    /// Grid steps a unit.
    scale: f64,
    /// For each panel, a line of -|p|²/2 and then a line for each pair of columns.
    lines: Vec<Line>,
    /// For each panel, the rows that are off the grid and so always survive.
    strays: Vec<u64>,
}

/// A block's queries on the current patch's grid.
pub struct Gridded {
    /// A line for each pair of columns.
    pairs: Vec<Line>,
    shifts: [i32; SLOTS],
    /// The length of the query's step, in grid steps; infinite if it is too far for the grid.
    steps: [f64; SLOTS],
    inverse_steps: [f64; SLOTS],
    squared_lengths: [f64; SLOTS],
    bars: [i32; SLOTS],
}

/// The most that rounding to a grid moves a row, in steps.
#[inline(always)]
fn slack(width: usize) -> f64 {
    0.501 * (width as f64).sqrt()
}

/// Rounds 32 rows to a grid, each with a scale of its own, and returns their squared lengths there. The rows go
/// to one `half` of `lines`, two columns to a line.
#[inline(always)]
fn round_to_grid(
    columns: &[Column],
    centre: &[f64],
    scales: &[f64; LANES],
    lines: &mut [Line],
    half: usize,
) -> Column {
    let mut lengths = Aligned([0.0; LANES]);
    for (at, (column, centre)) in columns.iter().zip(centre).enumerate() {
        let mut pairs: [i32; LANES] = lines[at / 2].as_chunks().0[half];
        let (kept, shift) = if at % 2 == 0 { (0, 0) } else { (-1, 16) };
        for lane in 0..LANES {
            let shifted = (column[lane] - centre) * scales[lane] + ROUNDER;
            lengths[lane] += (shifted - ROUNDER) * (shifted - ROUNDER);
            pairs[lane] = pairs[lane] & kept | ((shifted.to_bits() as u32 & 0xFFFF) << shift) as i32;
        }
        lines[at / 2].as_chunks_mut().0[half] = pairs;
    }
    lengths
}

/// For each column, the median of three medians of three rows, which a few outliers cannot move.
#[inline(always)]
fn robust_centre(panels: &[Column], count: usize, width: usize) -> Result<Vec<f64>> {
    let median = |a: f64, b: f64, c: f64| a.max(b).min(a.min(b).max(c));
    let rows: [usize; 9] = std::array::from_fn(|ninth| ninth * count / 9);
    collected((0..width).map(|column| {
        let at = |ninth: usize| panels[rows[ninth] / LANES * width + column][rows[ninth] % LANES];
        median(median(at(0), at(3), at(6)), median(at(1), at(4), at(7)), median(at(2), at(5), at(8)))
    }))
}

/// The radius of a grid for rows at these squared distances from its centre.
#[inline(always)]
fn radius(squares: &[f64]) -> Result<f64> {
    let mut ranked =
        collected(squares.iter().step_by(squares.len().div_ceil(128)).map(|square| square.to_bits()))?;
    let rank = ranked.len() * 9 / 10;
    let typical = f64::from_bits(*ranked.select_nth_unstable(rank).1);
    let admitted = if typical > 0.0 { typical * STRAY_FACTOR * STRAY_FACTOR } else { f64::INFINITY };
    let farthest = squares.iter().map(|&square| if square <= admitted { square.to_bits() } else { 0 }).max();
    Ok(f64::from_bits(farthest.unwrap_or(0)).sqrt().clamp(RADII[0], RADII[1]) * ROUNDING)
}

impl Patch for Filter {
    type Scratch = Gridded;

    #[inline(always)]
    fn pack<S: Simd>(simd: S, panels: Vec<Column>, count: usize, width: usize) -> Result<Self> {
        let centre = robust_centre(&panels, count, width)?;
        let mut squares = filled(count.next_multiple_of(LANES), 0.0)?;
        for (squares, columns) in squares.as_chunks_mut().0.iter_mut().zip(panels.chunks(width)) {
            metric::store(Metric::Euclidean.to_row(simd, columns, &centre), squares);
        }
        let radius = radius(&squares[..count])?;
        let scale = (GRID_RADIUS - slack(width)) / radius;

        // Lanes without a row on the grid are zero, and score as low as can be.
        let panel_lines = 1 + width.div_ceil(2);
        let mut lines = filled(count.div_ceil(PANEL) * panel_lines, Aligned([0; PANEL]))?;
        lines.iter_mut().step_by(panel_lines).for_each(|line| line.fill(i32::MIN));
        let mut strays = filled(count.div_ceil(PANEL), 0)?;
        for (at, (squares, columns)) in squares.as_chunks().0.iter().zip(panels.chunks(width)).enumerate() {
            let (panel, half, present) = (at / 2, at % 2, low_bits((count - at * LANES).min(LANES)));
            let within = metric::at_most(metric::load(simd, squares), metric::splat(simd, radius * radius));
            strays[panel] |= (present & !within) << (half * LANES);
            let (halves, pairs) = lines[panel * panel_lines..][..panel_lines].split_at_mut(1);
            let lengths = round_to_grid(columns, &centre, &[scale; LANES], pairs, half);
            for (out, length) in halves[0][half * LANES..].iter_mut().zip(*lengths) {
                *out = -((length + ROUNDER).to_bits() as i32 / 2);
            }
            for lane in set_bits(low_bits(LANES) & !(present & within)).map(|lane| half * LANES + lane) {
                halves[0][lane] = i32::MIN;
                for line in &mut *pairs {
                    line[lane] = 0;
                }
            }
        }
        Ok(Self { centre, scale, lines, strays })
    }

    fn scratch(width: usize) -> Result<Gridded> {
        Ok(Gridded {
            pairs: filled(width.div_ceil(2), Aligned([0; SLOTS]))?,
            shifts: [0; SLOTS],
            steps: [0.0; SLOTS],
            inverse_steps: [0.0; SLOTS],
            squared_lengths: [0.0; SLOTS],
            bars: [0; SLOTS],
        })
    }

    #[inline(always)]
    fn enter<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        active: u64,
        bounds: &[f64; SLOTS],
        queries: &mut Gridded,
    ) {
        let room = GRID_RADIUS - slack(block.width);
        for half in active_halves(active) {
            let mut scales = Aligned([0.0; LANES]);
            metric::store(Metric::Euclidean.to_row(simd, block.half(half), &self.centre), &mut scales);
            for lane in 0..LANES {
                // The smallest power of two, from 1 up, that exceeds the overshoot.
                let overshoot = scales[lane].sqrt() * (self.scale / room);
                let shift = ((overshoot.to_bits() >> 52).max(1022) - 1022).min(u64::from(MOST_SHIFT) + 1);
                let step = f64::from_bits((1023 + shift) << 52);
                queries.shifts[half * LANES + lane] = shift as i32;
                queries.steps[half * LANES + lane] =
                    if shift > MOST_SHIFT.into() { f64::INFINITY } else { step };
                queries.inverse_steps[half * LANES + lane] = f64::from_bits((1023 - shift) << 52);
                scales[lane] = self.scale * queries.inverse_steps[half * LANES + lane];
            }
            let lengths = round_to_grid(block.half(half), &self.centre, &scales, &mut queries.pairs, half);
            queries.squared_lengths[half * LANES..][..LANES].copy_from_slice(&*lengths);
            for (slot, &bound) in (half * LANES..).zip(&bounds[half * LANES..][..LANES]) {
                queries.bars[slot] = self.bar(queries, slot, bound, slack(block.width));
            }
        }
    }

    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        leaf: Leaf,
        block: &Block,
        queries: &mut Gridded,
        survivors: &mut Survivors,
        lists: &mut Shortlists,
    ) {
        // AVX-512 has twice the registers of the rest.
        if S::i32s::LEN == 16 {
            self.scan_tiles::<S, 4>(simd, leaf, block, queries, survivors, lists);
        } else {
            self.scan_tiles::<S, 2>(simd, leaf, block, queries, survivors, lists);
        }
    }
}

impl Filter {
    /// The lowest score that a row within `bound` of the query in `slot` can have.
    #[inline(always)]
    fn bar(&self, queries: &Gridded, slot: usize, bound: f64, slack: f64) -> i32 {
        let step = queries.steps[slot];
        let reach = bound.sqrt() * (self.scale * ROUNDING) + slack * (1.0 + step);
        let bar =
            (step * queries.squared_lengths[slot] - reach * reach * queries.inverse_steps[slot]) / 2.0 - 3.0;
        // A query that is off the grid makes NaN, and then every row survives.
        let bar = if bar > f64::from(i32::MIN) { bar } else { f64::from(i32::MIN) };
        if bound < 0.0 || bar > f64::from(i32::MAX) { i32::MAX } else { (bar + ROUNDER).to_bits() as i32 }
    }

    /// Scores tiles of `GROUP` queries by `VECTORS` vectors of rows.
    #[inline(always)]
    fn scan_tiles<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        leaf: Leaf,
        block: &Block,
        queries: &mut Gridded,
        survivors: &mut Survivors,
        lists: &mut Shortlists,
    ) {
        let (slack, panel_lines, tile_rows) =
            (slack(block.width), 1 + queries.pairs.len(), VECTORS * S::i32s::LEN);
        let (mut slots, mut count) = ([0_u8; SLOTS], 0);
        for slot in set_bits(leaf.active) {
            slots[count % SLOTS] = slot as u8;
            count += 1;
        }
        // The last group repeats its last query.
        let last = slots[(count - 1) % SLOTS];
        slots[count..count.next_multiple_of(GROUP)].fill(last);
        let groups = &slots.as_chunks::<GROUP>().0[..count.div_ceil(GROUP)];

        for (panel, rows) in (leaf.offset / PANEL..).zip(leaf.rows.chunks(PANEL)) {
            let lines = &self.lines[panel * panel_lines..][..panel_lines];
            let on_grid = low_bits(rows.len()) & !self.strays[panel];
            for first in (0..rows.len()).step_by(tile_rows) {
                for group in groups {
                    let tile = score::<S, VECTORS>(simd, lines, first, queries, *group);
                    for (scores, slot) in tile.into_iter().zip(group.map(|slot| slot as usize % SLOTS)) {
                        let mut best = scores[0];
                        for more in &scores[1..] {
                            best = best.max(*more);
                        }
                        if best.simd_ge(queries.bars[slot]).any_true() {
                            survivors.note(simd, slot, scores.into_iter());
                        }
                    }
                }
                survivors.drain(
                    simd,
                    tile_rows,
                    #[inline(always)]
                    |slot, lane| {
                        if on_grid >> (first + lane) & 1 == 1 {
                            let row = rows[first + lane];
                            lists.offer(slot, leaf.points.distance_to(row, block.row(slot)), row);
                        }
                        queries.bars[slot] = self.bar(queries, slot, lists.bounds[slot], slack);
                        queries.bars[slot]
                    },
                );
            }
            for row in set_bits(self.strays[panel]).map(|lane| rows[lane]) {
                for slot in set_bits(leaf.active) {
                    lists.offer(slot, leaf.points.distance_to(row, block.row(slot)), row);
                }
            }
        }
    }
}

/// q·p - |p|²/2 for each query q of `group` and each row p of a tile, in the query's own step.
#[inline(always)]
fn score<S: Simd, const VECTORS: usize>(
    simd: S,
    lines: &[Line],
    first: usize,
    queries: &Gridded,
    group: [u8; GROUP],
) -> [[S::i32s; VECTORS]; GROUP] {
    let first = first.min(PANEL - VECTORS * S::i32s::LEN);
    let mut tile = [[S::i32s::splat(simd, 0); VECTORS]; GROUP];
    let halves = vectors::<S, VECTORS>(simd, &lines[0], first);
    for member in 0..GROUP {
        let shift = queries.shifts[group[member] as usize % SLOTS];
        for vector in 0..VECTORS {
            tile[member][vector] = halves[vector] >> S::i32s::splat(simd, shift);
        }
    }
    for (line, pairs) in lines[1..].iter().zip(&queries.pairs) {
        let rows = vectors::<S, VECTORS>(simd, line, first);
        for member in 0..GROUP {
            let query: S::i16s = S::i32s::splat(simd, pairs[group[member] as usize % SLOTS]).bitcast();
            for vector in 0..VECTORS {
                tile[member][vector] += query.pairwise_dot_product(rows[vector].bitcast::<S::i16s>());
            }
        }
    }
    tile
}

#[inline(always)]
fn vectors<S: Simd, const VECTORS: usize>(simd: S, line: &Line, first: usize) -> [S::i32s; VECTORS] {
    let mut loaded = [S::i32s::splat(simd, 0); VECTORS];
    for (vector, loaded) in loaded.iter_mut().enumerate() {
        *loaded = S::i32s::from_slice(simd, &line[first + vector * S::i32s::LEN..][..S::i32s::LEN]);
    }
    loaded
}
