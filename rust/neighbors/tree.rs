//! A kd-tree that a whole block of queries walks together, each dropping out where a box is too far.

use fearless_simd::{Simd, dispatch, prelude::*};

use super::layout::{Layout, Node};
use super::metric::{self, Column, LANES, Metric};
use super::projection::{Projected, Projection};
use super::shortlist::{Goal, SLOTS, Shortlists};
use super::survivors::Survivors;
use super::{Searcher, Settings};
use crate::error::{Result, collected, filled};
use crate::parallel::Team;
use crate::points::{Dense, Points, Values};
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

    /// `panels` holds `count` rows of `width` columns, as `metric::panels` makes them.
    fn pack<S: Simd>(simd: S, panels: Vec<Column>, count: usize, width: usize) -> Result<Self>;

    fn scratch(width: usize) -> Result<Self::Scratch>;

    /// Prepares the `active` queries for this patch's leaves.
    fn enter<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        active: u64,
        bounds: &[f64; SLOTS],
        scratch: &mut Self::Scratch,
    );

    /// Offers the leaf's rows to its active queries.
    fn scan<S: Simd>(
        &self,
        simd: S,
        leaf: Leaf,
        block: &Block,
        scratch: &mut Self::Scratch,
        survivors: &mut Survivors,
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
    /// The queries that its box could not rule out.
    pub active: u64,
}

/// The current queries: row by row as they are, and column by column in the tree's space.
pub struct Block {
    pub width: usize,
    row_width: usize,
    rows: Vec<f64>,
    columns: Vec<Column>,
    projected: Vec<f64>,
}

impl Block {
    #[inline(always)]
    pub fn row(&self, slot: usize) -> &[f64] {
        &self.rows[slot * self.row_width..][..self.row_width]
    }

    /// The columns of the first or the second 32 queries.
    #[inline(always)]
    pub fn half(&self, half: usize) -> &[Column] {
        &self.columns[half * self.width..][..self.width]
    }

    #[inline(always)]
    fn load<S: Simd>(
        &mut self,
        simd: S,
        points: Dense,
        projection: Option<&Projection>,
        lists: &mut Shortlists,
    ) {
        for (&query, row) in lists.queries.iter().zip(self.rows.chunks_exact_mut(self.row_width)) {
            points.read(query, row);
        }
        let mut placed = Dense { values: Values::Double(&self.rows), width: self.row_width };
        if let Some(projection) = projection {
            let width = self.projected.len() / SLOTS;
            let pairs = self.rows.chunks_exact(self.row_width).zip(self.projected.chunks_exact_mut(width));
            for (slot, (row, projected)) in pairs.enumerate().take(lists.queries.len()) {
                lists.pad(slot, projection.apply(simd, row, projected));
            }
            placed = Dense { values: Values::Double(&self.projected), width };
        }
        let slots: [u32; SLOTS] = std::array::from_fn(|slot| slot as u32);
        for (slots, columns) in
            slots[..lists.queries.len()].chunks(LANES).zip(self.columns.chunks_mut(self.width))
        {
            metric::transpose(simd, placed, slots, columns);
        }
    }
}

/// The halves of a block in which some query is active.
#[inline(always)]
pub fn active_halves(active: u64) -> impl Iterator<Item = usize> {
    (0..SLOTS / LANES).filter(move |half| (active >> (half * LANES)) as u32 != 0)
}

/// The rows to index, and where the tree should place them.
pub struct Space<'a, 'b> {
    pub points: Dense<'a>,
    pub rows: &'b [u32],
    pub projected: Option<Projected>,
}

impl Space<'_, '_> {
    pub fn placed(&self) -> (Dense<'_>, &[u32]) {
        self.projected.as_ref().map_or((self.points, self.rows), Projected::rows)
    }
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
    /// The space of the boxes and patches, if it is not that of `points`.
    projection: Option<Projection>,
}

impl<'a, P: Patch> Tree<'a, P> {
    pub fn build(team: &Team, space: Space<'a, '_>, layout: &Layout, settings: Settings<'a>) -> Result<Self> {
        let in_order = |rows: &[u32]| collected(layout.order.iter().map(|&position| rows[position as usize]));
        let (points, rows) = space.placed();
        let rows = in_order(rows)?;
        let (nodes, width) = (collected(layout.nodes.iter().copied())?, points.width);
        let mut boxes = filled(nodes.len() * width, [0.0; 2])?;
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
            let rows = &rows[nodes[0].start as usize..nodes[0].end as usize];
            dispatch!(settings.level, simd => {
                let panels = metric::panels(simd, points, rows)?;
                for (at, node) in nodes.iter().enumerate().rev() {
                    if node.right == 0 {
                        let [first, last] = [node.start, node.end].map(|row| ((row - nodes[0].start) as usize).div_ceil(LANES));
                        measure(simd, &panels[first * width..last * width], &mut boxes[at * width..][..width]);
                    } else {
                        enclose_children(node, &mut boxes[at * width..], width);
                    }
                }
                P::pack(simd, panels, rows.len(), width)
            })
        })?;
        for &at in upper.iter().rev() {
            enclose_children(&nodes[at], &mut boxes[at * width..], width);
        }
        let rows = if space.projected.is_some() { in_order(space.rows)? } else { rows };
        Ok(Self {
            points: space.points,
            metric: settings.metric,
            level: settings.level,
            rows,
            nodes,
            boxes,
            patch_of,
            patches,
            projection: space.projected.map(|projected| projected.projection),
        })
    }
}

/// Sets `ranges` to the box around the rows in `panels`.
#[inline(always)]
fn measure<S: Simd>(simd: S, panels: &[Column], ranges: &mut [[f64; 2]]) {
    let width = ranges.len();
    for (at, range) in ranges.iter_mut().enumerate() {
        let [mut low, mut high, ..] = metric::load(simd, &panels[at]);
        for column in panels[at..].iter().step_by(width) {
            let [a, b, c, d] = metric::load(simd, column);
            (low, high) = (low.min(a.min(b).min(c.min(d))), high.max(a.max(b).max(c.max(d))));
        }
        *range = [low.reduce_min(), high.reduce_max()];
    }
}

/// Sets the first box in `boxes`, which is the node's, to the one around its children's, which follow.
#[inline(always)]
fn enclose_children(node: &Node, boxes: &mut [[f64; 2]], width: usize) {
    let (ours, later) = boxes.split_at_mut(width);
    for (range, (left, right)) in
        ours.iter_mut().zip(later.iter().zip(&later[(node.right as usize - 1) * width..]))
    {
        *range = [left[0].min(right[0]), left[1].max(right[1])];
    }
}

pub struct Walk<'a, P: Patch> {
    tree: &'a Tree<'a, P>,
    block: Block,
    scratch: P::Scratch,
    survivors: Survivors,
    /// Nodes to visit, with the queries that their parent could not rule out.
    pending: Vec<(usize, u64)>,
}

impl<'a, P: Patch> Walk<'a, P> {
    pub fn new(tree: &'a Tree<'a, P>) -> Result<Self> {
        let width = tree.boxes.len() / tree.nodes.len();
        let columns = filled(SLOTS / LANES * width, Aligned([0.0; LANES]))?;
        let block = Block {
            width,
            row_width: tree.points.width,
            rows: filled(SLOTS * tree.points.width, 0.0)?,
            columns,
            projected: filled(
                if tree.projection.is_some() { SLOTS * width.next_multiple_of(8) } else { 0 },
                0.0,
            )?,
        };
        Ok(Self {
            tree,
            block,
            scratch: P::scratch(width)?,
            survivors: Survivors::new(),
            pending: Vec::new(),
        })
    }

    #[inline(always)]
    fn walk<S: Simd>(&mut self, simd: S, team: &Team, queries: Dense, lists: &mut Shortlists) -> Result<()> {
        let Self { tree, block, scratch, survivors, pending } = self;
        block.load(simd, queries, tree.projection.as_ref(), lists);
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
                patch.enter(simd, block, active, &lists.bounds, scratch);
            }
            if node.right == 0 {
                let rows = &tree.rows[node.start as usize..node.end as usize];
                let offset = (node.start - patch_start) as usize;
                let leaf = Leaf { points: tree.points, metric: tree.metric, rows, offset, active };
                patch.scan(simd, leaf, block, scratch, survivors, lists);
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
