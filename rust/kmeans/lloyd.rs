//! Lloyd's rounds: each row joins its nearest centre, and each centre moves to the mean of its rows.
//!
//! A row's last centre bounds its search. If that centre has not moved, only those that have can beat it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::dispatch;

use super::Rows;
use crate::distance::points::Subset;
use crate::distance::{Metric, squared_distance};
use crate::neighbors::{Candidate, Goal, Index, Queries, Request, Settings, Workload};
use crate::runtime::alloc::{collected, filled};
use crate::runtime::error::Result;
use crate::runtime::parallel::Team;
use crate::runtime::simd::Level;

const ROWS_PER_TASK: usize = 2048;
const UNCHANGED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Stopping {
    /// The rounds end once the centres' squared moves add up to no more than this, or no row changes centre.
    pub tolerance: f64,
    pub most_rounds: usize,
}

pub struct Clustering {
    pub centres: Vec<f64>,
    /// Each row's nearest centre, and its squared distance. A tie goes to the earlier centre.
    pub nearest: Vec<Candidate>,
    pub rounds: usize,
}

/// Starts from the rows `seeds`.
pub fn lloyd(
    team: &Team,
    rows: Rows,
    seeds: &[usize],
    stopping: Stopping,
    level: Level,
) -> Result<Clustering> {
    let mut centres = filled(seeds.len() * rows.width, 0.0)?;
    centres
        .chunks_mut(rows.width)
        .zip(seeds)
        .for_each(|(centre, &seed)| centre.copy_from_slice(rows.row(seed)));
    let mut assignment = Assignment::new(rows, level)?;
    let mut has_moved = filled(seeds.len(), true)?;
    let mut rounds = 0;
    let mut is_done = false;
    loop {
        let has_changed = assignment.update(team, Rows { values: &centres, ..rows }, &has_moved)?;
        if is_done {
            break;
        }
        rounds += 1;
        let means = means(team, rows, &assignment.nearest, seeds.len())?;
        for (centre, has_moved) in has_moved.iter_mut().enumerate() {
            let span = centre * rows.width..(centre + 1) * rows.width;
            *has_moved = means[span.clone()] != centres[span];
        }
        let shift = dispatch!(level, simd => squared_distance(simd, &means, &centres));
        centres = means;
        is_done =
            (rounds > 1 && !has_changed) || shift <= stopping.tolerance || rounds >= stopping.most_rounds;
    }
    Ok(Clustering { centres, nearest: assignment.nearest, rounds })
}

struct Assignment<'a> {
    rows: Rows<'a>,
    settings: Settings,
    all: Vec<u32>,
    /// The rows in an order that keeps close ones together, once a search has chosen it.
    order: Option<Vec<u32>>,
    nearest: Vec<Candidate>,
    /// Where the searches leave each row's new centre.
    found: Vec<AtomicU32>,
}

impl<'a> Assignment<'a> {
    fn new(rows: Rows<'a>, level: Level) -> Result<Self> {
        Ok(Self {
            rows,
            settings: Settings { level, ..Settings::nearest(Metric::EUCLIDEAN) },
            all: collected(0..rows.len() as u32)?,
            order: None,
            nearest: filled(rows.len(), Candidate::new(f64::INFINITY, 0))?,
            found: collected((0..rows.len()).map(|_| AtomicU32::new(UNCHANGED)))?,
        })
    }

    /// Gives each row its nearest centre, and says whether any row has another than before.
    fn update(&mut self, team: &Team, centres: Rows, has_moved: &[bool]) -> Result<bool> {
        self.measure(team, centres, |_, centre| has_moved[centre as usize].then_some(centre))?;
        let every = collected(0..centres.len() as u32)?;
        let moved = collected(every.iter().copied().filter(|&centre| has_moved[centre as usize]))?;
        for (rivals, own_has_moved) in [(&every, true), (&moved, false)] {
            let is_asking = |nearest: Candidate| has_moved[nearest.row as usize] == own_has_moved;
            self.search(team, Subset { points: centres.points(), rows: rivals }, is_asking)?;
        }
        let found = std::mem::take(&mut self.found);
        let has_changed = self.measure(team, centres, |row, _| {
            Some(found[row].load(Relaxed)).filter(|&centre| centre != UNCHANGED)
        });
        self.found = found;
        self.found.fill_with(|| AtomicU32::new(UNCHANGED));
        has_changed
    }

    /// For each row that `is_asking`, finds the nearest of `rivals` if it precedes the row's own centre.
    fn search(&mut self, team: &Team, rivals: Subset, is_asking: impl Fn(Candidate) -> bool) -> Result<()> {
        let count = self.nearest.iter().filter(|&&nearest| is_asking(nearest)).count();
        if count == 0 || rivals.rows.is_empty() {
            return Ok(());
        }
        let subset = Subset { points: self.rows.points(), rows: &self.all };
        let index =
            Index::build(team, rivals, Workload { examples: subset, queries: count, k: 1 }, self.settings)?;
        let order = match &self.order {
            Some(order) => order,
            None => self.order.insert(index.arrange(team, subset, false)?),
        };
        let request = Request {
            points: rivals.points,
            queries: Queries { subset, are_members: false },
            order: &collected(order.iter().copied().filter(|&row| is_asking(self.nearest[row as usize])))?,
            k: 1,
            goal: Goal::Ranking,
            limits: Some(&self.nearest),
        };
        index.search(team, &request, &|row, nearer| {
            if let [centre] = nearer {
                self.found[row].store(centre.row, Relaxed);
            }
        })
    }

    /// Measures each row from the centre that `choose(row, its centre)` names, and says whether it named any.
    fn measure(
        &mut self,
        team: &Team,
        centres: Rows,
        choose: impl Fn(usize, u32) -> Option<u32> + Sync,
    ) -> Result<bool> {
        let tasks = (0..).step_by(ROWS_PER_TASK).zip(self.nearest.chunks_mut(ROWS_PER_TASK));
        let named = team.map(tasks, |(first, nearest)| {
            let mut has_named = false;
            dispatch!(self.settings.level, simd => for (row, nearest) in (first..).zip(nearest) {
                if let Some(centre) = choose(row, nearest.row) {
                    let distance = squared_distance(simd, self.rows.row(row), centres.row(centre as usize));
                    *nearest = Candidate::new(distance, centre);
                    has_named = true;
                }
            });
            Ok(has_named)
        })?;
        Ok(named.contains(&true))
    }
}

/// The mean of each of `count` clusters. One that has no rows and can get none repeats the largest.
fn means(team: &Team, rows: Rows, nearest: &[Candidate], count: usize) -> Result<Vec<f64>> {
    let (clusters, sizes) = without_empty_clusters(nearest, count)?;
    let mut means = filled(count * rows.width, 0.0)?;
    // Each thread has clusters of its own, so that a sum takes its rows in their order.
    let share = count.div_ceil(team.threads());
    team.map((0..).step_by(share).zip(means.chunks_mut(share * rows.width)), |(first, sums)| {
        for (values, &cluster) in rows.values.chunks(rows.width).zip(&clusters) {
            if (first..first + share).contains(&(cluster as usize)) {
                let sum = &mut sums[(cluster as usize - first) * rows.width..];
                sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            }
        }
        for (sum, &size) in sums.chunks_mut(rows.width).zip(&sizes[first..]) {
            let weight = f64::from(size.max(1)).recip();
            for value in sum {
                *value *= weight;
            }
        }
        Ok(())
    })?;
    let largest = (0..count).rev().max_by_key(|&cluster| sizes[cluster]).unwrap_or(0);
    for cluster in (0..count).filter(|&cluster| sizes[cluster] == 0) {
        means.copy_within(largest * rows.width..(largest + 1) * rows.width, cluster * rows.width);
    }
    Ok(means)
}

/// Each row's cluster and each cluster's size, after the empty ones have taken the rows that are farthest
/// from their centres.
fn without_empty_clusters(nearest: &[Candidate], count: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    let mut clusters = collected(nearest.iter().map(|centre| centre.row))?;
    let mut sizes = filled(count, 0_u32)?;
    for &cluster in &clusters {
        sizes[cluster as usize] += 1;
    }
    let empty = collected((0..count).filter(|&cluster| sizes[cluster] == 0))?;
    if !empty.is_empty() && nearest.iter().any(|centre| centre.distance() > 0.0) {
        let mut farthest = collected(0..nearest.len())?;
        farthest.sort_unstable_by_key(|&row| (!nearest[row].distance().to_bits(), row));
        for (cluster, row) in empty.into_iter().zip(farthest) {
            sizes[clusters[row] as usize] -= 1;
            sizes[cluster] = 1;
            clusters[row] = cluster as u32;
        }
    }
    Ok((clusters, sizes))
}
