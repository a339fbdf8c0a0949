//! Kernel rows over the active variables, kept within a budget. What is kept never changes a result.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::kernel::Kernel;
use super::panel::{Panel, Queries};
use super::{TILE, Tile, at, set, tiles};
use crate::error::{Result, collected, filled};
use crate::parallel::Team;

/// Less work than this is done sooner than another thread can take it over.
const NANOS_PER_SHARE: f64 = 4_000.0;
/// What the first touch of fresh memory costs for each value, which is as much as computing it from 20 columns.
const FRESH_NANOS_PER_VALUE: f64 = 0.9;
const ABSENT: u32 = u32::MAX;

type Row = Vec<Tile<f32>>;

/// The panels of a list of rows.
pub struct Panels(Vec<Panel>);

impl Panels {
    pub fn new(team: &Team, kernel: &Kernel, rows: &[u32]) -> Result<Self> {
        team.map(rows.chunks(Panel::capacity(kernel)), |rows| Panel::new(kernel, rows)).map(Self)
    }

    /// Writes each query's kernel row, on up to `threads` threads.
    pub fn evaluate(&self, team: &Team, threads: usize, queries: Queries, outs: &mut [Row]) -> Result<()> {
        let values = outs.iter().map(|out| out.len() * TILE).sum::<usize>();
        let shares = (values as f64 * Kernel::nanos_per_value(&queries.kernel.points) / NANOS_PER_SHARE) as usize;
        let mut outs: Vec<_> = outs.iter_mut().map(Vec::as_mut_slice).collect();
        evaluate_shares(team, shares.min(threads), &self.0, queries, &mut outs)
    }
}

fn evaluate_shares(
    team: &Team,
    shares: usize,
    panels: &[Panel],
    queries: Queries,
    outs: &mut [&mut [Tile<f32>]],
) -> Result<()> {
    let (shares, stride) = (shares.min(panels.len()), Panel::capacity(queries.kernel) / TILE);
    if shares < 2 {
        for (index, panel) in panels.iter().enumerate() {
            team.check()?;
            panel.evaluate(queries, index * stride, outs);
        }
        return Ok(());
    }
    let (left, right) = panels.split_at(panels.len() * (shares / 2) / shares);
    let (mut left_outs, mut right_outs): (Vec<_>, Vec<_>) =
        outs.iter_mut().map(|out| out.split_at_mut(left.len() * stride)).unzip();
    let (left, right) = team.join(
        || evaluate_shares(team, shares / 2, left, queries, &mut left_outs),
        || evaluate_shares(team, shares - shares / 2, right, queries, &mut right_outs),
    );
    left.and(right)
}

struct Entry {
    position: usize,
    last_use: u64,
    values: Row,
}

pub struct Cache<'a> {
    team: &'a Team,
    kernel: &'a Kernel<'a>,
    budget: usize,
    /// The row at each position.
    rows: Vec<u32>,
    panels: Panels,
    /// For each position, its index in `entries`.
    slots: Vec<u32>,
    entries: Vec<Entry>,
    clock: u64,
    /// Positions whose variable went to a bound, with the time. Most are never asked for again.
    spent: VecDeque<(usize, u64)>,
    was_recycled: Vec<bool>,
    /// The time saved by reusing the memory of spent rows, less the time lost in computing them again.
    recycling_gain: f64,
}

impl<'a> Cache<'a> {
    /// An empty cache for the kernel among `rows`, which holds `budget` bytes or the few rows in use.
    pub fn new(team: &'a Team, kernel: &'a Kernel<'a>, rows: Vec<u32>, budget: usize) -> Result<Self> {
        Ok(Self {
            team,
            kernel,
            budget,
            panels: Panels::new(team, kernel, &rows)?,
            slots: filled(rows.len(), ABSENT)?,
            entries: Vec::new(),
            clock: 0,
            spent: VecDeque::new(),
            was_recycled: filled(rows.len(), false)?,
            recycling_gain: 0.0,
            rows,
        })
    }

    pub fn holds(&self, position: usize) -> bool {
        self.slots[position] != ABSENT
    }

    /// A row that is held.
    pub fn row(&self, position: usize) -> &[Tile<f32>] {
        &self.entries[self.slots[position] as usize].values
    }

    /// Marks a row as the last to be dropped, and tells whether it is held.
    pub fn touch(&mut self, position: usize) -> bool {
        self.clock += 1;
        let entry = self.entries.get_mut(self.slots[position] as usize);
        entry.map(|entry| entry.last_use = self.clock).is_some()
    }

    /// Offers the memory of a held row for reuse.
    pub fn spend(&mut self, position: usize) {
        if self.recycling_gain >= 0.0 {
            self.spent.push_back((position, self.entries[self.slots[position] as usize].last_use));
        }
    }

    /// Computes rows that are not held, in one pass over the data. The row used last stays.
    pub fn load(&mut self, positions: &[usize]) -> Result<()> {
        let capacity = self.capacity().max(positions.len() + 1);
        let mut outs = Vec::with_capacity(positions.len());
        for &position in positions {
            if std::mem::take(&mut self.was_recycled[position]) {
                self.recycling_gain -= Kernel::nanos_per_value(&self.kernel.points);
            }
            let is_full = self.entries.len() + outs.len() >= capacity;
            outs.push(match self.recyclable().or_else(|| is_full.then(|| self.least_recent())?) {
                Some(slot) => self.remove(slot),
                None => tiles(self.rows.len(), 0.0)?,
            });
        }
        let rows: Vec<_> = positions.iter().map(|&position| self.rows[position]).collect();
        let queries = Queries { kernel: self.kernel, rows: &rows };
        self.panels.evaluate(self.team, self.team.threads(), queries, &mut outs)?;
        positions.iter().zip(outs).for_each(|(&position, values)| self.insert(position, values));
        Ok(())
    }

    /// Changes to another list of rows, and keeps the values that still apply.
    pub fn rearrange(&mut self, rows: Vec<u32>) -> Result<()> {
        if rows == self.rows {
            return Ok(());
        }
        let old_positions: HashMap<u32, u32> = self.rows.iter().copied().zip(0..).collect();
        let sources = collected(rows.iter().map(|row| old_positions.get(row).copied().unwrap_or(ABSENT)))?;
        let (mut old_entries, old_slots) = (std::mem::take(&mut self.entries), std::mem::take(&mut self.slots));
        self.panels.0.clear();
        *self = Self { recycling_gain: self.recycling_gain, ..Self::new(self.team, self.kernel, rows, self.budget)? };

        let mut kept = Vec::new();
        for (position, &source) in sources.iter().enumerate().filter(|(_, source)| **source != ABSENT) {
            if let Some(entry) = old_entries.get_mut(old_slots[source as usize] as usize) {
                kept.push((position, std::mem::take(&mut entry.values)));
            }
        }
        drop(old_entries);
        kept.truncate(self.capacity());

        let moved = (0..sources.len()).filter(|&position| sources[position] as usize != position);
        let (newcomers, moved): (Vec<_>, Vec<_>) = moved.partition(|&position| sources[position] == ABSENT);
        let newcomer_rows = collected(newcomers.iter().map(|&position| self.rows[position]))?;
        let newcomer_panels = Panels::new(self.team, self.kernel, &newcomer_rows)?;
        let scratch = || Ok((filled(moved.len(), 0.0)?, [tiles(newcomers.len(), 0.0)?]));
        self.team.share(kept.iter_mut(), scratch, |(movers, fresh), (position, values)| {
            let queries = Queries { kernel: self.kernel, rows: &[self.rows[*position]] };
            newcomer_panels.evaluate(self.team, 1, queries, fresh)?;
            movers.iter_mut().zip(&moved).for_each(|(mover, &to)| *mover = at(values, sources[to] as usize));
            resize(values, sources.len())?;
            movers.iter().zip(&moved).for_each(|(&mover, &to)| set(values, to, mover));
            newcomers.iter().enumerate().for_each(|(from, &to)| set(values, to, at(&fresh[0], from)));
            Ok(())
        })?;
        for (position, values) in kept {
            self.insert(position, values);
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.budget / (self.rows.len().div_ceil(TILE).max(1) * size_of::<Tile<f32>>())
    }

    /// The slot of the oldest spent row that has not been used since.
    fn recyclable(&mut self) -> Option<usize> {
        while let Some((position, time)) = self.spent.pop_front() {
            let slot = self.slots[position] as usize;
            if self.entries.get(slot).is_some_and(|entry| entry.last_use == time) {
                self.was_recycled[position] = true;
                self.recycling_gain += FRESH_NANOS_PER_VALUE;
                return Some(slot);
            }
        }
        None
    }

    fn least_recent(&self) -> Option<usize> {
        (0..self.entries.len()).min_by_key(|&slot| self.entries[slot].last_use)
    }

    fn insert(&mut self, position: usize, values: Row) {
        self.clock += 1;
        self.slots[position] = self.entries.len() as u32;
        self.entries.push(Entry { position, last_use: self.clock, values });
    }

    fn remove(&mut self, slot: usize) -> Row {
        let entry = self.entries.swap_remove(slot);
        self.slots[entry.position] = ABSENT;
        if let Some(moved) = self.entries.get(slot) {
            self.slots[moved.position] = slot as u32;
        }
        entry.values
    }
}

/// Gives a row exactly the memory for `len` values, so that the budget holds.
fn resize(values: &mut Row, len: usize) -> Result<()> {
    if values.len() != len.div_ceil(TILE) {
        let mut resized = tiles(len, 0.0)?;
        resized.iter_mut().zip(&*values).for_each(|(new, old)| *new = *old);
        *values = resized;
    }
    Ok(())
}
