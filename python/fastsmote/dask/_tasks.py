"""Dask tasks whose plain arguments reach the function exactly as they were given."""

import pickle
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import distributed
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.system import CPU_COUNT

import dask

_FAN_IN = 4


class Sealed:
    """Dask would walk through a bare value, taking a tuple for a task and a range for a list."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        # As one string of bytes, because arrays that travel as separate buffers can arrive unaligned.
        return _unpack, (cloudpickle.dumps(self.value, protocol=4),)


def _unpack(packed: bytes) -> Sealed:
    return Sealed(pickle.loads(packed))


@dataclass(eq=False, repr=False)
class Task:
    """One entry of a graph, and the tasks or pieces of the input that it reads.

    A `Delayed` would hold a graph of its own, with a layer for each task behind it. Making and culling those
    takes time quadratic in the partitions.
    """

    key: Any
    entry: Any
    reads: Sequence[Any] = ()


def _call(function: Sealed, *arguments: Any) -> Any:
    return function.value(*(item.value if isinstance(item, Sealed) else item for item in arguments))


def _keep(sealed: Sealed) -> Sealed:
    return sealed


def later(
    function: Callable[..., Any], *arguments: Any, named_after: Callable[..., Any] | None = None
) -> Task:
    """The task `function(*arguments)`, where an argument may be another task's result."""
    # The scheduler groups tasks by name, and holds back a large group that would flood the workers' memory.
    name = (named_after or getattr(function, "func", function)).__name__.strip("_")
    passed = (item.key if isinstance(item, Task | Delayed) else Sealed(item) for item in arguments)
    reads = [item for item in arguments if isinstance(item, Task | Delayed)]
    return Task(f"{name}-{uuid.uuid4().hex}", (_call, Sealed(function), *passed), reads)


def graph_of(tasks: Sequence[Any], layer: str) -> Any:
    """The graph of the input, and one `layer` with these tasks and all that are behind them."""
    entries: dict[Any, Any] = {}
    inputs: dict[Any, Any] = {}
    waiting = list(tasks)
    while waiting:
        task = waiting.pop()
        if isinstance(task, Delayed):
            inputs[id(task.dask)] = task
        elif task.key not in entries:
            entries[task.key] = task.entry
            waiting += task.reads
    return HighLevelGraph.from_collections(layer, entries, list(inputs.values()))


class _Results(dask.base.DaskMethodsMixin):
    """Many tasks as one Dask collection, which computes to a list and persists to a list of tasks."""

    def __init__(self, tasks: Sequence[Any]) -> None:
        self._name = f"tasks-{uuid.uuid4().hex}"
        self._keys = [task.key for task in tasks]
        self._graph = graph_of(tasks, self._name)

    def __dask_graph__(self) -> Any:
        return self._graph

    def __dask_keys__(self) -> list[Any]:
        return self._keys

    def __dask_layers__(self) -> tuple[str]:
        return (self._name,)

    def __dask_tokenize__(self) -> str:
        return self._name

    def __dask_postcompute__(self) -> tuple[Any, ...]:
        return list, ()

    def __dask_postpersist__(self) -> tuple[Any, ...]:
        return _held, (self._keys,)

    __dask_optimize__ = staticmethod(Delayed.__dask_optimize__)
    __dask_scheduler__ = staticmethod(Delayed.__dask_scheduler__)


def _held(results: dict[Any, Any], keys: list[Any]) -> list[Task]:
    return [Task(key, results[key]) for key in keys]


def compute(tasks: Any) -> Any:
    """The result of a task, or the results of a list of them."""
    if not isinstance(tasks, list):
        return compute([tasks])[0]
    return _Results(tasks).compute() if tasks else []


def persist(tasks: list[Any]) -> list[Task]:
    """Start these tasks, and keep their results on the workers."""
    held: list[Task] = _Results(tasks).persist()
    return held


def send(value: Any) -> Task:
    """`value` for many tasks to use, sent once. Unlike scattered data, it survives the loss of a worker."""
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        # A group of its own, because the scheduler holds back only tasks that depend on small groups.
        return persist([Task(f"sent{uuid.uuid4().hex}", (_keep, Sealed(value)))])[0]


def ask_workers(question: Callable[..., Any]) -> list[Any]:
    """`question(dask_worker)` for each worker of the cluster. Dask's local schedulers have none."""
    try:
        return list(distributed.get_client().run(question).values())
    except ValueError:
        return []


def n_threads() -> int:
    """The tasks that can run at once."""
    return sum(ask_workers(lambda dask_worker: dask_worker.state.nthreads)) or int(CPU_COUNT)


def reduce_in_a_tree(merge: Callable[..., Any], tasks: list[Any]) -> Any:
    """Merges neighbouring tasks, at least once, so that `merge` always sees its arguments in their order."""
    while True:
        tasks = [later(merge, *tasks[at : at + _FAN_IN]) for at in range(0, len(tasks), _FAN_IN)]
        if len(tasks) == 1:
            return tasks[0]
