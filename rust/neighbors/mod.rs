//! Exact nearest neighbours, ordered by (reduced distance, row).
//!
//! An [`Index`] answers a block of queries at a time. Its method rules out most rows cheaply, and offers each
//! of the rest to the query's candidate list with an interval that surely holds its distance. The lists
//! measure whatever the intervals leave in doubt. So a method decides only the speed, never the answer.
//!
//! ```text
//!               references                                 queries, in blocks of up to 64
//!                   │                                                   │
//!   reduce::duplicates   drops copies that nobody can find              │
//!   reduce::clusters     keeps one leader for each tight cluster        │
//!   reduce::pca          projects onto a few principal axes             │
//!                   │                                                   ▼
//!   index ──┬── narrow rows ──▶ kd_tree with f64 leaves ────▶ distances ──┐
//!           ├── wide rows ────▶ kd_tree with i16 leaves ────▶ scores ─────┤
//!           └── sparse rows ──▶ inverted_index ─────────────▶ scores ─────┤
//!                                        ▲                                ▼
//!                                        │                top_k::best_first or top_k::score_buffer
//!                                        │                                │ the best rows first
//!                                        └──────── bounds ──────── top_k::lists ──▶ k candidates
//! ```
//!
//! | Word | Meaning |
//! |---|---|
//! | reference, query | A row that can be found, and a row whose neighbours are wanted. |
//! | position | A place in a list of rows. |
//! | block, slot | Queries that are searched together, and one query's place among them. |
//! | panel, lane | Rows that are stored column by column for vector instructions, and one row's place there. |
//! | subtree | Up to 1,024 rows of the kd-tree, whose leaves share one quantizer. |
//! | candidate | A row with its reduced distance. |
//! | interval | A row with a lower and an upper limit on its reduced distance. |
//! | bound | The reduced distance beyond which a query wants no more rows. It only falls. |
//! | score | An integer that is higher for a better row. A *line* holds one query's scores for one panel. |
//! | threshold | A score that every row within the query's bound reaches. |
//! | screen | Scores in 8 bits, which only decide whether a line is worth scoring in 16. |
//! | measure | To compute a reduced distance by its definition, in `distance::pair`. |
//!
//! `docs/internals/neighbors.md` proves that no step loses a neighbour.

mod candidate;
mod index;
pub mod inverted_index;
mod kd_tree;
mod reduce;
mod request;
#[cfg(test)]
mod tests;
mod top_k;

pub use candidate::Candidate;
pub use index::{Index, cost};
pub use request::{Direction, Goal, Queries, Request, Settings, Workload};
