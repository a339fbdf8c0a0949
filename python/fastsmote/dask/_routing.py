"""Moving rows from the partitions that have them to their places in the result."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, count, groupby
from typing import Any

import numpy as np

from fastsmote._common.types import Positions
from fastsmote.dask._output import Piece
from fastsmote.dask._partitions import Pair, join_pairs, take
from fastsmote.dask._tasks import later

#: The tasks that a task reads, and so the blocks that it holds, unless that would take too many stages.
_LEAST_FAN = 8
#: Each stage has about a task for each block, so a limit keeps the graph linear in the partitions.
_MOST_STAGES = 4
_GOLDEN_SECTION = (math.sqrt(5) - 1) / 2

#: Rows, and the place of each in the result.
Parcel = tuple[Pair, Positions]


def routed(parcels: list[Any], sizes: list[int], block_rows: int) -> Iterator[Piece]:
    """The result in blocks, from tasks that each give a `Parcel` with that many rows.

    Any block can need rows of every parcel, so they are sorted in stages, as in a radix sort.
    """
    places = range(sum(sizes))
    n_blocks = -(-len(places) // block_rows)
    if n_blocks > 1:
        parcels = list(_packed(parcels, sizes, block_rows))
    return _stages(parcels, places, block_rows, max(_LEAST_FAN, math.ceil(n_blocks ** (1 / _MOST_STAGES))))


def _packed(parcels: list[Any], sizes: list[int], block_rows: int) -> Iterator[Any]:
    """Small parcels joined to about a block, so that the stages grow with the result and not the input."""
    starts = accumulate(sizes, initial=0)
    for _, run in groupby(zip(parcels, starts, strict=False), lambda item: item[1] // block_rows):
        group = [parcel for parcel, _ in run]
        yield later(_joined, *group) if len(group) > 1 else group[0]


def _stages(parcels: list[Any], places: range, block_rows: int, fan: int) -> Iterator[Piece]:
    if len(places) <= block_rows:
        yield Piece(len(places), _in_order, (places, *parcels))
        return
    size = -(-len(places) // (block_rows * fan)) * block_rows
    for start in range(0, len(places), size):
        wanted = places[start : start + size]
        groups = (parcels[at : at + fan] for at in range(0, len(parcels), fan))
        nearer = [later(_collect, wanted, *group) for group in groups] if len(parcels) > fan else parcels
        yield from _stages(nearer, wanted, block_rows, fan)


def mixed(pieces: list[Piece], block_rows: int, rng: np.random.RandomState) -> list[Piece]:
    """The same rows, with those of every piece spread evenly over all blocks, and each block shuffled."""
    pieces = [piece for piece in pieces if piece.n_rows]
    if not (total := sum(piece.n_rows for piece in pieces)):
        return []
    # Steps of the golden section spread any run of rows evenly, and with no common factor they never meet.
    stride = next(step for step in count(round(total * _GOLDEN_SECTION)) if math.gcd(step, total) == 1)
    shift, seed = rng.randint(2**31 - 1, size=2).tolist()
    starts = accumulate((piece.n_rows for piece in pieces), initial=shift)
    parcels = [
        piece.task(partial(_addressed, first=start * stride % total, stride=stride, total=total))
        for piece, start in zip(pieces, starts, strict=False)
    ]
    blocks = routed(parcels, [piece.n_rows for piece in pieces], -(-total // -(-total // block_rows)))
    return [
        Piece(block.n_rows, _shuffled, ([seed, number], block.make, *block.arguments))
        for number, block in enumerate(blocks)
    ]


def _addressed(pair: Pair, first: int, stride: int, total: int) -> Parcel:
    return pair, (first + np.arange(len(pair[0]), dtype=np.int64) * stride) % total


def _shuffled(seed: list[int], make: Callable[..., Pair], *arguments: Any) -> Pair:
    X, y = make(*arguments)
    order = np.random.default_rng(seed).permutation(len(X))
    return take(X, order), take(y, order)


def _joined(*parcels: Parcel) -> Parcel:
    return join_pairs([pair for pair, _ in parcels]), np.concatenate([places for _, places in parcels])


def _collect(wanted: range, *parcels: Parcel) -> Parcel:
    return _joined(*(_within(wanted, *parcel) for parcel in parcels))


def _within(wanted: range, pair: Pair, places: Positions) -> Parcel:
    rows = np.flatnonzero((wanted.start <= places) & (places < wanted.stop))
    if len(rows) == len(places):
        return pair, places
    return (take(pair[0], rows), take(pair[1], rows)), places[rows]


def _in_order(wanted: range, *parcels: Parcel) -> Pair:
    (X, y), places = _collect(wanted, *parcels)
    order = places.argsort()
    return take(X, order), take(y, order)
