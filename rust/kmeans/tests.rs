//! Both steps against their definitions, which measure every pair.

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::SplitMix64;

use super::seeding::TIE;
use super::{Draws, Rows, Stopping, lloyd, seeds};
use crate::distance::Metric;
use crate::neighbors::Candidate;
use crate::runtime::{parallel, simd};
use crate::testing::{defined_distance, seeded};

const TRIALS: usize = 4;

/// Two clouds that are `tightness` times narrower than the gap between them.
fn clouds(rng: &mut SplitMix64, cells: usize, width: usize, tightness: f64) -> Vec<f64> {
    (0..cells).map(|cell| (cell / width % 2) as f64 - 0.5 + rng.random_range(-0.5..0.5) / tightness).collect()
}

fn distances_from(rows: Rows, centre: &[f64]) -> Vec<f64> {
    (0..rows.len()).map(|row| defined_distance(Metric::EUCLIDEAN, rows.row(row), centre)).collect()
}

fn defined_seeds(rows: Rows, draws: Draws) -> Vec<usize> {
    let mut chosen = vec![draws.first];
    let mut distances = distances_from(rows, rows.row(draws.first));
    for chances in draws.chances.chunks(draws.trials) {
        let total: f64 = distances.iter().sum();
        let mut best = (f64::INFINITY, 0, Vec::new());
        for chance in chances {
            let mut sum = 0.0;
            let reaches = |distance: &f64| {
                sum += distance;
                sum >= chance * total
            };
            let row = distances.iter().position(reaches).unwrap();
            let mut after = distances_from(rows, rows.row(row));
            after.iter_mut().zip(&distances).for_each(|(after, before)| *after = after.min(*before));
            let left = after.iter().sum();
            if left < best.0 - TIE * total {
                best = (left, row, after);
            }
        }
        chosen.push(best.1);
        distances = best.2;
    }
    chosen
}

fn defined_nearest(rows: Rows, centres: &[f64]) -> Vec<Candidate> {
    let centres = Rows { values: centres, ..rows };
    let nearest = |row| {
        let distances = distances_from(centres, rows.row(row));
        distances.into_iter().zip(0..).map(|(distance, centre)| Candidate::new(distance, centre)).min()
    };
    (0..rows.len()).filter_map(nearest).collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_screen_changes_no_seed(
        height in 40_usize..2500, width in 1_usize..40, digits in 0..8, threads in 1_usize..4, seed: u64,
    ) {
        let mut rng = SplitMix64::seed_from_u64(seed);
        let values = clouds(&mut rng, height * width, width, 10_f64.powi(digits));
        let rows = Rows { values: &values, width };
        let chances: Vec<f64> = (0..20 * TRIALS).map(|_| rng.random()).collect();
        let draws = Draws { first: height / 2, chances: &chances, trials: TRIALS };
        let expected = defined_seeds(rows, draws);
        for level in simd::levels() {
            let found = parallel::on_threads(threads, |team| seeds(team, rows, draws, level));
            prop_assert_eq!(&found, &expected);
        }
    }

    #[test]
    fn each_round_moves_the_centres_to_the_means_of_their_nearest_rows(
        height in 200_usize..2500, width in 1_usize..24, rounds in 1_usize..12, threads in 1_usize..4,
        seed: u64,
    ) {
        let values = clouds(&mut SplitMix64::seed_from_u64(seed), height * width, width, 1.0);
        let rows = Rows { values: &values, width };
        let first: Vec<usize> = (0..height / 30).collect();
        let after = |most_rounds| {
            let stopping = Stopping { tolerance: 0.0, most_rounds };
            parallel::on_threads(threads, |team| lloyd(team, rows, &first, stopping, simd::level()))
        };
        let (earlier, later) = (after(rounds), after(rounds + 1));
        prop_assert_eq!(&earlier.nearest, &defined_nearest(rows, &earlier.centres));
        for (cluster, centre) in (0..).zip(later.centres.chunks(width)) {
            let members: Vec<_> = (0..height).filter(|&row| earlier.nearest[row].row == cluster).collect();
            for (column, value) in centre.iter().enumerate() {
                let sum: f64 = members.iter().map(|&row| rows.row(row)[column]).sum();
                prop_assert!((value - sum / members.len() as f64).abs() < 1e-12);
            }
        }
    }
}

#[test]
fn an_empty_cluster_takes_the_row_that_is_farthest_from_its_centre() {
    let rows = Rows { values: &[0.0, 0.0, 0.125, 0.25, 1.0], width: 1 };
    let stopping = Stopping { tolerance: 0.0, most_rounds: 1 };
    let found = parallel::on_threads(1, |team| lloyd(team, rows, &[0, 1], stopping, simd::level()));
    assert_eq!(found.centres, [0.093_75, 1.0]);
}
