//! Greedy k-means++. Each round draws a few rows, with chances in proportion to their squared distances from
//! the seeds so far, and keeps the one that lowers the sum of those distances most.
//!
//! A drawn row is the nearest seed of few others. Products in `f32` rule out the rest, and only the rows that
//! remain are measured.

use fearless_simd::{Simd, dispatch, prelude::*};

use super::Rows;
use crate::distance::squared_distance;
use crate::runtime::alloc::{collected, filled, reserved};
use crate::runtime::error::Result;
use crate::runtime::parallel::Team;
use crate::runtime::simd::{Aligned, Level, low_bits, set_bits};

const PANEL: usize = 64;
/// A task takes a few microseconds, and a draw adds up no more than this many distances one by one.
const ROWS_PER_CHUNK: usize = 16 * PANEL;
/// A tile of this many trials and vectors of rows fills 16 registers.
const GROUP: usize = 3;
const VECTORS: usize = 4;
/// Gains that differ by less than this fraction of the sum are a tie, which the earlier draw wins.
pub(super) const TIE: f64 = 1e-13;

type Line = Aligned<[f32; PANEL]>;

#[derive(Clone, Copy)]
pub struct Draws<'a> {
    /// The row of the first seed.
    pub first: usize,
    /// For each later seed, `trials` numbers from 0 to 1.
    pub chances: &'a [f64],
    pub trials: usize,
}

/// The rows of the seeds, in the order in which they were chosen.
pub fn seeds(team: &Team, rows: Rows, draws: Draws, level: Level) -> Result<Vec<usize>> {
    let first = rows.row(draws.first);
    let mut chunks = team.map(
        rows.values.chunks(ROWS_PER_CHUNK * rows.width),
        |values| dispatch!(level, simd => Chunk::new(simd, Rows { values, ..rows }, first, draws.trials)),
    )?;
    let mut seeds = reserved(1 + draws.chances.len() / draws.trials)?;
    seeds.push(draws.first);
    team.expect(draws.chances.len() / draws.trials);
    for chances in draws.chances.chunks(draws.trials) {
        let total: f64 = chunks.iter().map(|chunk| chunk.total).sum();
        let picked: Vec<usize> = chances.iter().map(|chance| row_at(&chunks, chance * total)).collect();
        let trials = picked.iter().map(|&row| Trial::new(rows.row(row))).collect::<Result<Vec<_>>>()?;
        team.map(chunks.iter_mut(), |chunk| {
            dispatch!(level, simd => chunk.try_out(simd, &trials));
            Ok(())
        })?;
        let mut best = (0, f64::NEG_INFINITY);
        for trial in 0..trials.len() {
            let gain: f64 = chunks.iter().map(|chunk| chunk.gains[trial]).sum();
            if gain > best.1 + TIE * total {
                best = (trial, gain);
            }
        }
        let winner = best.0;
        for chunk in chunks.iter_mut().filter(|chunk| chunk.gains[winner] > 0.0) {
            dispatch!(level, simd => chunk.accept(simd, winner, trials[winner].exact));
        }
        seeds.push(picked[winner]);
        team.advance(1);
    }
    Ok(seeds)
}

/// The first row at which the running sum of the distances reaches `left`, or else the last.
fn row_at(chunks: &[Chunk], mut left: f64) -> usize {
    let chunk = place_reaching(chunks.iter().map(|chunk| chunk.total), &mut left);
    let panel = place_reaching(chunks[chunk].panel_totals.iter().copied(), &mut left);
    let lane = place_reaching(chunks[chunk].distances[panel * PANEL..].iter().copied(), &mut left);
    chunk * ROWS_PER_CHUNK + panel * PANEL + lane
}

/// Takes `terms` from `left` until one covers it, and returns the place of that one, or of the last.
fn place_reaching(terms: impl ExactSizeIterator<Item = f64>, left: &mut f64) -> usize {
    let last = terms.len() - 1;
    for (place, term) in terms.enumerate().take(last) {
        if term >= *left {
            return place;
        }
        *left -= term;
    }
    last
}

/// A row is nearer to a trial than `distance` only if their product in `f32` reaches the sum of their bars.
/// A trial's own bar has a `distance` of 0.
#[inline(always)]
fn bar(squared_length: f64, distance: f64, width: usize) -> f32 {
    // Twice what rounding can take from the product, and more than underflow can.
    let terms = (width + 8) as f64;
    let margin = terms * (f64::from(f32::EPSILON) * (squared_length + distance) + 1e-36);
    ((squared_length - distance - margin) / 2.0) as f32
}

fn squared_length(row: &[f64]) -> f64 {
    row.iter().map(|value| value * value).sum()
}

/// A row that may become the next seed.
struct Trial<'a> {
    exact: &'a [f64],
    rounded: Vec<f32>,
    bar: f32,
}

impl<'a> Trial<'a> {
    fn new(exact: &'a [f64]) -> Result<Self> {
        let rounded = collected(exact.iter().map(|&value| value as f32))?;
        Ok(Self { exact, rounded, bar: bar(squared_length(exact), 0.0, exact.len()) })
    }
}

/// A run of rows. Its sums do not depend on which thread has it.
struct Chunk<'a> {
    rows: Rows<'a>,
    /// For each panel, a line for each column.
    columns: Vec<Line>,
    bars: Vec<Line>,
    squared_lengths: Vec<f64>,
    /// Each row's squared distance from its nearest seed, their sums by panel, and the sum of those.
    distances: Vec<f64>,
    panel_totals: Vec<f64>,
    total: f64,
    /// For each trial, how much it would lower `total`, and for each panel the rows that it might take over.
    gains: Vec<f64>,
    masks: Vec<[u64; ROWS_PER_CHUNK / PANEL]>,
}

impl<'a> Chunk<'a> {
    #[inline(always)]
    fn new<S: Simd>(simd: S, rows: Rows<'a>, seed: &[f64], trials: usize) -> Result<Self> {
        let panels = rows.len().div_ceil(PANEL);
        let mut chunk = Self {
            rows,
            columns: filled(panels * rows.width, Aligned([0.0; PANEL]))?,
            bars: filled(panels, Aligned([f32::INFINITY; PANEL]))?,
            squared_lengths: collected(rows.values.chunks(rows.width).map(squared_length))?,
            distances: filled(rows.len(), f64::INFINITY)?,
            panel_totals: filled(panels, 0.0)?,
            total: 0.0,
            gains: filled(trials, 0.0)?,
            masks: filled(trials.next_multiple_of(GROUP), [0; _])?,
        };
        for (row, values) in rows.values.chunks(rows.width).enumerate() {
            for (line, &value) in chunk.columns[row / PANEL * rows.width..].iter_mut().zip(values) {
                line[row % PANEL] = value as f32;
            }
        }
        chunk.masks[0] = std::array::from_fn(|panel| low_bits(rows.len().saturating_sub(panel * PANEL)));
        chunk.accept(simd, 0, seed);
        Ok(chunk)
    }

    /// Sets `masks` and `gains`.
    #[inline(always)]
    fn try_out<S: Simd>(&mut self, simd: S, trials: &[Trial]) {
        for (panel, (columns, bars)) in self.columns.chunks(self.rows.width).zip(&self.bars).enumerate() {
            for (group, masks) in trials.chunks(GROUP).zip(self.masks.chunks_mut(GROUP)) {
                let group = std::array::from_fn(|member| &group[member.min(group.len() - 1)]);
                for (masks, mask) in masks.iter_mut().zip(screen(simd, columns, bars, group)) {
                    masks[panel] = mask;
                }
            }
        }
        for ((trial, masks), gain) in trials.iter().zip(&self.masks).zip(&mut self.gains) {
            *gain = 0.0;
            for (panel, &mask) in masks.iter().enumerate() {
                for row in set_bits(mask).map(|lane| panel * PANEL + lane) {
                    let distance = squared_distance(simd, trial.exact, self.rows.row(row));
                    *gain += (self.distances[row] - distance).max(0.0);
                }
            }
        }
    }

    /// Makes a `trial`, whose values are `seed`, one of the seeds.
    #[inline(always)]
    fn accept<S: Simd>(&mut self, simd: S, trial: usize, seed: &[f64]) {
        for (panel, &mask) in self.masks[trial].iter().enumerate().filter(|(_, mask)| **mask != 0) {
            for lane in set_bits(mask) {
                let row = panel * PANEL + lane;
                let distance = self.distances[row].min(squared_distance(simd, seed, self.rows.row(row)));
                self.distances[row] = distance;
                self.bars[panel][lane] = bar(self.squared_lengths[row], distance, seed.len());
            }
            self.panel_totals[panel] = self.distances[panel * PANEL..].iter().take(PANEL).sum();
        }
        self.total = self.panel_totals.iter().sum();
    }
}

/// For each of the `trials`, the rows of a panel that reach their bars.
#[inline(always)]
fn screen<S: Simd>(simd: S, columns: &[Line], bars: &Line, trials: [&Trial; GROUP]) -> [u64; GROUP] {
    let lanes = S::f32s::LEN;
    let mut values = [&trials[0].rounded[..columns.len()]; GROUP];
    for member in 1..GROUP {
        values[member] = &trials[member].rounded[..columns.len()];
    }
    let mut masks = [0; GROUP];
    for first in (0..PANEL).step_by(VECTORS * lanes) {
        let mut products = [[S::f32s::splat(simd, 0.0); VECTORS]; GROUP];
        for (column, line) in columns.iter().enumerate() {
            for vector in 0..VECTORS {
                let rows = S::f32s::from_slice(simd, &line[first + vector * lanes..][..lanes]);
                for member in 0..GROUP {
                    products[member][vector] = rows.mul_add(values[member][column], products[member][vector]);
                }
            }
        }
        for member in 0..GROUP {
            for (start, products) in (first..).step_by(lanes).zip(products[member]) {
                let bars = S::f32s::from_slice(simd, &bars[start..][..lanes]) + trials[member].bar;
                masks[member] |= products.simd_ge(bars).to_bitmask() << start;
            }
        }
    }
    masks
}
