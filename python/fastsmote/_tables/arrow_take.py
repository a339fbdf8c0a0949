"""Takes rows of any Arrow column, in time and memory that follow the rows taken.

Arrow's own `take` lacks runs and views, joins all the chunks on every call, and overflows at 2 GiB of text.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastsmote._common.types import Positions

#: The bytes or list items that 32-bit offsets can address in one chunk.
MOST_OFFSET = 2**31 - 2

#: Types go by name, because an older PyArrow has no views.
_WITHOUT_VIEWS = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
_SHORT_BYTES = (pa.string(), pa.binary())


class Taker:
    def __init__(self, column: Any) -> None:
        self._type = column.type
        self._given = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        self._starts = np.cumsum([0, *map(len, self._given)])

    @cached_property
    def chunks(self) -> list[Any]:
        """The column in a type that Arrow can take from."""
        plain = _without_views(self._type)
        chunks = self._given or [pa.nulls(0, self._type)]
        return chunks if plain == self._type else [chunk.cast(plain) for chunk in chunks]

    def n_bytes(self) -> int:
        if pa.types.is_run_end_encoded(self._type):
            # PyArrow 18 cannot measure runs of views.
            ends, values = self._runs
            return ends.nbytes + values.n_bytes()
        return sum(int(chunk.nbytes) for chunk in self.chunks)

    def take(self, rows: Positions) -> Any:
        """An array, or a chunked array if one chunk cannot hold the rows."""
        if pa.types.is_run_end_encoded(self._type):
            return self._take_runs(rows)
        pieces = [self._take_chunk(rows[start:stop]) for start, stop in pairwise(self._cuts(rows))]
        return pieces[0] if len(pieces) == 1 else pa.chunked_array(pieces)

    def _take_chunk(self, rows: Positions) -> Any:
        if len(self.chunks) == 1 or not len(rows):
            taken = self.chunks[0].take(rows)
        else:
            owners = self._starts.searchsorted(rows, "right") - 1
            # In a small type, a stable sort is a radix sort.
            owners = owners.astype(np.min_scalar_type(len(self.chunks)))
            order = None if (owners[:-1] <= owners[1:]).all() else owners.argsort(kind="stable")
            grouped = rows if order is None else rows[order]
            counts = np.bincount(owners)
            ends = counts.cumsum()
            taken = pa.concat_arrays(
                [
                    self.chunks[at].take(grouped[ends[at] - counts[at] : ends[at]] - self._starts[at])
                    for at in np.flatnonzero(counts)
                ]
            )
            if order is not None:
                places = np.empty_like(order)
                places[order] = np.arange(len(order))
                taken = taken.take(places)
        return taken if taken.type == self._type else taken.cast(self._type)

    def _cuts(self, rows: Positions) -> list[int]:
        """The places among `rows` at which the result's chunks start and end."""
        if len(rows) * self._chunk_bound <= MOST_OFFSET or len(rows) * self._longest <= MOST_OFFSET:
            return [0, len(rows)]
        ends, cuts = self._sizes()[rows].cumsum(), [0]
        while (start := cuts[-1]) < len(rows):
            limit = MOST_OFFSET + (ends[start - 1] if start else 0)
            cuts.append(max(start + 1, int(ends.searchsorted(limit, "right"))))
        return cuts

    @cached_property
    def _chunk_bound(self) -> int:
        """No row is larger than its chunk, which is known without reading the rows."""
        if not _has_short_offsets(self._type):
            return 0
        # A list of bools has eight items in a byte.
        return 8 * max(int(chunk.get_total_buffer_size()) for chunk in self.chunks)

    @cached_property
    def _longest(self) -> int:
        return int(self._sizes().max())

    def _sizes(self) -> Positions:
        return np.concatenate([_sizes(chunk) for chunk in self.chunks])

    @cached_property
    def _runs(self) -> tuple[Positions, "Taker"]:
        # A slice keeps all the runs of its parent.
        ends = [
            start + (np.asarray(chunk.run_ends, np.int64) - chunk.offset).clip(0, len(chunk))
            for start, chunk in zip(self._starts, self._given, strict=False)
        ]
        return np.concatenate(ends), Taker(pa.chunked_array([chunk.values for chunk in self._given]))

    def _take_runs(self, rows: Positions) -> Any:
        kind, (ends, values) = self._type, self._runs
        if len(rows) >= 2 ** (kind.run_end_type.bit_width - 1):
            raise ValueError(
                f"A column whose run ends are {kind.run_end_type} cannot hold {len(rows):,} rows. "
                "Decode it first, with pyarrow.compute.run_end_decode."
            )
        runs = ends.searchsorted(rows, "right")
        lasts = np.flatnonzero(np.diff(runs, append=-1))
        taken = as_one_chunk(values.take(runs[lasts]))
        return pa.RunEndEncodedArray.from_arrays(pa.array(lasts + 1, kind.run_end_type), taken, kind)


def as_one_chunk(column: Any) -> Any:
    if isinstance(column, pa.ChunkedArray):
        raise ValueError(
            f"A column of {column.type} would hold over 2 GiB, which one Arrow array cannot. "
            "Pass a pyarrow.Table or ChunkedArray, or cast the column to a large type such as large_string."
        )
    return column


def _has_short_offsets(kind: Any) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return _has_short_offsets(kind.storage_type)
    if kind in _SHORT_BYTES or str(kind) in _WITHOUT_VIEWS or pa.types.is_list(kind) or pa.types.is_map(kind):
        return True
    return any(_has_short_offsets(kind.field(at).type) for at in range(kind.num_fields))


def _sizes(array: Any) -> Positions:
    """Each row's bytes of text and list items, at any depth."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _sizes(array.storage)
    if kind in _SHORT_BYTES or kind in _WITHOUT_VIEWS.values():
        return np.asarray(pc.binary_length(array).fill_null(0), np.int64)
    if pa.types.is_struct(kind):
        return sum(map(_sizes, array.flatten()), np.zeros(len(array), np.int64))
    if pa.types.is_fixed_size_list(kind):
        offsets = (array.offset + np.arange(len(array) + 1)) * kind.list_size
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_map(kind):
        offsets = np.asarray(array.offsets, np.int64)
    else:
        return np.zeros(len(array), np.int64)
    items = array.values[offsets[0] : offsets[-1]]
    if not pa.types.is_primitive(items.type):
        offsets = np.append(0, (1 + _sizes(items)).cumsum())[offsets - offsets[0]]
    return np.asarray(np.diff(offsets))


def _without_views(kind: Any) -> Any:
    def field(inner: Any) -> Any:
        return inner.with_type(_without_views(inner.type))

    if isinstance(kind, pa.BaseExtensionType):
        storage = _without_views(kind.storage_type)
        return kind if storage == kind.storage_type else storage
    if pa.types.is_struct(kind):
        return pa.struct(map(field, kind))
    if pa.types.is_map(kind):
        return pa.map_(field(kind.key_field), field(kind.item_field), kind.keys_sorted)
    if pa.types.is_list(kind):
        return pa.list_(field(kind.value_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(field(kind.value_field))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(field(kind.value_field), kind.list_size)
    return _WITHOUT_VIEWS.get(str(kind), kind)
