//! The best candidates so far for a block of queries. The tie rule lives here.

use super::Request;
use crate::error::{Result, reserved};
use crate::simd::Aligned;

/// The most queries in a block: one bit each in a `u64`.
pub const SLOTS: usize = 64;
/// Up to this k a list stays sorted. Beyond it, appending and halving when full is cheaper.
const SORTED_UP_TO: usize = 24;
/// The bound of a query that wants nothing more.
const CLOSED: f64 = -1.0;

/// A row and its squared distance, ordered by the distance and then the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    // Non-negative floats order as their bits do.
    bits: u64,
    pub row: u32,
}

impl Candidate {
    /// Follows every real candidate, even one whose distance overflowed.
    pub const LAST: Self = Self { bits: f64::INFINITY.to_bits(), row: u32::MAX };

    #[inline(always)]
    pub fn new(distance: f64, row: u32) -> Self {
        Self { bits: distance.to_bits(), row }
    }

    #[inline(always)]
    pub fn distance(self) -> f64 {
        f64::from_bits(self.bits)
    }

    /// The same as `<`, without a branch.
    #[inline(always)]
    fn precedes(self, other: Self) -> bool {
        self.bits < other.bits + u64::from(self.row < other.row)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// The k nearest rows.
    Nearest,
    /// The same rows in the same order, but their distances may be estimates.
    Ranking,
    /// Any k rows before the limit, if there are so many.
    Any,
    /// The k nearest of the first rows met: a cheap upper bound on the true k-th distance.
    Nearby,
}

struct List {
    kept: Vec<Candidate>,
    /// What a candidate must precede to be kept.
    limit: Candidate,
    excluded: u32,
    /// Added to the bound, for a method that measures in a space of its own.
    pad: f64,
}

pub struct Shortlists {
    lists: Vec<List>,
    k: usize,
    pub goal: Goal,
    /// The row of each query in its own matrix.
    pub queries: Vec<u32>,
    /// No row at a greater squared distance can enter the list. Negative for a closed or unused slot.
    pub bounds: Aligned<[f64; SLOTS]>,
}

/// How many lists of `k` a thread may hold: about 8 MB of them.
pub fn affordable_lists(k: usize) -> usize {
    ((1 << 18) / k.max(1)).max(1)
}

impl Shortlists {
    pub fn new(slots: usize, k: usize, goal: Goal) -> Result<Self> {
        let list =
            |_| Ok(List { kept: reserved(2 * k)?, limit: Candidate::LAST, excluded: u32::MAX, pad: 0.0 });
        let lists = (0..slots).map(list).collect::<Result<_>>()?;
        Ok(Self { lists, k, goal, queries: Vec::new(), bounds: Aligned([CLOSED; SLOTS]) })
    }

    pub fn start(&mut self, request: &Request, positions: &[u32]) {
        self.bounds.fill(CLOSED);
        self.queries.clear();
        for (slot, (list, &position)) in self.lists.iter_mut().zip(positions).enumerate() {
            let row = request.queries.subset.rows[position as usize];
            list.kept.clear();
            list.limit = request.limits.map_or(Candidate::LAST, |limits| limits[position as usize]);
            list.excluded = if request.queries.are_members { row } else { u32::MAX };
            self.bounds[slot] = list.limit.distance();
            self.queries.push(row);
        }
    }

    #[inline(always)]
    pub fn offer(&mut self, slot: usize, distance: f64, row: u32) {
        let (list, candidate, k) = (&mut self.lists[slot], Candidate::new(distance, row), self.k);
        if !candidate.precedes(list.limit) || row == list.excluded {
            return;
        }
        if self.goal == Goal::Any {
            list.kept.push(candidate);
            if list.kept.len() == k {
                list.limit = Candidate::new(0.0, 0);
                self.bounds[slot] = CLOSED;
            }
            return;
        }
        if k <= SORTED_UP_TO {
            // Where a candidate lands is unpredictable, so carry the larger one along without branching.
            let mut carried = candidate;
            for kept in &mut list.kept {
                let swap = carried.precedes(*kept);
                let choose = |a: Candidate, b: Candidate| Candidate {
                    bits: std::hint::select_unpredictable(swap, a.bits, b.bits),
                    row: std::hint::select_unpredictable(swap, a.row, b.row),
                };
                (*kept, carried) = (choose(carried, *kept), choose(*kept, carried));
            }
            if list.kept.len() < k {
                list.kept.push(carried);
                if list.kept.len() < k {
                    return;
                }
            }
        } else {
            list.kept.push(candidate);
            if list.kept.len() < 2 * k {
                return;
            }
            keep_best(&mut list.kept, k);
        }
        list.limit = list.kept[k - 1];
        self.bounds[slot] = list.limit.distance() + list.pad;
    }

    pub fn pad(&mut self, slot: usize, pad: f64) {
        self.lists[slot].pad = pad;
        self.bounds[slot] += pad;
    }

    /// How many rows surely include k neighbours, since one may be the query itself.
    pub fn enough_rows(&self) -> usize {
        self.k + 1
    }

    pub fn all_have_enough(&self) -> bool {
        self.lists[..self.queries.len()].iter().all(|list| list.kept.len() >= self.k)
    }

    pub fn finish(&mut self, slot: usize) -> &mut [Candidate] {
        let kept = &mut self.lists[slot].kept;
        if kept.len() > self.k {
            keep_best(kept, self.k);
        }
        kept
    }
}

/// Leaves the best `k`, the worst of them last.
#[inline(never)]
fn keep_best(kept: &mut Vec<Candidate>, k: usize) {
    kept.select_nth_unstable_by_key(k - 1, |candidate| candidate.key());
    kept.truncate(k);
}

impl Candidate {
    /// The order as one integer, which sorts without branches.
    #[inline(always)]
    pub fn key(self) -> u128 {
        u128::from(self.bits) << 64 | u128::from(self.row)
    }
}
