//! What callers ask of the engine.
//!
//! | File | Answer |
//! |---|---|
//! | `knn` | A table of each query's k neighbours. |
//! | `pairs` | Only the neighbours that SMOTE drew. |
//! | `contenders` | The few queries that are nearest to their neighbours. |
//! | `merge` | The best k of several such tables. |
//! | `verdicts` | Whether enough of a row's neighbours have its class. |
//! | `condense` | The rows that Hart's rule keeps. |
//! | `mean_distance` | The mean over all pairs of rows. |
//! | `median_distances` | Each row's median distance to all rows. Both are built on `all_pairs`. |

mod all_pairs;
mod cells;
mod condense;
mod contenders;
mod knn;
mod mean_distance;
mod median_distances;
mod merge;
mod pairs;
#[cfg(test)]
mod tests;
mod verdicts;

pub use condense::condense;
pub use contenders::contenders;
pub use knn::{KnnSearch, KnnTable};
pub use mean_distance::mean_distance;
pub use median_distances::median_distances;
pub use merge::merge;
pub use pairs::picked_pairs;
pub use verdicts::interior;
