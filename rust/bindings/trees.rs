//! Growing trees and predicting with them, for `fastsmote._kernels.trees`, which documents the arguments.

use fearless_simd::dispatch;
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::call::Workers;
use super::points::items;
use crate::runtime::alloc::{collected, filled};
use crate::runtime::error::{Error, Result, require};
use crate::runtime::simd::level;
use crate::trees::{
    self, Bootstrap, Impurity, Odds, Predictor, Prepared, Rules, Sample, Seeded, Table, TreeSpec, Values,
    Voter,
};

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Input<'py, T> = PyReadonlyArray1<'py, T>;
/// The nodes' records, their class fractions, and the depth.
type TreeOut<'py> = (Array<'py, u64>, Array<'py, f64>, usize);

pub(super) fn values<'a>(matrix: &'a PyReadonlyArray2<'_, f32>) -> Result<Values<'a>> {
    let (rows, width) = matrix.as_array().dim();
    require(rows.max(width) < 1 << 31, "Trees take fewer than 2**31 rows and columns.")?;
    require(width > 0, "Trees need at least one column.")?;
    let cells = matrix.as_slice().map_err(|error| Error::Invalid(error.to_string()))?;
    let layout = if matrix.is_c_contiguous() { Values::by_row } else { Values::by_column };
    Ok(layout(cells, rows, width))
}

/// A list of positions below `count`.
fn positions<'a>(list: Option<&'a Input<'_, u32>>, count: usize) -> Result<Option<&'a [u32]>> {
    let Some(list) = list.map(items).transpose()? else { return Ok(None) };
    let is_valid = list.len() < 1 << 31 && list.iter().max().is_some_and(|&last| (last as usize) < count);
    require(is_valid, "Expected one or more rows or columns, all inside the table.")?;
    Ok(Some(list))
}

#[derive(FromPyObject)]
struct RulesIn(bool, usize, usize, usize, f64, f64, usize);

#[derive(FromPyObject)]
struct BootstrapIn<'py>(u32, Option<(Input<'py, f64>, Input<'py, u32>)>, bool);

impl BootstrapIn<'_> {
    fn borrow(&self, rows: usize) -> Result<Bootstrap<'_>> {
        let Self(draws, odds, balances_classes) = self;
        let odds = match odds {
            Some((cumulative, guide)) => Some(Odds { cumulative: items(cumulative)?, guide: items(guide)? }),
            None => None,
        };
        require(
            rows > 0 && odds.is_none_or(|odds| odds.fit(rows)),
            "The bootstrap does not fit the tree's rows.",
        )?;
        Ok(Bootstrap { draws: *draws as usize, odds, balances_classes: *balances_classes })
    }
}

#[derive(FromPyObject)]
struct SpecIn<'py>(
    u32,
    RulesIn,
    Option<Input<'py, u32>>,
    Option<Input<'py, u32>>,
    Option<Input<'py, f64>>,
    Option<BootstrapIn<'py>>,
);

impl SpecIn<'_> {
    fn borrow(&self, values: Values) -> Result<TreeSpec<'_>> {
        let Self(seed, rules, rows, columns, weights, bootstrap) = self;
        let rows = positions(rows.as_ref(), values.rows)?;
        let len = rows.map_or(values.rows, <[u32]>::len);
        let weights = weights.as_ref().map(items).transpose()?;
        let fit =
            |weights: &[f64]| weights.len() == len && weights.iter().all(|w| (0.0..=f64::MAX).contains(w));
        require(weights.is_none_or(fit), "Expected a finite weight for each row, none negative.")?;
        let sample = Sample {
            rows,
            columns: positions(columns.as_ref(), values.width)?,
            weights,
            bootstrap: bootstrap.as_ref().map(|bootstrap| bootstrap.borrow(len)).transpose()?,
        };
        let rules = Rules {
            impurity: if rules.0 { Impurity::Entropy } else { Impurity::Gini },
            max_depth: rules.1,
            min_samples_split: rules.2,
            min_samples_leaf: rules.3,
            min_weight_fraction_leaf: rules.4,
            min_impurity_decrease: rules.5,
            max_features: rules.6,
        };
        Ok(TreeSpec { seed: *seed, rules, sample })
    }
}

/// Rows with their classes, which keeps its ranks from one call to the next.
#[pyclass(frozen, module = "fastsmote._fastsmote")]
pub(super) struct TreeTable {
    matrix: Py<PyArray2<f32>>,
    labels: Vec<u32>,
    classes: usize,
    prepared: Prepared,
}

#[pymethods]
impl TreeTable {
    #[new]
    #[pyo3(signature = (matrix, *, labels, classes))]
    fn new(matrix: Bound<'_, PyArray2<f32>>, labels: Input<'_, u32>, classes: usize) -> PyResult<Self> {
        let rows = values(&matrix.try_readonly()?)?.rows;
        let labels = positions(Some(&labels), classes)?.unwrap_or_default();
        require(labels.len() == rows, "Expected one class code for each row.")?;
        let labels = collected(labels.iter().copied())?;
        Ok(Self { matrix: matrix.unbind(), labels, classes, prepared: Prepared::default() })
    }

    #[pyo3(signature = (specs, *, workers))]
    fn grow<'py>(
        &self,
        py: Python<'py>,
        specs: Vec<SpecIn<'py>>,
        workers: Workers,
    ) -> PyResult<Vec<TreeOut<'py>>> {
        let matrix = self.matrix.bind(py).try_readonly()?;
        let table = Table { values: values(&matrix)?, labels: &self.labels, classes: self.classes };
        require(table.values.rows == self.labels.len(), "The table has changed its shape.")?;
        let specs = specs.iter().map(|spec| spec.borrow(table.values)).collect::<Result<Vec<_>>>()?;
        let nanos = trees::nanos_to_grow(table.values, &specs);
        let grown =
            workers.run(py, nanos, |team| trees::grow_trees(team, level(), table, &self.prepared, &specs))?;
        let arrays = |tree: trees::Tree| {
            (tree.nodes.into_flattened().into_pyarray(py), tree.fractions.into_pyarray(py), tree.depth)
        };
        Ok(grown.into_iter().map(arrays).collect())
    }
}

/// For each seed, a bit for each of `rows` rows that is set if the bootstrap draws it.
#[pyfunction]
#[pyo3(signature = (seeds, *, bootstrap, rows, workers))]
fn drawn_rows<'py>(
    py: Python<'py>,
    seeds: Vec<u32>,
    bootstrap: BootstrapIn<'py>,
    rows: usize,
    workers: Workers,
) -> PyResult<Array<'py, u8>> {
    let bootstrap = bootstrap.borrow(rows)?;
    let mut bits = filled(seeds.len() * rows.div_ceil(8), 0)?;
    workers.run(py, 3.0 * (seeds.len() * bootstrap.draws.max(rows)) as f64, |team| {
        let bags = seeds.iter().zip(bits.chunks_mut(rows.div_ceil(8)));
        team.for_each_with(
            bags,
            || filled(rows, 0),
            |counts, (&seed, bits)| {
                dispatch!(level(), _ => bootstrap.count(team, Seeded::new(seed), counts))?;
                for (byte, counts) in bits.iter_mut().zip(counts.chunks(8)) {
                    *byte = counts.iter().rfold(0, |byte, &count| byte << 1 | u8::from(count > 0));
                }
                Ok(())
            },
        )
    })?;
    Ok(bits.into_pyarray(py))
}

/// A tree's records, votes, depth and columns.
#[derive(FromPyObject)]
struct TreeIn<'py>(Input<'py, u64>, Input<'py, f64>, #[allow(dead_code)] usize, Option<Input<'py, u32>>);

impl TreeIn<'_> {
    fn borrow(&self) -> Result<Voter<'_>> {
        let (nodes, rest) = items(&self.0)?.as_chunks();
        require((1..1 << 32).contains(&nodes.len()) && rest.is_empty(), "Expected whole nodes.")?;
        let columns = self.3.as_ref().map(items).transpose()?;
        Ok(Voter { nodes, votes: items(&self.1)?, columns, abstains: None })
    }
}

/// Each row's sum of votes for each class.
#[pyfunction]
#[pyo3(signature = (trees, *, matrix, classes, abstains, workers))]
fn tree_votes<'py>(
    py: Python<'py>,
    trees: Vec<TreeIn<'py>>,
    matrix: PyReadonlyArray2<'py, f32>,
    classes: usize,
    abstains: Option<PyReadonlyArray2<'py, u8>>,
    workers: Workers,
) -> PyResult<Array<'py, f64>> {
    let values = values(&matrix)?;
    let mut voters = trees.iter().map(TreeIn::borrow).collect::<Result<Vec<_>>>()?;
    let fits = |voter: &Voter| classes > 0 && voter.votes.len() == voter.nodes.len() * classes;
    require(voters.iter().all(fits), "Expected a vote for each class in each node.")?;
    if let Some(abstains) = &abstains {
        let bytes = values.rows.div_ceil(8);
        require(abstains.shape() == [voters.len(), bytes], "Expected a bit for each tree and row.")?;
        for (voter, bits) in voters.iter_mut().zip(items(abstains)?.chunks(bytes.max(1))) {
            voter.abstains = Some(bits);
        }
    }
    let mut sums = filled(values.rows * classes, 0.0)?;
    let predictor = Predictor { level: level(), values, voters: &voters };
    workers.run(py, predictor.nanos(), |team| predictor.add_votes(team, classes, &mut sums))?;
    Ok(sums.into_pyarray(py))
}

/// Each row's leaf in each tree.
#[pyfunction]
#[pyo3(signature = (trees, *, matrix, workers))]
fn tree_leaves<'py>(
    py: Python<'py>,
    trees: Vec<TreeIn<'py>>,
    matrix: PyReadonlyArray2<'py, f32>,
    workers: Workers,
) -> PyResult<Array<'py, i64>> {
    let values = values(&matrix)?;
    let voters = trees.iter().map(TreeIn::borrow).collect::<Result<Vec<_>>>()?;
    require(!voters.is_empty(), "Expected one or more trees.")?;
    let mut leaves = filled(values.rows * voters.len(), 0)?;
    let predictor = Predictor { level: level(), values, voters: &voters };
    workers.run(py, predictor.nanos(), |team| predictor.find_leaves(team, &mut leaves))?;
    Ok(leaves.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<TreeTable>()?;
    module.add_function(wrap_pyfunction!(drawn_rows, module)?)?;
    module.add_function(wrap_pyfunction!(tree_leaves, module)?)?;
    module.add_function(wrap_pyfunction!(tree_votes, module)?)
}
