//! What the cleaning and under-sampling rules need beyond plain k-nearest tables.

mod condense;
mod interior;

pub use condense::condense;
pub use interior::interior;
