//! Exact nearest neighbours, ordered by (squared distance, row).
//!
//! An [`Index`] answers queries a block at a time. Its method finds candidates and offers them to each query's
//! `shortlist` with a proven range for their distances. The lists measure what the ranges leave in doubt, so no
//! method can change an answer:
//!
//! - narrow rows and categorical metrics: a kd-`tree` whose leaves are scanned `exact`ly;
//! - wide rows: the same tree with a `filter` at the leaves, on a 16-bit `grid`. Where boxes stop pruning, it is
//!   a tiled scan, so there is no cliff between the two. Rows with few real dimensions get a `projection` first,
//!   and tight `bundles` of rows can be searched through their leaders;
//! - `sparse` rows: an inverted index.
//!
//! Surplus `copies` of a row are dropped first, and a `sieve` offers the best rows first. `tables` turns
//! shortlists into arrays.

mod bundles;
mod candidate;
mod copies;
mod exact;
mod filter;
mod grid;
mod ladder;
mod layout;
mod metric;
pub mod pairwise;
mod projection;
mod shortlist;
mod sieve;
mod sparse;
pub mod tables;
#[cfg(test)]
pub mod tests;
mod tree;

pub use bundles::Bundles;
pub use candidate::Candidate;
pub use metric::Metric;
pub use shortlist::Goal;

use fearless_simd::dispatch;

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
/// Smaller blocks would leave too much of the filter's tile idle.
const LEAST_BLOCK: usize = 8;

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

/// What an index is built for: about `queries` searches of up to `k` neighbours, by rows like `visitors` or
/// like its own.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub visitors: Subset<'a>,
    pub queries: usize,
    pub k: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Leaves {
    Exact,
    Filtered,
}

type FindProjection = fn(&Team, Dense, &[u32], Demand, Level) -> Result<Option<Projection>>;

/// How to search. Only `metric` affects the answer.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    metric: Metric<'a>,
    pub level: Level,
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
    Sparse(sparse::Postings),
}

pub struct Index<'a> {
    method: Method<'a>,
    references: Subset<'a>,
    settings: Settings<'a>,
    /// What the rows stand for, if they are leaders.
    bundles: Option<&'a Bundles>,
    is_sorted: bool,
    /// Positions in `references` in the tree's order, if it is sorted and holds them all.
    own_order: Option<Vec<u32>>,
}

/// Takes a query's position and its candidates.
pub type Deliver<'a> = &'a (dyn Fn(usize, &mut [Candidate]) + Sync);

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
    /// Indexes `references`, whose rows ascend.
    pub fn build(
        team: &Team,
        references: Subset<'a>,
        demand: Demand,
        settings: Settings<'a>,
    ) -> Result<Self> {
        let thinned = copies::keep_first(team, references, demand.k + 1)?;
        Self::of_rows(team, references, thinned.as_deref().unwrap_or(references.rows), demand, settings)
    }

    /// Bundles of the rows for searches by `visitors`, if they are far enough away for that to pay.
    pub fn bundle(&self, team: &Team, visitors: Subset) -> Result<Option<Bundles>> {
        match (&self.method, &self.own_order) {
            (Method::Filtered(_), Some(order)) => {
                Bundles::find(team, self.references, order, visitors, self.settings.level)
            }
            _ => Ok(None),
        }
    }

    /// An index that gives the same answers through the leaders of `bundles`.
    pub fn through(&self, team: &Team, bundles: &'a Bundles, demand: Demand) -> Result<Self> {
        let index = Self::of_rows(team, self.references, &bundles.leaders, demand, self.settings)?;
        Ok(Self { bundles: Some(bundles), ..index })
    }

    fn of_rows(
        team: &Team,
        references: Subset<'a>,
        rows: &[u32],
        demand: Demand,
        settings: Settings<'a>,
    ) -> Result<Self> {
        let index =
            |method| Self { method, references, settings, is_sorted: false, own_order: None, bundles: None };
        let points = match references.points {
            Points::Dense(points) => points,
            Points::Sparse(points) => {
                return Ok(index(Method::Sparse(sparse::Postings::build(
                    team,
                    points,
                    rows,
                    settings.level,
                )?)));
            }
        };
        let leaves = settings.leaves.unwrap_or_else(|| choose_leaves(points, settings.metric));
        // Boxes and projections give only lower bounds, which say nothing of the farthest rows.
        let can_prune = !matches!(settings.metric, Metric::Farthest);
        let mut space = Space { points, rows, projected: None };
        if leaves == Leaves::Filtered
            && can_prune
            && let Some(projection) = (settings.project)(team, points, rows, demand, settings.level)?
        {
            space.projected = projection.apply_to_all(team, points, rows, settings.level)?;
        }
        let (shape, is_worth_sorting) = match leaves {
            Leaves::Exact => (exact::SHAPE, demand.queries >= exact::QUERIES_WORTH_SORTING),
            Leaves::Filtered => (
                filter::shape(space.placed().0.width),
                demand.queries >= filter::QUERIES_WORTH_SORTING && rows.len() > tree::PATCH_ROWS,
            ),
        };
        let is_sorted = can_prune && settings.sorted.unwrap_or(is_worth_sorting);
        let (placed, numbers) = space.placed();
        let layout = layout::arrange(team, is_sorted.then_some((placed, settings.metric)), numbers, shape)?;
        let method = match leaves {
            Leaves::Exact => Method::Exact(Tree::build(team, space, &layout, settings)?),
            Leaves::Filtered => Method::Filtered(Tree::build(team, space, &layout, settings)?),
        };
        let own_order = (is_sorted && rows.len() == references.rows.len()).then_some(layout.order);
        Ok(Self { is_sorted, own_order, ..index(method) })
    }

    /// The positions of `queries` in an order that keeps each block close together.
    pub fn arrange(&self, team: &Team, queries: Queries) -> Result<Vec<u32>> {
        let Subset { points, rows } = queries.subset;
        match (&self.own_order, points) {
            (Some(order), _) if queries.are_members && rows == self.references.rows => {
                collected(order.iter().copied())
            }
            (_, Points::Dense(points))
                if self.is_sorted && self.references.rows.len() > ROWS_WORTH_SORTED_QUERIES =>
            {
                let shape = layout::Shape { leaf: self.block_size(), unit: self.block_size() };
                Ok(layout::arrange(team, Some((points, self.settings.metric)), rows, shape)?.order)
            }
            _ => collected(0..rows.len() as u32),
        }
    }

    /// Calls `deliver(position, candidates)` once for each query, with at most `k` candidates in no order.
    pub fn search(&self, team: &Team, request: &Request, deliver: Deliver) -> Result<()> {
        team.expect(request.order.len());
        let mut block = self.block_size().min(shortlist::affordable_lists(request.k));
        if !self.is_sorted {
            // Few queries are dealt evenly among the threads.
            let blocks = request.order.len().div_ceil(block).next_multiple_of(team.threads()).max(1);
            block = block.min(request.order.len().div_ceil(blocks).next_multiple_of(4).max(LEAST_BLOCK));
        }
        // Several blocks a turn keep the queue cheap for narrow rows, and nearby leaves in one core's cache.
        let blocks_a_turn = (request.order.len() / (block * team.threads() * 64)).clamp(1, 32);
        let scratch = || Ok((Shortlists::new(block, self, request)?, self.searcher()?));
        team.share(request.order.chunks(block * blocks_a_turn), scratch, |(lists, searcher), turn| {
            for positions in turn.chunks(block) {
                lists.start(request, positions);
                searcher.search(team, request.queries.subset.points, lists)?;
                dispatch!(self.settings.level, simd => for (slot, &position) in positions.iter().enumerate() {
                    deliver(position as usize, lists.finish(simd, slot));
                });
            }
            team.advance(turn.len());
            Ok(())
        })
    }

    fn block_size(&self) -> usize {
        match self.method {
            Method::Exact(_) => exact::SHAPE.leaf,
            Method::Filtered(_) => shortlist::SLOTS,
            Method::Sparse(_) => sparse::BLOCK,
        }
    }

    fn searcher(&self) -> Result<Box<dyn Searcher + '_>> {
        Ok(match &self.method {
            Method::Exact(tree) => Box::new(tree::Walk::new(tree)?),
            Method::Filtered(tree) => Box::new(tree::Walk::new(tree)?),
            Method::Sparse(postings) => Box::new(sparse::Scanner::new(postings)?),
        })
    }
}

/// One thread's way into a method.
trait Searcher {
    /// Offers each list in `lists` every row that could enter it.
    fn search(&mut self, team: &Team, queries: Points, lists: &mut Shortlists) -> Result<()>;
}

fn choose_leaves(points: Dense, metric: Metric) -> Leaves {
    match metric {
        Metric::Euclidean if points.width > NARROW_WIDTH => Leaves::Filtered,
        Metric::Farthest => Leaves::Filtered,
        _ => Leaves::Exact,
    }
}

/// A generous guess at the nanoseconds that one core needs for a search, to size the pool.
pub fn cost(references: Subset, queries: usize, k: usize) -> f64 {
    let (rows, size) = (references.rows.len() as f64, references.points.row_size() as f64);
    let pair =
        if matches!(references.points, Points::Sparse(_)) { 1.5 + size * 0.05 } else { 0.03 + size * 0.02 };
    rows * (20.0 + size) + queries as f64 * (k as f64 * (20.0 + size / 2.0) + rows * pair)
}
