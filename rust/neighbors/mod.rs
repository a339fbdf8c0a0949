//! Exact nearest neighbours, ordered by (squared distance, row).
//!
//! An [`Index`] answers queries a block at a time. Its method finds candidates and offers them, with their
//! exact distances, to each query's shortlist, so no method can change an answer:
//!
//! - narrow rows and categorical metrics: a kd-`tree` whose leaves are scanned `exact`ly;
//! - wide rows: the same tree with a 16-bit `filter` at the leaves. Where boxes stop pruning, it is a
//!   tiled scan, so there is no cliff between the two. Rows with few real dimensions get a `projection` first;
//! - `sparse` rows: an inverted index.
//!
//! Surplus `copies` of a row are dropped first. `tables` turns shortlists into arrays, and `pairwise`
//! serves the rules that need every distance.

mod copies;
mod exact;
mod filter;
mod layout;
mod metric;
pub mod pairwise;
mod projection;
mod shortlist;
mod sparse;
mod survivors;
pub mod tables;
#[cfg(test)]
pub mod tests;
mod tree;

pub use metric::Metric;
pub use shortlist::{Candidate, Goal};

use crate::error::{Result, collected};
use crate::parallel::Team;
use crate::points::{Dense, Points};
use crate::simd::Level;
use projection::Projection;
use shortlist::Shortlists;
use tree::{Space, Tree};

/// The exact scan wins up to this width on pure noise, at any row count (`benches/engine_sweep.py`).
const NARROW_WIDTH: usize = 6;
/// Against so few rows, sorting the queries costs more than the pruning that it buys.
const ROWS_WORTH_SORTED_QUERIES: usize = 1024;

/// Some rows of a matrix.
#[derive(Clone, Copy)]
pub struct Subset<'a> {
    pub points: Points<'a>,
    pub rows: &'a [u32],
}

#[derive(Clone, Copy)]
pub struct Queries<'a> {
    pub subset: Subset<'a>,
    /// The queries are rows of the matrix searched, and none is its own neighbour.
    pub are_members: bool,
}

#[derive(Clone, Copy, Debug)]
enum Leaves {
    Exact,
    Filtered,
}

type FindProjection = fn(&Team, Dense, &[u32], Subset, usize, Level) -> Result<Option<Projection>>;

/// How to search. Only `metric` affects the answer.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    metric: Metric<'a>,
    level: Level,
    /// `None` chooses from the data.
    leaves: Option<Leaves>,
    /// Whether the tree sorts its rows by place. `None` chooses from the number of queries.
    sorted: Option<bool>,
    project: FindProjection,
}

impl<'a> Settings<'a> {
    pub fn new(metric: Metric<'a>) -> Self {
        Self { metric, level: Level::new(), leaves: None, sorted: None, project: Projection::find }
    }
}

enum Method<'a> {
    Exact(Tree<'a, exact::Exact>),
    Filtered(Tree<'a, filter::Filter>),
    Sparse(sparse::Postings<'a>),
}

pub struct Index<'a> {
    method: Method<'a>,
    references: Subset<'a>,
    metric: Metric<'a>,
    /// Positions in `references` in the tree's order, if it is sorted and holds them all.
    own_order: Option<Vec<u32>>,
}

/// One search of an index.
pub struct Request<'a> {
    pub queries: Queries<'a>,
    /// The positions in `queries` to answer, best in the order that [`Index::arrange`] gives.
    pub order: &'a [u32],
    pub k: usize,
    pub goal: Goal,
    /// For each position, the candidate that its neighbours must precede.
    pub limits: Option<&'a [Candidate]>,
}

impl<'a> Index<'a> {
    /// Indexes `references`, whose rows ascend, for about `queries` searches of up to `k` neighbours, by
    /// rows like `visitors` or like its own.
    pub fn build(
        team: &Team,
        references: Subset<'a>,
        k: usize,
        (visitors, queries): (Subset, usize),
        settings: Settings<'a>,
    ) -> Result<Self> {
        let thinned = copies::keep_first(team, references, k + 1)?;
        let rows = thinned.as_deref().unwrap_or(references.rows);
        let mut own_order = None;
        let method = match references.points {
            Points::Sparse(points) => {
                Method::Sparse(sparse::Postings::build(team, points, rows, settings.level)?)
            }
            Points::Dense(points) => {
                let leaves = settings.leaves.unwrap_or_else(|| choose_leaves(points, settings.metric));
                let mut space = Space { points, rows, projected: None };
                let (shape, sorted) = match leaves {
                    Leaves::Exact => (exact::SHAPE, queries >= exact::QUERIES_WORTH_SORTING),
                    Leaves::Filtered => {
                        if let Some(projection) =
                            (settings.project)(team, points, rows, visitors, queries, settings.level)?
                        {
                            space.projected = projection.apply_to_all(team, points, rows, settings.level)?;
                        }
                        (filter::shape(space.placed().0.width), queries >= filter::QUERIES_WORTH_SORTING)
                    }
                };
                let (sorted, (placed, numbers)) = (settings.sorted.unwrap_or(sorted), space.placed());
                let layout =
                    layout::arrange(team, sorted.then_some((placed, settings.metric)), numbers, shape)?;
                let method = match leaves {
                    Leaves::Exact => Method::Exact(Tree::build(team, space, &layout, settings)?),
                    Leaves::Filtered => Method::Filtered(Tree::build(team, space, &layout, settings)?),
                };
                own_order = (sorted && thinned.is_none()).then_some(layout.order);
                method
            }
        };
        Ok(Self { method, references, metric: settings.metric, own_order })
    }

    /// The positions of `queries` in an order that keeps each block close together.
    pub fn arrange(&self, team: &Team, queries: Queries) -> Result<Vec<u32>> {
        let Subset { points, rows } = queries.subset;
        match (&self.own_order, points) {
            (Some(order), _) if queries.are_members && rows == self.references.rows => {
                collected(order.iter().copied())
            }
            (_, Points::Dense(points)) if self.references.rows.len() > ROWS_WORTH_SORTED_QUERIES => {
                let shape = layout::Shape { leaf: self.block_size(), unit: self.block_size() };
                Ok(layout::arrange(team, Some((points, self.metric)), rows, shape)?.order)
            }
            _ => collected(0..rows.len() as u32),
        }
    }

    /// Calls `deliver(position, candidates)` once for each query, with at most `k` candidates in no order.
    pub fn search(
        &self,
        team: &Team,
        request: &Request,
        deliver: impl Fn(usize, &mut [Candidate]) + Sync,
    ) -> Result<()> {
        team.expect(request.order.len());
        let block = self.block_size().min(shortlist::affordable_lists(request.k));
        // Several blocks a turn keep the queue cheap for narrow rows, and nearby leaves in one core's cache.
        let blocks_a_turn = (request.order.len() / (block * team.threads() * 64)).clamp(1, 32);
        let scratch = || Ok((Shortlists::new(block, request.k, request.goal)?, self.searcher()?));
        team.share(request.order.chunks(block * blocks_a_turn), scratch, |(lists, searcher), turn| {
            for positions in turn.chunks(block) {
                lists.start(request, positions);
                searcher.search(team, request.queries.subset.points, lists)?;
                for (slot, &position) in positions.iter().enumerate() {
                    deliver(position as usize, lists.finish(slot));
                }
            }
            team.advance(turn.len());
            Ok(())
        })
    }

    fn block_size(&self) -> usize {
        match self.method {
            Method::Exact(_) => exact::SHAPE.leaf,
            Method::Filtered(_) | Method::Sparse(_) => shortlist::SLOTS,
        }
    }

    fn searcher(&self) -> Result<Box<dyn Searcher + '_>> {
        Ok(match &self.method {
            Method::Exact(tree) => Box::new(tree::Walk::new(tree)?),
            Method::Filtered(tree) => Box::new(tree::Walk::new(tree)?),
            Method::Sparse(postings) => Box::new(sparse::Accumulator::new(postings)?),
        })
    }
}

/// One thread's way into a method.
trait Searcher {
    /// Offers each list in `lists` every row that could enter it.
    fn search(&mut self, team: &Team, queries: Points, lists: &mut Shortlists) -> Result<()>;
}

fn choose_leaves(points: Dense, metric: Metric) -> Leaves {
    if matches!(metric, Metric::Euclidean) && points.width > NARROW_WIDTH {
        Leaves::Filtered
    } else {
        Leaves::Exact
    }
}

/// A generous guess at the nanoseconds that one core needs for a search, to size the pool.
pub fn cost(references: Subset, queries: usize, k: usize) -> f64 {
    let (rows, size) = (references.rows.len() as f64, references.points.row_size() as f64);
    rows * (20.0 + size) + queries as f64 * (k as f64 * (40.0 + size) + rows * (0.1 + size * 0.02))
}
