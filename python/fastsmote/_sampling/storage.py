"""What a sampler keeps: after a call, in a copy, and in a pickle."""

import copy
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

from sklearn.base import BaseEstimator, clone


class Stateful(BaseEstimator):
    """An estimator whose calls do not disturb each other, and whose pickles hold no training rows."""

    def call(self) -> "_Call[Self]":
        """`with self.call() as own` gives one call a copy to work on, so that threads can share this object.

        The attributes that the call sets or deletes reach this object when it succeeds.
        """
        return _Call(self)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # The default would go through `__getstate__`, but a copy in memory gives nothing away.
        memo[id(self)] = twin = object.__new__(type(self))
        twin.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return with_helpers_changed(super().__getstate__(), _unfitted)


S = TypeVar("S", bound=Stateful)


class _Call(Generic[S]):
    def __init__(self, shared: S) -> None:
        self._shared = shared
        self._own = shared.__copy__()
        self._before = self._own.__dict__.copy()

    def __enter__(self) -> S:
        return self._own

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            shared, before = self._shared.__dict__, self._before
            for name, value in self._own.__dict__.items():
                if before.pop(name, self) is not value:
                    shared[name] = value
            for deleted in before:
                shared.pop(deleted, None)


def with_helpers_changed(attributes: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """`attributes`, with `change` applied to each fitted one, or to its items if it is a list."""
    return attributes | {
        name: list(map(change, value)) if type(value) is list else change(value)
        for name, value in attributes.items()
        if name.endswith("_")
    }


def _unfitted(helper: Any) -> Any:
    is_foreign_estimator = hasattr(helper, "get_params") and not isinstance(helper, Stateful | type)
    return clone(helper) if is_foreign_estimator else helper
