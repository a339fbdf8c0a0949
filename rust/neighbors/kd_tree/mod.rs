//! A kd-tree that a whole block of queries traverses together. Where boxes stop pruning it is a tiled scan,
//! so there is no width at which it falls off a cliff.
//!
//! `partition` orders the rows, `tree` measures their boxes, and `traversal` visits the leaves that a `block`
//! cannot rule out. `leaves` says what a leaf must do, and `leaf_f64` and `leaf_i16` do it. The
//! latter scores a `tile` at a time, from rows that `quantize` rounds and their `codes`, and leaves the rest
//! to `off_grid`. On AVX2 a `screen` spares it most tiles.

mod block;
mod codes;
pub mod leaf_f64;
pub mod leaf_i16;
pub mod leaves;
mod off_grid;
pub mod partition;
pub mod quantize;
mod screen;
mod tile;
pub mod traversal;
pub mod tree;
