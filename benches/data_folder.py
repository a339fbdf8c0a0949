"""Real data sets, from a folder of `<name>.csv.gz` files that have a header and a column `target`."""

import sys

import pandas as pd


def load(folder, names):
    """X and y for each name. They are all read at once, so that a missing one stops a long run early."""
    paths = {name: folder / f"{name}.csv.gz" for name in names}
    if missing := [path.name for path in paths.values() if not path.is_file()]:
        sys.exit(f"{folder} lacks {', '.join(missing)}.")
    tables = {name: pd.read_csv(path) for name, path in paths.items()}
    return {name: (table.drop(columns="target"), table["target"]) for name, table in tables.items()}


def print_row(*cells):
    """A line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
