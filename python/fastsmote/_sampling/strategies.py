"""Turns `sampling_strategy` into a number of rows for each class."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from fastsmote._common.types import Array
from fastsmote._tables.target import ClassCounts

OVER, UNDER, CLEAN = "over-sampling", "under-sampling", "clean-sampling"


def resolve(strategy: Any, target: ClassCounts, kind: str, labels: Callable[[], Array]) -> dict[int, int]:
    """For each targeted class, in order: the rows to add, or to keep. Cleaners use only the keys."""
    counts: list[int] = target.counts.tolist()
    if len(counts) < 2:
        raise ValueError(
            f"The target 'y' needs to have more than 1 class. Got {len(counts)} class instead: "
            f"every row has {target.name(0)}. Pass rows of another class too."
        )
    if callable(strategy):
        strategy = counts_from(strategy, labels())

    if isinstance(strategy, str):
        codes = _named_classes(strategy, counts, kind)
    elif isinstance(strategy, Mapping):
        return from_counts(strategy, target, kind)
    elif isinstance(strategy, Real):
        return _from_ratio(strategy, counts, kind)
    else:
        codes = sorted(codes_of(strategy, target))
    least, most = min(counts), max(counts)
    return {code: most - counts[code] if kind == OVER else least for code in codes}


def counts_from(strategy: Callable[[Array], Any], labels: Array) -> Mapping[Any, Any]:
    """What a callable `sampling_strategy` asks for."""
    if not isinstance(counts := strategy(labels), Mapping):
        raise ValueError(f"A callable 'sampling_strategy' must return a dict, but returned {counts!r}.")
    return counts


def by_code(counts: Mapping[Any, Any], target: ClassCounts) -> dict[int, int]:
    """The same from a `sampling_strategy_`, which is by label."""
    if any(not isinstance(count, Real) or count % 1 != 0 or count < 0 for count in counts.values()):
        raise ValueError(f"sampling_strategy_ must hold whole numbers of rows, but is {dict(counts)}.")
    return dict(zip(codes_of(counts, target), map(int, counts.values()), strict=True))


def _named_classes(name: str, counts: list[int], kind: str) -> list[int]:
    if name == "auto":
        name = "not majority" if kind == OVER else "not minority"
    codes = list(range(len(counts)))
    if name == "all":
        return codes
    named = codes.pop(counts.index(max(counts) if name.endswith("majority") else min(counts)))
    return codes if name.startswith("not") else [named]


def codes_of(labels: Any, target: ClassCounts) -> list[int]:
    known = {label: code for code, label in enumerate(target.classes)}
    if unknown := {label for label in labels if label not in known}:
        raise ValueError(
            f"The {unknown} target class is/are not present in the data, whose classes are "
            f"{target.classes[:20].tolist()}. Change 'sampling_strategy'."
        )
    return [known[label] for label in labels]


def from_counts(strategy: Mapping[Any, Any], target: ClassCounts, kind: str) -> dict[int, int]:
    if kind == CLEAN:
        raise ValueError(
            "'sampling_strategy' as a dict for cleaning methods is not supported. List the classes."
        )
    wanted = {}
    for code, asked in sorted(zip(codes_of(strategy, target), strategy.values(), strict=True)):
        has = int(target.counts[code])
        asks = f"'sampling_strategy' asks for {asked!r} rows of {target.name(code)}, which has {has}."
        if not isinstance(asked, Real) or asked % 1 != 0:
            raise ValueError(f"{asks} Give a whole number.")
        count = int(float(asked))
        if count < 0:
            raise ValueError(f"{asks} The number of samples in a class cannot be negative.")
        if count < has if kind == OVER else count > has:
            raise ValueError(
                f"{asks} With {kind} methods, the number of samples in a class should be "
                f"{'greater' if kind == OVER else 'less'} or equal to the original number of samples."
            )
        wanted[code] = count - has if kind == OVER else count
    return wanted


def _from_ratio(ratio: Any, counts: list[int], kind: str) -> dict[int, int]:
    """Every class but the largest, or the smallest, reaches `ratio` to that one, unless it is past that."""
    least, most = min(counts), max(counts)
    # 0.57 is stored a little low, yet 200 * 0.57 means 114.
    written = float(str(ratio)) if isinstance(ratio, np.floating) else float(ratio)
    exact = most * written if kind == OVER else min(least / written, most + 1)
    goal = math.floor(exact + 2 * math.ulp(exact))
    if goal < least if kind == OVER else goal > most:
        problem = (
            "remove samples from the minority class"
            if kind == OVER
            else "generate new sample in the majority class"
        )
        raise ValueError(
            f"The specified ratio required to {problem}: 'sampling_strategy' is {ratio}, and the classes "
            f"already stand at {least} / {most} = {least / most:.4g}. Please increase the ratio."
        )
    codes = _named_classes("auto", counts, kind)
    return {code: max(goal - counts[code], 0) if kind == OVER else min(goal, counts[code]) for code in codes}
