//! Rules that need every distance, streamed a few queries at a time so that no matrix is held.

use fearless_simd::{Simd, dispatch};

use super::Subset;
use super::metric::{self, LANES, Metric};
use super::sparse::{Accumulator, Postings};
use crate::error::{Result, filled};
use crate::parallel::Team;
use crate::points::Points;
use crate::simd::Level;

/// Queries that share each panel of rows while it is in the first-level cache.
const QUERIES_A_TURN: usize = 16;
/// A sparse estimate whose margin is a larger share of it is measured again exactly.
const TRUSTED_ERROR: f64 = 1e-10;

/// The mean distance between two different rows.
pub fn mean_distance(team: &Team, subset: Subset, level: Level) -> Result<f64> {
    let count = subset.rows.len();
    let mut sums = filled(count, 0.0)?;
    reduce(team, subset, subset, true, level, &mut sums, |position, squares, _| {
        let mut parts = [0.0; 8];
        for chunk in squares[..position].chunks(parts.len()) {
            parts.iter_mut().zip(chunk).for_each(|(part, square)| *part += square.sqrt());
        }
        parts.iter().sum()
    })?;
    Ok(sums.iter().sum::<f64>() / (count * (count - 1) / 2) as f64)
}

/// For each query, the sum of its `k` largest distances, added from the smallest up.
pub fn farthest_sums(
    team: &Team,
    references: Subset,
    queries: Subset,
    k: usize,
    level: Level,
) -> Result<Vec<f64>> {
    let mut sums = filled(queries.rows.len(), 0.0)?;
    reduce(team, references, queries, false, level, &mut sums, |position, squares, farthest| {
        farthest.clear();
        let mut floor = -1.0;
        for (start, chunk) in (0..).step_by(8).zip(squares.chunks(8)) {
            if chunk.iter().filter(|&&square| square > floor).count() > 0 {
                for (at, &square) in (start..).zip(chunk) {
                    if square > floor {
                        farthest.insert(farthest.partition_point(|other| other.0 >= square), (square, at));
                        farthest.truncate(k);
                        floor = farthest.get(k - 1).map_or(floor, |last| last.0);
                    }
                }
            }
        }
        // The one definition of distance, so that dense and sparse rows rank alike.
        for (square, at) in farthest.iter_mut() {
            *square =
                references.points.distance(references.rows[*at], &queries.points, queries.rows[position]);
        }
        farthest.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        farthest.iter().map(|(square, _)| square.sqrt()).sum()
    })?;
    Ok(sums)
}

/// Fills `results` with `summary(position, squared distances, spare vector)` of each query. With
/// `only_earlier`, the distances are valid only for the references before that position.
fn reduce(
    team: &Team,
    references: Subset,
    queries: Subset,
    only_earlier: bool,
    level: Level,
    results: &mut [f64],
    summary: impl Fn(usize, &[f64], &mut Vec<(f64, usize)>) -> f64 + Sync,
) -> Result<()> {
    let (count, padded) = (references.rows.len(), references.rows.len().next_multiple_of(LANES));
    let turns = (0..).step_by(QUERIES_A_TURN).zip(results.chunks_mut(QUERIES_A_TURN));
    team.expect(queries.rows.len());
    match (references.points, queries.points) {
        (Points::Dense(points), Points::Dense(others)) => {
            let (packed, width) =
                (dispatch!(level, simd => metric::panels(simd, points, references.rows))?, points.width);
            let scratch =
                || Ok((filled(QUERIES_A_TURN * width, 0.0)?, filled(QUERIES_A_TURN * padded, 0.0)?, vec![]));
            team.share(turns, scratch, |(rows, squares, spare), (first, results)| {
                let rows = &mut rows[..results.len() * width];
                rows.chunks_mut(width).zip(&queries.rows[first..]).for_each(|(out, &row)| others.read(row, out));
                let needed = if only_earlier { first + results.len() } else { count }.div_ceil(LANES);
                for (panel, columns) in packed.chunks(width).take(needed).enumerate() {
                    team.check()?;
                    dispatch!(level, simd => fill_panel(simd, columns, rows, &mut squares[panel * LANES..], padded));
                }
                for (at, (result, squares)) in results.iter_mut().zip(squares.chunks(padded)).enumerate() {
                    *result = summary(first + at, &squares[..count], spare);
                }
                team.advance(results.len());
                Ok(())
            })
        }
        (Points::Sparse(points), Points::Sparse(others)) => {
            let postings = Postings::build(team, points, references.rows, level)?;
            let scratch = || Ok((Accumulator::new(&postings)?, filled(padded, 0.0)?, vec![]));
            team.share(turns, scratch, |(accumulator, squares, spare), (first, results)| {
                for (position, result) in (first..).zip(&mut *results) {
                    let query = queries.rows[position];
                    dispatch!(level, simd => accumulator.estimate(simd, others, query, #[inline(always)] |panel, estimates, mut margins| {
                        metric::store(estimates, &mut squares.as_chunks_mut().0[panel]);
                        for margin in &mut margins {
                            *margin /= TRUSTED_ERROR;
                        }
                        let doubted = !metric::at_most(margins, estimates) & crate::simd::low_bits((count - panel * LANES).min(LANES));
                        for at in crate::simd::set_bits(doubted).map(|lane| panel * LANES + lane) {
                            squares[at] = points.distance(references.rows[at], &others, query);
                        }
                    }));
                    *result = summary(position, &squares[..count], spare);
                }
                team.advance(results.len());
                Ok(())
            })
        }
        _ => unreachable!("dense and sparse rows are never compared"),
    }
}

#[inline(always)]
fn fill_panel<S: Simd>(
    simd: S,
    columns: &[metric::Column],
    rows: &[f64],
    squares: &mut [f64],
    stride: usize,
) {
    for (row, squares) in rows.chunks(columns.len()).zip(squares.chunks_mut(stride)) {
        metric::store(Metric::Euclidean.to_row(simd, columns, row), &mut squares.as_chunks_mut().0[0]);
    }
}
