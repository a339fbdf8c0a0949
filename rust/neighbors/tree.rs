//! A kd-tree that a whole block of queries walks together, each dropping out where a box is too far.

use fearless_simd::{Simd, dispatch};

use super::layout::{Layout, Node};
use super::metric::{self, Column, LANES, Metric};
use super::shortlist::{Goal, SLOTS, Shortlists};
use super::{Searcher, Settings};
use crate::error::{Result, collected, filled};
use crate::parallel::Team;
use crate::points::{Dense, Points, with_row};
use crate::simd::{Aligned, Level};

/// The most rows packed together. It spreads the filter's set-up over enough pairs, and bounds the rows
/// that survive it when far-apart clusters share a patch.
const PATCH_ROWS: u32 = 1024;
/// Covers the different order in which a box's bound and a wide row's distance are summed.
const BOUND_SHRINK: f64 = 1.0 - 1e-6;
const NO_PATCH: u32 = u32::MAX;

/// A subtree's rows, packed for one way of scanning leaves.
pub trait Patch: Sized + Send + Sync {
    type Scratch;

    fn pack<S: Simd>(simd: S, points: Dense, rows: &[u32]) -> Result<Self>;

    fn scratch(width: usize) -> Result<Self::Scratch>;

    /// Prepares the `active` queries for this patch's leaves.
    fn enter<S: Simd>(&self, simd: S, block: &Block, active: u64, scratch: &mut Self::Scratch);

    /// Offers the leaf's rows to the `active` queries.
    fn scan<S: Simd>(
        &self,
        simd: S,
        leaf: Leaf,
        block: &Block,
        active: u64,
        scratch: &mut Self::Scratch,
        lists: &mut Shortlists,
    );
}

#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub points: Dense<'a>,
    pub metric: Metric<'a>,
    pub rows: &'a [u32],
    /// How many rows of its patch come before it.
    pub offset: usize,
}

/// The current queries, both row by row and column by column.
pub struct Block {
    pub width: usize,
    rows: Vec<f64>,
    columns: Vec<Column>,
}

impl Block {
    #[inline(always)]
    pub fn row(&self, slot: usize) -> &[f64] {
        &self.rows[slot * self.width..][..self.width]
    }

    /// The columns of the first or the second 32 queries.
    #[inline(always)]
    pub fn half(&self, half: usize) -> &[Column] {
        &self.columns[half * self.width..][..self.width]
    }

    #[inline(always)]
    fn load(&mut self, points: Dense, queries: &[u32]) {
        for (slot, (&query, row)) in queries.iter().zip(self.rows.chunks_exact_mut(self.width)).enumerate() {
            points.read(query, row);
            for (column, &value) in self.columns[slot / LANES * self.width..].iter_mut().zip(&*row) {
                column[slot % LANES] = value;
            }
        }
    }
}

/// The halves of a block in which some query is active.
#[inline(always)]
pub fn active_halves(active: u64) -> impl Iterator<Item = usize> {
    (0..SLOTS / LANES).filter(move |half| (active >> (half * LANES)) as u32 != 0)
}

pub struct Tree<'a, P> {
    points: Dense<'a>,
    metric: Metric<'a>,
    level: Level,
    rows: Vec<u32>,
    nodes: Vec<Node>,
    /// For each node, the lowest and highest value of each column.
    boxes: Vec<[f64; 2]>,
    /// For each node, the patch whose root it is.
    patch_of: Vec<u32>,
    patches: Vec<P>,
}

impl<'a, P: Patch> Tree<'a, P> {
    pub fn build(
        team: &Team,
        points: Dense<'a>,
        rows: &[u32],
        layout: &Layout,
        settings: Settings<'a>,
    ) -> Result<Self> {
        let rows = collected(layout.order.iter().map(|&position| rows[position as usize]))?;
        let (nodes, width) = (collected(layout.nodes.iter().copied())?, points.width);
        let mut boxes = filled(nodes.len() * width, [f64::INFINITY, f64::NEG_INFINITY])?;
        let mut patch_of = filled(nodes.len(), NO_PATCH)?;

        let (mut subtrees, mut upper, mut rest, mut at) = (Vec::new(), Vec::new(), &mut boxes[..], 0);
        while let Some(node) = nodes.get(at) {
            let is_patch = node.end - node.start <= PATCH_ROWS;
            let count = if is_patch { node.size as usize } else { 1 };
            let (ours, later) = rest.split_at_mut(count * width);
            if is_patch {
                patch_of[at] = subtrees.len() as u32;
                subtrees.push((&nodes[at..at + count], ours));
            } else {
                upper.push(at);
            }
            (rest, at) = (later, at + count);
        }
        let patches = team.map(subtrees.into_iter(), |(nodes, boxes)| {
            dispatch!(settings.level, simd => {
                for at in (0..nodes.len()).rev() {
                    measure(points, &rows, &nodes[at], &mut boxes[at * width..]);
                }
                P::pack(simd, points, &rows[nodes[0].start as usize..nodes[0].end as usize])
            })
        })?;
        for &at in upper.iter().rev() {
            measure(points, &rows, &nodes[at], &mut boxes[at * width..]);
        }
        Ok(Self {
            points,
            metric: settings.metric,
            level: settings.level,
            rows,
            nodes,
            boxes,
            patch_of,
            patches,
        })
    }
}

/// Fills the first box in `boxes` from the node's rows, or from its children's boxes, which follow.
#[inline(always)]
fn measure(points: Dense, rows: &[u32], node: &Node, boxes: &mut [[f64; 2]]) {
    let widen = |range: &mut [f64; 2], [low, high]: [f64; 2]| {
        *range = [if low < range[0] { low } else { range[0] }, if high > range[1] { high } else { range[1] }];
    };
    let (ours, later) = boxes.split_at_mut(points.width);
    if node.right == 0 {
        for &row in &rows[node.start as usize..node.end as usize] {
            with_row!(points, row, values => for (range, &value) in ours.iter_mut().zip(values) {
                widen(range, [value.into(); 2]);
            });
        }
    } else {
        for child in [0, node.right as usize - 1] {
            ours.iter_mut()
                .zip(&later[child * points.width..])
                .for_each(|(range, &other)| widen(range, other));
        }
    }
}

pub struct Walk<'a, P: Patch> {
    tree: &'a Tree<'a, P>,
    block: Block,
    scratch: P::Scratch,
    /// Nodes to visit, with the queries that their parent could not rule out.
    pending: Vec<(usize, u64)>,
}

impl<'a, P: Patch> Walk<'a, P> {
    pub fn new(tree: &'a Tree<'a, P>) -> Result<Self> {
        let width = tree.points.width;
        let columns = filled(SLOTS / LANES * width, Aligned([0.0; LANES]))?;
        let block = Block { width, rows: filled(SLOTS * width, 0.0)?, columns };
        Ok(Self { tree, block, scratch: P::scratch(width)?, pending: Vec::new() })
    }

    #[inline(always)]
    fn walk<S: Simd>(&mut self, simd: S, team: &Team, queries: Dense, lists: &mut Shortlists) -> Result<()> {
        let Self { tree, block, scratch, pending } = self;
        block.load(queries, &lists.queries);
        let (mut patch, mut patch_start) = (&tree.patches[0], 0);
        pending.clear();
        pending.push((0, crate::simd::low_bits(lists.queries.len())));
        while let Some((at, inherited)) = pending.pop() {
            let ranges = &tree.boxes[at * block.width..][..block.width];
            let mut active = 0;
            for half in active_halves(inherited) {
                let mut nearest = tree.metric.to_box(simd, block.half(half), ranges);
                for part in &mut nearest {
                    *part *= BOUND_SHRINK;
                }
                let bounds = metric::load(simd, &lists.bounds.as_chunks().0[half]);
                active |= metric::at_most(nearest, bounds) << (half * LANES);
            }
            if active == 0 {
                continue;
            }
            let node = &tree.nodes[at];
            if tree.patch_of[at] != NO_PATCH {
                team.check()?;
                (patch, patch_start) = (&tree.patches[tree.patch_of[at] as usize], node.start);
                patch.enter(simd, block, active, scratch);
            }
            if node.right == 0 {
                let rows = &tree.rows[node.start as usize..node.end as usize];
                let offset = (node.start - patch_start) as usize;
                let leaf = Leaf { points: tree.points, metric: tree.metric, rows, offset };
                patch.scan(simd, leaf, block, active, scratch, lists);
                if lists.goal == Goal::Nearby && lists.all_have_enough() {
                    break;
                }
            } else {
                // The side where most of the queries lie goes first, to tighten their bounds early.
                let mut on_the_right = 0;
                for half in active_halves(active) {
                    let values = metric::load(simd, &block.half(half)[node.column as usize]);
                    on_the_right |=
                        metric::at_most(metric::splat(simd, node.pivot), values) << (half * LANES);
                }
                let mut children = [(at + node.right as usize, active), (at + 1, active)];
                if 2 * (on_the_right & active).count_ones() > active.count_ones() {
                    children.reverse();
                }
                pending.extend(children);
            }
        }
        Ok(())
    }
}

impl<P: Patch> Searcher for Walk<'_, P> {
    fn search(&mut self, team: &Team, queries: Points, lists: &mut Shortlists) -> Result<()> {
        let Points::Dense(queries) = queries else { unreachable!("a tree is given dense queries") };
        dispatch!(self.tree.level, simd => self.walk(simd, team, queries, lists))
    }
}
