"""A thread's events, sequences and loops, as Pallas has them. Times are nanoseconds, in NumPy arrays."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy
from numpy.typing import NDArray

from ._records import Record, Value

if TYPE_CHECKING:
    from ._structure import Structure

__all__ = ["Event", "Loop", "Sequence", "Token", "Vector"]


class Vector(numpy.ndarray[Any, numpy.dtype[numpy.int64]]):
    """A NumPy array that also has Pallas's as_numpy_array()."""

    def as_numpy_array(self) -> NDArray[numpy.int64]:
        return numpy.asarray(self)

    def __array_wrap__(self, array: Any, *context: Any) -> Any:
        return numpy.asarray(array)[()]  # so that sums and the like are plain arrays and numbers


class Token:
    """Something that occurs in a thread, once or many times.

    id: such as "E3", "S1" or "L2"; unique in the thread.
    name: of the region that it enters, leaves or calls, or None.
    timestamps, durations: the start and length of each occurrence.
    exclusive_durations: those without the calls inside.
    content: the tokens inside, in order.
    event_count: in one occurrence.
    """

    def __init__(self, id: str, name: str | None, content: list[Token], times: list[Vector]) -> None:
        self.id, self.name, self.content = id, name, content
        self.timestamps, self.durations, self.exclusive_durations = times
        self.event_count: int = sum(token.event_count for token in content) or 1

    @property
    def nb_occurrences(self) -> int:
        return len(self.timestamps)

    @property
    def min_duration(self) -> int:
        return int(self.durations.min())

    @property
    def mean_duration(self) -> float:
        return float(self.durations.mean())

    @property
    def max_duration(self) -> int:
        return int(self.durations.max())

    @property
    def tokens(self) -> list[str]:
        """The ids of `content`."""
        return [token.id for token in self.content]

    def contains(self, other: Token | str) -> bool:
        """Whether a token, or one with this id, is inside at any depth."""
        seen, pending = set[Token](), [self]
        while pending:
            inner = set(pending.pop().content) - seen
            seen |= inner
            pending += inner
        return any(other in (token, token.id) for token in seen)

    def guessName(self) -> str:
        """A name for people."""
        return self.name or f"Sequence {self.id}"

    def __repr__(self) -> str:
        return f"<tracemill.{type(self).__name__} {self.id}: {self.guessName()}, {self.nb_occurrences} times>"


class Event(Token):
    """A thread's events of one kind, `record`, and for enters and leaves of one region."""

    record: str
    _structure: Structure

    @property
    def data(self) -> dict[str, Value | list[Value]]:
        """The fields that are the same in all occurrences. `records` has the others."""
        return self._structure.shared_fields[self]

    @cached_property
    def records(self) -> list[Record]:
        """Each occurrence, with all its values."""
        return [record for event, record in self._structure.records() if event is self]

    def getAttributes(self, occurrence: int) -> dict[str, Value]:
        return self.records[occurrence].attributes

    def guessName(self) -> str:
        return self.record if self.name is None else f"{self.record} {self.name}"


class Sequence(Token):
    """A whole call, from its enter to its leave, or the body of a loop."""

    @property
    def type(self) -> Literal["block", "loop"]:
        """A call is a block."""
        return "loop" if self.name is None else "block"

    @property
    def n_iterations(self) -> int:
        """Pallas's word for nb_occurrences."""
        return self.nb_occurrences


class Loop(Token):
    """A sequence or an event, repeated. Its times are those of the whole loop."""

    @property
    def sequence(self) -> Token:
        return self.content[0]

    @property
    def nb_iterations(self) -> int:
        return len(self.content)

    def guessName(self) -> str:
        return f"{self.nb_iterations} x {self.sequence.guessName()}"
