"""A checked table of spikes, arranged by neuron, that knows which rows were recorded together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats, result


@result
class Exclusion:
    """A neuron that some analyses left out."""

    neuron: str
    excluded_from: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class SpikeRecording:
    """Rows sorted by neuron and then by look. Neurons of one group are neighbours."""

    names: tuple[str, ...]
    group: NDArray[np.intp]
    """(neurons,), rising. The neurons of a group were recorded together."""
    neuron: NDArray[np.intp]
    look: NDArray[np.intp]
    """(rows,). Rows recorded together share a number, and a later group has higher numbers."""
    value: Floats
    firing: Floats
    accepted: Floats | None
    is_count: bool
    in_order: bool
    """Whether a neuron's rows are in the order of its trials."""
    origin: NDArray[np.intp]
    """(rows,): each one's row in the checked table."""
    trial: NDArray[np.intp] | None = None
    """(rows,): a number for each session's trial, where the order of its looks is known."""
    is_first: NDArray[np.bool_] | None = None
    """(rows,): whether the row is of its trial's first look."""

    @property
    def identity(self) -> tuple[object, ...]:
        """What a checkpoint knows it by. Released checkpoints fix these parts and their order."""
        neurons = self.names, self.group
        rows = self.neuron, self.look, self.value, self.firing, self.accepted
        return *neurons, *rows, self.is_count, self.in_order, self.trial, self.is_first

    @cached_property
    def neuron_start(self) -> NDArray[np.int64]:
        return np.searchsorted(self.neuron, np.arange(len(self.names) + 1)).astype(np.int64)

    def __iter__(self) -> Iterator[tuple[str, slice]]:
        """Each neuron's name and rows."""
        starts = self.neuron_start.tolist()
        return zip(self.names, map(slice, starts[:-1], starts[1:]), strict=True)

    def keep_rows(self, rows: NDArray[np.bool_]) -> Self:
        """These rows only. Every neuron stays, even with no rows."""
        return self._take(rows, np.ones(len(self.names), np.bool_))

    def keep_neurons(self, neurons: Sequence[bool] | NDArray[np.bool_]) -> Self:
        keep = np.asarray(neurons, np.bool_)
        return self if keep.all() else self._take(keep[self.neuron], keep)

    def _take(self, rows: NDArray[np.bool_], neurons: NDArray[np.bool_]) -> Self:
        return type(self)(
            names=tuple(name for name, kept in zip(self.names, neurons, strict=True) if kept),
            group=self.group[neurons],
            neuron=(np.cumsum(neurons) - 1)[self.neuron[rows]],
            look=self.look[rows],
            value=self.value[rows],
            firing=self.firing[rows],
            accepted=None if self.accepted is None else self.accepted[rows],
            is_count=self.is_count,
            in_order=self.in_order,
            origin=self.origin[rows],
            trial=None if self.trial is None else self.trial[rows],
            is_first=None if self.is_first is None else self.is_first[rows],
        )

    def screen(
        self, reasons: Sequence[str | None], analysis: str
    ) -> tuple[Self, tuple[Exclusion, ...]]:
        """Leave out, and list, each neuron for which a reason is given."""
        excluded = tuple(
            Exclusion(neuron=name, excluded_from=(analysis,), reason=reason)
            for name, reason in zip(self.names, reasons, strict=True)
            if reason
        )
        return self.keep_neurons([not reason for reason in reasons]), excluded

    def why_unusable(self, rows: slice | NDArray[np.intp]) -> str | None:
        """The reason why no analysis can use the neuron with these rows, if there is one."""
        firing = self.firing[rows]
        if not len(firing):
            return "has no usable trials"
        if not firing.any():
            return "never fires"
        return "fires the same in every trial" if firing.min() == firing.max() else None

    @cached_property
    def layout(
        self,
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.uint32]]:
        """The first four arguments of `shuffle.shuffle_rows`. Every neuron must have rows."""
        group_start = np.flatnonzero(np.diff(self.group, prepend=-1, append=-1)).astype(np.int64)
        look = (np.cumsum(np.bincount(self.look) > 0) - 1)[self.look]
        first_rows = self.neuron_start[group_start]
        first_looks = np.minimum.reduceat(look, first_rows[:-1])
        group_looks = np.diff(first_looks, append=look.max() + 1).astype(np.int64)
        local = look - np.repeat(first_looks, np.diff(first_rows))
        return self.neuron_start, group_start, group_looks, local.astype(np.uint32)
