//! Interpolates CSR rows without making them dense: one pass counts, and one writes.

use super::cell::Cell;
use super::recipes::Interpolation;
use crate::error::Result;
use crate::parallel::Team;
use crate::points::Sparse;

const ROWS_A_TURN: usize = 256;

/// Counts the columns that either parent of each new row stores.
pub fn count<T: Cell>(
    team: &Team,
    matrix: Sparse<T>,
    recipe: Interpolation,
    counts: &mut [i64],
) -> Result<()> {
    team.map((0..).step_by(ROWS_A_TURN).zip(counts.chunks_mut(ROWS_A_TURN)), |(first, counts)| {
        for (row, count) in (first..).zip(counts) {
            let mut stored = 0;
            matrix.merge(recipe.sources[row], &matrix, recipe.neighbors[row], |_, _, _| stored += 1);
            *count = stored;
        }
        Ok(())
    })?;
    Ok(())
}

/// Writes the new rows, which have those `counts`, one after another.
pub fn write<T: Cell>(
    team: &Team,
    matrix: Sparse<T>,
    recipe: Interpolation,
    counts: &[i64],
    mut columns: &mut [i32],
    mut values: &mut [T],
) -> Result<()> {
    let turns = (0..).step_by(ROWS_A_TURN).zip(counts.chunks(ROWS_A_TURN)).map(|(first, counts)| {
        let size = counts.iter().sum::<i64>() as usize;
        let room = columns.split_off_mut(..size).zip(values.split_off_mut(..size));
        (first..first + counts.len(), room.expect("the output has room for the counts"))
    });
    team.map(turns, |(rows, (columns, values))| {
        let mut at = 0;
        for row in rows {
            let (source, neighbor, by) = recipe.parents(row);
            matrix.merge(source as u32, &matrix, neighbor as u32, |column, source, neighbor| {
                (columns[at], values[at]) = (column, source.toward(neighbor, by));
                at += 1;
            });
        }
        Ok(())
    })?;
    Ok(())
}
