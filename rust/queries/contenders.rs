//! The queries that can be among the few with the lowest mean distance to their k nearest, as `NearMiss`
//! asks.
//!
//! The queries are taken in batches that double. Those so far give a mean to beat, and a query with no
//! reference within that mean is out, which a bounded search shows quickly.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::cells::cells;
use super::knn::KnnSearch;
use crate::neighbors::{Candidate, Goal, Request};
use crate::runtime::alloc::{collected, filled, grow};
use crate::runtime::error::Result;
use crate::runtime::parallel::Team;

/// Covers the order in which the caller adds the distances.
const ROUNDING: f64 = 1e-6;

/// The positions of the queries whose means are the `count` lowest, and of any that may tie with those.
pub fn contenders(team: &Team, search: KnnSearch, count: usize) -> Result<Vec<u32>> {
    let rows = search.queries.subset.rows;
    let metric = search.settings.metric;
    let index = search.index(team)?;
    let mut kept: Vec<(f64, u32)> = Vec::new();
    let mut to_beat = f64::INFINITY;
    let mut batch = 0..(2 * count).min(rows.len());
    while !batch.is_empty() {
        let queries = search.only(&rows[batch.clone()]).queries;
        let is_near: Vec<AtomicBool> = cells(batch.len())?;
        let limits = filled(batch.len(), Candidate::new(metric.reduced_at_most(to_beat), u32::MAX))?;
        let order = &index.arrange(team, queries.subset, false)?;
        let points = search.references.points;
        let request = Request { points, queries, order, k: 1, goal: Goal::Any, limits: Some(&limits) };
        index.search(team, &request, &|at, found| is_near[at].store(!found.is_empty(), Relaxed))?;

        let near = collected(batch.clone().filter(|at| is_near[at - batch.start].load(Relaxed)))?;
        let near_rows = collected(near.iter().map(|&position| rows[position]))?;
        let mut distances = search.only(&near_rows).table_from(team, &index, true)?.distances;
        metric.expand(&mut distances);
        let means = distances.chunks(search.k).map(|own| own.iter().sum::<f64>() / search.k as f64);
        grow(&mut kept, near.len())?;
        kept.extend(means.zip(near).map(|(mean, position)| (mean, position as u32)));
        if kept.len() >= count {
            let worst = kept.select_nth_unstable_by_key(count - 1, |(mean, _)| mean.to_bits()).1.0;
            to_beat = worst * (1.0 + ROUNDING) + f64::MIN_POSITIVE;
            kept.retain(|&(mean, _)| mean <= to_beat);
        }
        batch = batch.end..(2 * batch.end).min(rows.len());
    }
    let mut positions = collected(kept.iter().map(|&(_, position)| position))?;
    positions.sort_unstable();
    Ok(positions)
}
