//! One suite for every method, metric and SIMD level, against a naive scan.

use std::sync::Mutex;

use proptest::prelude::*;

use super::index::Overrides;
use super::reduce::clusters::Clusters;
use super::reduce::pca::Projection;
use super::{Candidate, Direction, Goal, Index, Queries, Request, Settings, Workload};
use crate::distance::points::{Dense, Points, Subset, Values};
use crate::distance::{Base, Metric, SEQUENTIAL_WIDTH};
use crate::runtime::error::Result;
use crate::runtime::parallel::{Team, on_threads};
use crate::runtime::simd::levels;
use crate::testing::{KINDS, Kind, Sample, defined_distance, first, mixed, ranked, seeded};

const MANHATTAN: Metric = Metric::of(Base::Manhattan);

/// Each query's answer in order, after checking that the rows are the same without their distances.
fn answers(team: &Team, index: &Index, points: Points, queries: Queries, k: usize) -> Result<Vec<Candidate>> {
    let order = index.arrange(team, queries.subset, false)?;
    let [measured, ranking] = [Goal::Distances, Goal::Ranking].map(|goal| {
        let answers = Mutex::new(vec![Vec::new(); order.len()]);
        let request = Request { points, queries, order: &order, k, goal, limits: None };
        let searched = index.search(team, &request, &|position, found| {
            found.sort_unstable();
            answers.lock().unwrap()[position] = found.to_vec();
        });
        searched.map(|()| answers.into_inner().unwrap().concat())
    });
    let measured = measured?;
    assert!(ranking?.iter().map(|found| found.row).eq(measured.iter().map(|found| found.row)));
    Ok(measured)
}

fn workload(queries: Queries<'_>, k: usize) -> Workload<'_> {
    Workload { examples: queries.subset, queries: queries.subset.rows.len(), k }
}

fn found(
    references: Subset,
    queries: Queries,
    k: usize,
    settings: Settings,
    overrides: Overrides,
) -> Vec<Candidate> {
    on_threads(2, |team| {
        let index = Index::build_with(team, references, workload(queries, k), settings, overrides)?;
        answers(team, &index, references.points, queries, k)
    })
}

fn through_clusters(
    references: &Sample,
    queries: Queries,
    k: usize,
    reach: f64,
    settings: Settings,
) -> Vec<Candidate> {
    let points = references.dense().points;
    on_threads(1, |team| {
        let clusters = Clusters::gather(team, references.matrix(), &references.all, reach, settings)?;
        answers(
            team,
            &Index::of_leaders(team, points, clusters, workload(queries, k), settings)?,
            points,
            queries,
            k,
        )
    })
}

/// Axes that fit no data and are not quite orthonormal, about a centre far from most rows.
fn skewed_axes(width: usize) -> Result<Projection> {
    let stride = width.next_multiple_of(8);
    let mut axes = vec![0.0; width.min(20) * stride];
    for (at, axis) in axes.chunks_mut(stride).enumerate() {
        axis[at] = 1.0;
        axis[(at + 1) % width] += 1e-3;
    }
    Projection::new(vec![1e12 / 3.0; width], &axes)
}

/// Searches `references` for `queries`, or for themselves, in every way.
fn assert_every_method_is_exact(metric: Metric, references: &Sample, queries: Option<&Sample>, k: usize) {
    let mut every = ranked(metric, references, &references.all, queries);
    let nearest = first(&every, k);
    for list in &mut every {
        list.sort_by(|a, b| b.distance().total_cmp(&a.distance()));
        list[..k].sort_unstable();
    }
    let farthest = first(&every, k);

    let are_members = queries.is_none();
    let dense = Queries { subset: queries.unwrap_or(references).dense(), are_members };
    let sparse = Queries { subset: queries.unwrap_or(references).sparse(), are_members };
    let automatic = Overrides::default();
    let forced = |has_f64_leaves, is_sorted, is_best_first| Overrides {
        has_f64_leaves: Some(has_f64_leaves),
        is_sorted: Some(is_sorted),
        is_best_first: Some(is_best_first),
        projection: None,
    };
    let mut ways = vec![automatic];
    for choice in [true, false] {
        ways.extend([forced(false, true, choice), forced(false, false, choice)]);
        ways.push(Overrides { projection: Some(skewed_axes), ..forced(false, true, choice) });
        ways.extend((references.width <= SEQUENTIAL_WIDTH).then_some(forced(true, choice, true)));
    }
    for level in levels() {
        let settings = Settings { level, ..Settings::nearest(metric) };
        let opposite = Settings { direction: Direction::Farthest, ..settings };
        for (way, &overrides) in ways.iter().enumerate() {
            assert!(
                found(references.dense(), dense, k, settings, overrides) == nearest,
                "way {way}, {level:?}"
            );
        }
        let reach = nearest[nearest.len() - 1].distance().min(f64::MAX);
        assert!(through_clusters(references, dense, k, reach, settings) == nearest, "clusters, {level:?}");
        assert!(found(references.sparse(), sparse, k, settings, automatic) == nearest, "sparse, {level:?}");
        assert!(found(references.dense(), dense, k, opposite, automatic) == farthest, "farthest, {level:?}");
        assert!(
            found(references.sparse(), sparse, k, opposite, automatic) == farthest,
            "far sparse, {level:?}"
        );
    }
}

/// Either norm, with up to `most` categories.
fn metrics(most: usize) -> impl Strategy<Value = Metric> {
    let bases = prop::sample::select(&[Base::Euclidean, Base::Manhattan][..]);
    let costs = prop::sample::select(&[0.0, 1e-4, 0.7, 30.0, 1e150][..]);
    (bases, prop_oneof![Just(0), 1..=most], costs)
        .prop_map(|(base, columns, cost)| mixed(base, columns, cost))
}

#[test]
fn every_method_is_exact_on_every_kind_of_data() {
    let metrics =
        [Metric::EUCLIDEAN, MANHATTAN, mixed(Base::Euclidean, 2, 0.7), mixed(Base::Manhattan, 1, 0.7)];
    for (at, kind) in KINDS.into_iter().enumerate() {
        for metric in [Metric::EUCLIDEAN, metrics[1 + at % 3]] {
            println!("{kind:?}, {metric:?}");
            // More rows than a subtree holds.
            let [references, queries] = [(1100, 0), (100, 1)].map(|(rows, seed)| {
                Sample::new(kind, rows, [3, 9, 16, 21][at % 4], seed).with_codes(metric.mismatches.columns)
            });
            assert_every_method_is_exact(metric, &references, Some(&queries), 5);
        }
    }
}

#[test]
fn a_search_of_many_subtrees_is_exact_at_every_level() {
    // The screen starts with a block's second subtree.
    for (at, kind) in KINDS.into_iter().enumerate() {
        let [references, others] =
            [(4200, 0), (70, 1)].map(|(rows, seed)| Sample::new(kind, rows, [15, 31, 64][at % 3], seed));
        let expected = first(&ranked(Metric::EUCLIDEAN, &references, &references.all, Some(&others)), 3);
        let queries = Queries { subset: others.dense(), are_members: false };
        for (level, is_sorted) in levels().into_iter().flat_map(|level| [(level, true), (level, false)]) {
            let settings = Settings { level, ..Settings::nearest(Metric::EUCLIDEAN) };
            let overrides =
                Overrides { is_sorted: Some(is_sorted), is_best_first: Some(false), ..Overrides::default() };
            assert!(
                found(references.dense(), queries, 3, settings, overrides) == expected,
                "{kind:?}, {level:?}"
            );
        }
    }
}

#[test]
fn every_method_is_exact_on_very_wide_rows() {
    let sample = Sample::new(Kind::Normal, 24, 4700, 0).with_codes(1);
    assert_every_method_is_exact(mixed(Base::Euclidean, 1, 3.0), &sample, None, 3);
}

#[test]
fn every_method_is_exact_on_short_rows_of_length_one() {
    for (metric, width) in [(Metric::EUCLIDEAN, 1003), (MANHATTAN, 1003), (Metric::EUCLIDEAN, 9)] {
        let mut values = Sample::new(Kind::Normal, 70, width, 0).double;
        for row in values.chunks_mut(width) {
            let least = row.iter().fold(0.0, |largest, value| value.abs().max(largest)) * 0.75;
            row.iter_mut().filter(|value| value.abs() < least).for_each(|value| *value = 0.0);
            let length = metric.length(defined_distance(metric, row, &vec![0.0; width]));
            for value in row {
                *value /= length;
            }
        }
        assert_every_method_is_exact(metric, &Sample::from_values(values, width), None, 20);
    }
}

#[test]
fn a_row_that_is_listed_several_times_is_found_as_often() {
    let settings = Settings::nearest(Metric::EUCLIDEAN);
    for (width, k) in [(3, 1), (3, 4), (20, 2)] {
        let sample = Sample::new(Kind::Copies, 400, width, 0);
        let listed: Vec<_> =
            sample.all.iter().rev().flat_map(|&row| vec![row; 1 + row as usize % 7]).collect();
        for (subset, are_members) in
            [(sample.dense(), false), (sample.dense(), true), (sample.sparse(), true)]
        {
            let expected =
                first(&ranked(settings.metric, &sample, &listed, (!are_members).then_some(&sample)), k);
            let references = Subset { rows: &listed, ..subset };
            assert!(
                found(references, Queries { subset, are_members }, k, settings, Overrides::default())
                    == expected
            );
        }
    }
}

#[test]
fn single_precision_rows_are_measured_in_double() {
    let single: Vec<f32> =
        Sample::new(Kind::Offset, 500, 20, 0).double.iter().map(|&value| value as f32).collect();
    let widened = Sample::from_values(single.iter().map(|&value| value.into()).collect(), 20);
    let subset = Subset {
        points: Points::Dense(Dense { values: Values::Single(&single), width: 20 }),
        rows: &widened.all,
    };
    for metric in [Metric::EUCLIDEAN, MANHATTAN] {
        let answer = found(
            subset,
            Queries { subset, are_members: true },
            4,
            Settings::nearest(metric),
            Overrides::default(),
        );
        assert!(answer == first(&ranked(metric, &widened, &widened.all, None), 4));
    }
}

#[test]
fn the_value_difference_metric_equals_its_definition() {
    let sample = Sample::new(Kind::Grid, 700, 21, 0);
    let metric = Metric::of(Base::ValueDifference { classes: 3 });
    let expected = first(&ranked(metric, &sample, &sample.all, None), 5);
    for level in levels() {
        let queries = Queries { subset: sample.dense(), are_members: true };
        let settings = Settings { level, ..Settings::nearest(metric) };
        assert!(found(sample.dense(), queries, 5, settings, Overrides::default()) == expected);
    }
}

#[test]
fn sparse_rows_of_many_columns_that_mostly_tie() {
    // Integers are estimated exactly, unless they are so large that their squares round.
    for value in [|_| 1.0, |_| 0.1, |row: usize| (2_000_000_000 + row % 7) as f64] {
        let mut values = vec![0.0; 120 * 3000];
        for row in 0..120 {
            values[row * 3000 + row % 11] = value(row);
            values[row * 3000 + 11 + row * row % 53 * 50] = 1.0;
        }
        let sample = Sample::from_values(values, 3000);
        let queries = Queries { subset: sample.sparse(), are_members: true };
        let expected = ranked(Metric::EUCLIDEAN, &sample, &sample.all, None);
        for k in [3, 30] {
            let answer = found(
                sample.sparse(),
                queries,
                k,
                Settings::nearest(Metric::EUCLIDEAN),
                Overrides::default(),
            );
            assert!(answer == first(&expected, k));
        }
    }
}

/// The box of one row is that row, so only the order of summation can put it beyond the row's own distance.
#[test]
fn bound_of_a_box_is_never_beyond_a_row_inside() {
    let (references, asking) = (Sample::new(Kind::Normal, 1, 40, 0), Sample::new(Kind::Normal, 200, 40, 1));
    let queries = Queries { subset: asking.dense(), are_members: false };
    let distance = |&query: &u32| defined_distance(Metric::EUCLIDEAN, references.row(0), asking.row(query));
    let limits: Vec<_> = asking.all.iter().map(|query| Candidate::new(distance(query), 1)).collect();
    let request = Request {
        points: references.dense().points,
        queries,
        order: &asking.all,
        k: 1,
        goal: Goal::Distances,
        limits: Some(&limits),
    };
    let (team, settings) = (&Team::default(), Settings::nearest(Metric::EUCLIDEAN));
    let sorted = Overrides { is_sorted: Some(true), ..Overrides::default() };
    let index = Index::build_with(team, references.dense(), workload(queries, 1), settings, sorted).unwrap();
    index.search(team, &request, &|_, found| assert_eq!(found.len(), 1)).unwrap();
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn every_method_is_exact_at_any_shape(
        metric in metrics(9),
        kind in prop::sample::select(&KINDS[..]),
        rows in 2_usize..200,
        numbers in prop_oneof![1_usize..20, 20_usize..140],
        fraction in 0.0..1.0_f64,
        seed: u64,
    ) {
        let k = 1 + (fraction.powi(3) * (rows - 1) as f64) as usize;
        let codes = metric.mismatches.columns;
        assert_every_method_is_exact(metric, &Sample::new(kind, rows, numbers + codes, seed).with_codes(codes), None, k);
    }

    /// Queries from the grid's middle to far beyond its largest shift.
    #[test]
    fn every_method_is_exact_at_any_distance(
        metric in metrics(3),
        kind in prop::sample::select(&KINDS[..10]),
        numbers in 1_usize..70,
        doublings in -30_i32..60,
        seed: u64,
    ) {
        let codes = metric.mismatches.columns;
        let queries = Sample::new(Kind::Scaled(2_f64.powi(doublings)), 40, numbers + codes, !seed).with_codes(codes);
        let references = Sample::new(kind, 150, numbers + codes, seed).with_codes(codes);
        assert_every_method_is_exact(metric, &references, Some(&queries), 3);
    }

    /// Rows so much closer together than the grid's step that rounding alone orders their scores.
    #[test]
    fn every_method_is_exact_below_the_grid_step(
        metric in prop::sample::select(&[Metric::EUCLIDEAN, MANHATTAN][..]),
        width in 1_usize..70,
        closeness in 3.0..6.0_f64,
        seed: u64,
    ) {
        let mut values = Sample::new(Kind::Normal, 120, width, seed).double;
        for at in 60 * width..values.len() {
            values[at] = values[at % width] + values[at] * 10_f64.powf(-closeness);
        }
        assert_every_method_is_exact(metric, &Sample::from_values(values, width), None, 2);
    }
}
