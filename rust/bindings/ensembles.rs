//! The bindings of `ensembles`, for `fastsmote._kernels.ensembles`, which documents the arguments.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::call::Workers;
use super::points::items;
use super::trees::values;
use crate::ensembles::{self, Booster, Output, SortedSample};
use crate::runtime::alloc::filled;
use crate::runtime::error::{Result, require};
use crate::trees::Tree;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Input<'py, T> = PyReadonlyArray1<'py, T>;
/// The nodes' records and their class fractions.
type StumpOut<'py> = (Array<'py, u64>, Array<'py, f64>);

/// Samples of one shape, with their columns sorted.
#[pyclass(frozen, module = "fastsmote._fastsmote")]
struct SortedSamples {
    samples: Vec<SortedSample>,
    rows: usize,
    width: usize,
}

#[pymethods]
impl SortedSamples {
    #[new]
    #[pyo3(signature = (samples, *, classes, workers))]
    fn new(
        py: Python<'_>,
        samples: Vec<(PyReadonlyArray2<'_, f32>, Input<'_, u32>)>,
        classes: usize,
        workers: Workers,
    ) -> PyResult<Self> {
        let samples = samples.iter().map(|(matrix, labels)| Ok((values(matrix)?, items(labels)?)));
        let samples = samples.collect::<Result<Vec<_>>>()?;
        let (rows, width) = samples.first().map_or((0, 0), |(values, _)| (values.rows, values.width));
        require(rows > 0, "Expected one or more samples with rows.")?;
        for (values, labels) in &samples {
            require((values.rows, values.width, labels.len()) == (rows, width, rows), "Expected one shape.")?;
            require(labels.iter().all(|&label| (label as usize) < classes), "Expected class codes.")?;
        }
        let samples = workers.run(py, 15.0 * (samples.len() * rows * width) as f64, |team| {
            team.map(samples.iter(), |&(values, labels)| SortedSample::new(team, values, labels, classes))
        })?;
        Ok(Self { samples, rows, width })
    }

    #[pyo3(signature = (chosen, *, weights, workers))]
    fn best_stumps<'py>(
        &self,
        py: Python<'py>,
        chosen: Vec<usize>,
        weights: PyReadonlyArray2<'py, f64>,
        workers: Workers,
    ) -> PyResult<(Vec<Option<StumpOut<'py>>>, Array<'py, bool>)> {
        require(chosen.iter().all(|&sample| sample < self.samples.len()), "Expected numbers of samples.")?;
        let fits = weights.shape() == [chosen.len(), self.rows] && weights.is_c_contiguous();
        require(fits, "Expected a line of weights for each chosen sample.")?;
        let weights = items(&weights)?;
        let mut wrong = filled(weights.len(), false)?;
        let stumps = workers.run(py, (weights.len() * (self.width + 4)) as f64, |team| {
            let jobs = chosen.iter().zip(weights.chunks(self.rows)).zip(wrong.chunks_mut(self.rows));
            team.map(jobs, |((&sample, weights), wrong)| {
                self.samples[sample].best_stump(team, weights, wrong)
            })
        })?;
        let arrays =
            |tree: Tree| (tree.nodes.into_flattened().into_pyarray(py), tree.fractions.into_pyarray(py));
        Ok((stumps.into_iter().map(|stump| stump.map(arrays)).collect(), wrong.into_pyarray(py)))
    }
}

/// A stump's records, class fractions, depth and columns.
#[derive(FromPyObject)]
struct StumpIn<'py>(Input<'py, u64>, Input<'py, f64>, #[allow(dead_code)] usize, Option<Input<'py, u32>>);

/// Stumps, their weights, and what the votes are divided by.
#[derive(FromPyObject)]
struct BoosterIn<'py>(Vec<StumpIn<'py>>, Vec<f64>, f64);

impl BoosterIn<'_> {
    fn read(&self, classes: usize, width: usize) -> Result<Booster> {
        let Self(stumps, weights, total_weight) = self;
        let mut booster = Booster::new(classes, stumps.len(), *total_weight)?;
        for (StumpIn(nodes, fractions, _, columns), &weight) in stumps.iter().zip(weights) {
            let columns = columns.as_ref().map(items).transpose()?;
            booster.push(items(nodes)?.as_chunks().0, items(fractions)?, columns, width, weight)?;
        }
        Ok(booster)
    }
}

/// Each row's sum over the boosters of its decision, or of its probability, for each class.
#[pyfunction]
#[pyo3(signature = (boosters, *, matrix, classes, as_probabilities, workers))]
fn stump_votes<'py>(
    py: Python<'py>,
    boosters: Vec<BoosterIn<'py>>,
    matrix: PyReadonlyArray2<'py, f32>,
    classes: usize,
    as_probabilities: bool,
    workers: Workers,
) -> PyResult<Array<'py, f64>> {
    let values = values(&matrix)?;
    require(classes > 1, "Boosting needs two or more classes.")?;
    let steps: usize = boosters.iter().map(|booster| booster.0.len() + 64).sum();
    let boosters = boosters.iter().map(|booster| booster.read(classes, values.width));
    let boosters = boosters.collect::<Result<Vec<_>>>()?;
    let output = if as_probabilities { Output::Probability } else { Output::Decision };
    let mut sums = filled(values.rows * classes, 0.0)?;
    workers.run(py, 0.1 * (sums.len() * steps) as f64, |team| {
        ensembles::add_boosters(team, values, &boosters, classes, output, &mut sums)
    })?;
    Ok(sums.into_pyarray(py))
}

/// The bins' members, sizes and total hardness.
#[pyfunction]
#[pyo3(signature = (hardness, *, count))]
fn bin_by_hardness<'py>(
    py: Python<'py>,
    hardness: Input<'py, f64>,
    count: usize,
) -> PyResult<(Array<'py, u32>, Array<'py, i64>, Array<'py, f64>)> {
    require((1..=1 << 16).contains(&count), "Expected 1 to 65,536 bins.")?;
    let hardness = items(&hardness)?;
    let bins = py.detach(|| ensembles::bin_by_hardness(hardness, count))?;
    Ok((bins.members.into_pyarray(py), bins.sizes.into_pyarray(py), bins.totals.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<SortedSamples>()?;
    module.add_function(wrap_pyfunction!(bin_by_hardness, module)?)?;
    module.add_function(wrap_pyfunction!(stump_votes, module)?)
}
