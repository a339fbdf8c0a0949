//! Each margin of the quantizers, on the rows for which rounding is at its worst.

use fearless_simd::{Simd, dispatch, prelude::*};

use super::l2::GRID_RADIUS;
use super::{L1Quantizer, L2Quantizer, Quantizer};
use crate::distance::points::{Dense, Values};
use crate::distance::{Base, Metric};
use crate::neighbors::kd_tree::tile::PANEL;
use crate::neighbors::request::{Direction, Settings};
use crate::runtime::simd::{Aligned, Floats, Level};
use crate::testing::{Kind, Sample, defined_distance, mixed};

const MANHATTAN: Metric = Metric::of(Base::Manhattan);
/// The steps in a unit, on a grid of radius 1 for one column.
const L2_SCALE: f64 = GRID_RADIUS - 0.501;
const L1_SCALE: f64 = 8191.0;

/// A grid about the origin that reaches `radius`, if it can.
fn quantizer<Q: Quantizer>(numbers: usize, radius: f64, settings: Settings) -> Q {
    Q::new(Floats::zeros(numbers.next_multiple_of(8)).unwrap(), numbers, &[radius], settings).unwrap()
}

fn padded(row: &[f64]) -> (Vec<f64>, Vec<i32>) {
    let mut values = row.to_vec();
    values.resize(row.len().next_multiple_of(8), 0.0);
    let pairs = vec![0; values.len() / 2];
    (values, pairs)
}

/// Asserts that a row reaches the threshold of its own distance, and lies in the interval of its score.
#[inline(always)]
fn check_pair<S: Simd, Q: Quantizer>(simd: S, quantizer: &Q, metric: Metric, row: &[f64], query: &[f64]) {
    let numbers = metric.numbers(row.len());
    let extent =
        Q::extent(simd, Dense { values: Values::Double(row), width: row.len() }, 0, &vec![0.0; numbers]);
    let ((row_values, mut row_pairs), (query_values, mut query_pairs)) = (padded(row), padded(query));
    let Some(rounded) =
        quantizer.query(simd, &query_values, &mut query_pairs).filter(|_| quantizer.holds(extent))
    else {
        return;
    };
    let own = quantizer.row(simd, &row_values, &mut row_pairs).wrapping_shr(Q::shift(&rounded) as u32);
    let differing = row.iter().zip(query).skip(numbers).filter(|(a, b)| a != b).count() as i32;
    let start = own.wrapping_sub(differing.wrapping_mul(quantizer.mismatch_cost(&rounded)));
    let mut tile = [[S::i32s::splat(simd, start); 1]];
    let lines: Vec<_> = row_pairs[..numbers.div_ceil(2)].iter().map(|&pair| Aligned([pair; PANEL])).collect();
    quantizer.accumulate::<S, 1, 1, false>(simd, &mut tile, &lines, 0, [&query_pairs]);

    let score = tile[0][0].reduce_max();
    let distance = defined_distance(metric, row, query);
    let interval = quantizer.interval(&rounded, score, 0);
    assert!(score >= quantizer.threshold(&rounded, distance), "threshold: {} and {}", row[0], query[0]);
    assert!((interval.lower..=interval.upper).contains(&distance), "interval: {} and {}", row[0], query[0]);
}

/// Checks every row against every query, in both directions.
fn check(metric: Metric, radius: f64, rows: &[Vec<f64>], queries: &[Vec<f64>]) {
    fn with<Q: Quantizer>(settings: Settings, radius: f64, rows: &[Vec<f64>], queries: &[Vec<f64>]) {
        let quantizer: Q = quantizer(settings.metric.numbers(rows[0].len()), radius, settings);
        for (row, query) in rows.iter().flat_map(|row| queries.iter().map(move |query| (row, query))) {
            dispatch!(settings.level, simd => check_pair(simd, &quantizer, settings.metric, row, query));
        }
    }
    for direction in [Direction::Nearest, Direction::Farthest] {
        let settings = Settings { direction, ..Settings::nearest(metric) };
        let with = if metric.base == Base::Manhattan { with::<L1Quantizer> } else { with::<L2Quantizer> };
        with(settings, radius, rows, queries);
    }
}

/// Rows of one column just either side of each half step, near the centre and near the edge of the grid.
fn half_steps(scale: f64) -> Vec<Vec<f64>> {
    let halves = (-12..12).flat_map(|half| [0.0, scale.round()].map(|base| base + f64::from(half) / 2.0));
    halves.flat_map(|steps| [-1e-4, 1e-4].map(|nudge| vec![(steps + nudge) / scale])).collect()
}

#[test]
fn bounds_hold_where_rows_and_queries_round_the_most() {
    check(Metric::EUCLIDEAN, 1.0, &half_steps(L2_SCALE), &half_steps(L2_SCALE));
    check(MANHATTAN, 1.0, &half_steps(L1_SCALE), &half_steps(L1_SCALE));
}

#[test]
fn bounds_hold_for_a_query_at_any_distance() {
    let queries: Vec<_> =
        (0..1024).map(|power| vec![1.37 * 2_f64.powi(power), -0.3 * 2_f64.powi(power)]).collect();
    for metric in [Metric::EUCLIDEAN, MANHATTAN] {
        check(metric, 1.0, &[vec![0.7, 0.7], vec![-0.9, 0.1]], &queries);
    }
}

#[test]
fn bounds_hold_where_squares_underflow_or_overflow() {
    for (metric, radius) in [Metric::EUCLIDEAN, MANHATTAN]
        .into_iter()
        .flat_map(|metric| [1e-310, 1e-161, 1e154, 1e308].map(|radius| (metric, radius)))
    {
        let rows: Vec<_> = (-20..=20).map(|at| vec![f64::from(at) / 40.0 * radius * 1.4; 2]).collect();
        check(metric, radius, &rows, &rows);
    }
}

#[test]
fn bounds_hold_where_the_cost_of_a_mismatch_rounds_or_is_large() {
    let row = |number: f64, code: f64| [vec![number], vec![code; 100]].concat();
    let rows = [row(0.0, 0.0), row(0.0, 1.0), row(1.0, 0.0), row(-1.0, 1.0)];
    let costs = (1..40).map(|at| f64::from(at) * 3e-6).chain([0.05, 0.1, 1.0, 1e6, 1e145]);
    for (cost, base) in costs.flat_map(|cost| [(cost, Base::Euclidean), (cost, Base::Manhattan)]) {
        check(mixed(base, 100, cost), 1.0, &rows, &rows);
    }
}

#[test]
fn bounds_on_the_steps_keep_sums_of_minima_from_overflowing() {
    for width in [8, 140_000] {
        let corners = [vec![1.0; width], vec![-1.0; width]];
        check(MANHATTAN, 1.0, &corners, &corners);
    }
}

#[test]
fn bound_on_the_length_of_a_rounded_row_or_query_holds() {
    const WIDTH: usize = 4096;
    let quantizer: L2Quantizer = quantizer(WIDTH, 1.0, Settings::nearest(Metric::EUCLIDEAN));
    let length =
        |pairs: &[i32]| pairs.iter().map(|&pair| 2.0 * f64::from(pair as i16).powi(2)).sum::<f64>().sqrt();
    // Equal columns all round the same way, and some of these values make that up.
    for thousandths in (990..1010).chain(1980..2020).chain(3960..4040) {
        let (values, mut pairs) = padded(&vec![f64::from(thousandths) / 64e3; WIDTH]);
        dispatch!(Level::new(), simd => quantizer.query(simd, &values, &mut pairs)).unwrap();
        assert!(length(&pairs) <= GRID_RADIUS);
    }
    for width in (4000..4096).step_by(2) {
        let quantizer: L2Quantizer = self::quantizer(width, 1.0, Settings::nearest(Metric::EUCLIDEAN));
        let (values, mut pairs) = padded(&vec![(width as f64).sqrt().recip(); width]);
        dispatch!(Level::new(), simd => quantizer.row(simd, &values, &mut pairs));
        assert!(length(&pairs) <= GRID_RADIUS);
    }
}

#[test]
fn bounds_hold_for_rows_in_segments() {
    const WIDTH: usize = 9001;
    let mut rows = Vec::new();
    for seed in 0..3 {
        let noise = Sample::new(Kind::Normal, 1, WIDTH, seed).double;
        rows.extend(
            [0.008, 0.008_000_1, -0.008, 0.1, 1e-7]
                .map(|scale| noise.iter().map(|value| value * scale).collect()),
        );
    }
    // All of this one's length is in one segment.
    rows.push([vec![0.5], vec![0.0; WIDTH - 1]].concat());
    check(Metric::EUCLIDEAN, 1.0, &rows, &rows);
}

#[test]
fn bounds_hold_where_the_segments_are_so_many_that_their_shifts_add_up() {
    let rows = [Sample::new(Kind::Scaled(1e-3), 1, 300_000, 0).double];
    check(Metric::EUCLIDEAN, 1.0, &rows, &rows);
}
