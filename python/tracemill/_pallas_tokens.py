"""The events, sequences and loops of tracemill.pallas."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from ._pallas_records import Named, Record
from ._records import Value

Numbers = NDArray[numpy.int64]


class TokenType(Named):
    INVALID = 0
    EVENT = 1
    SEQUENCE = 2
    LOOP = 3


class SequenceType(Named):
    SEQUENCE_BLOCK = 0
    SEQUENCE_LOOP = 1


class Token(NamedTuple):
    """The id of an event, a sequence or a loop within its thread."""

    type: TokenType = TokenType.INVALID
    id: int = 0

    def __repr__(self) -> str:
        return f"{'UESL'[self.type]}{self.id}"


class Vector:
    """Nanoseconds, one for each occurrence. Its items are Python's integers."""

    def __init__(self, values: Numbers) -> None:
        self._values: Numbers = values
        self.size = len(values)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> int:
        return int(self._values[index])

    def __iter__(self) -> Iterator[int]:
        return map(int, self._values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return numpy.array(self._values, dtype)

    def as_numpy_array(self) -> Numbers:
        copy: Numbers = self._values.copy()
        return copy


class Item:
    """What events, sequences and loops share. `starts` has the place in the thread of each occurrence's first event."""

    starts: Numbers
    timestamps: Vector

    def __init__(self, id: Token, content: list[Item], event_count: int) -> None:
        self.id, self.content, self.event_count = id, content, event_count

    def __repr__(self) -> str:
        return f"<pallas_python.{type(self).__name__} {self.id.id}>"


class Event(Item):
    """A thread's events of one kind, `record`, whose fields, `data`, are all equal."""

    def __init__(self, number: int, record: Record, data: dict[str, Any], name: str, region: str) -> None:
        super().__init__(Token(TokenType.EVENT, number), [], 1)
        self.record, self.data, self._name, self.region = record, data, name, region
        self.nb_occurrences = 0
        self.attributes: dict[int, dict[str, Value]] = {}

    def guessName(self) -> str:
        return self._name

    def getAttributes(self, occurrence: int) -> dict[str, Value]:
        return dict(self.attributes.get(occurrence, {}))


class Sequence(Item):
    """A call, the body of a loop, the life of a thread or a team, or as sequence 0 all of a thread's events.

    For a call, `exclusive_durations` leave out the calls inside. For a loop's body they are the time in those calls.
    """

    durations: Vector
    exclusive_durations: Vector

    def __init__(self, number: int, content: list[Item], type: SequenceType, name: str | None) -> None:
        super().__init__(Token(TokenType.SEQUENCE, number), content, sum(item.event_count for item in content))
        self.type, self._name = type, f"Sequence_{number}" if name is None else name

    def set_durations(self, inclusive: Numbers, exclusive: Numbers) -> None:
        def summary(values: Numbers) -> tuple[int, int, int]:
            return (
                (int(values.min()), sum(values.tolist()) // len(values), int(values.max()))
                if len(values)
                else (0, 0, 0)
            )

        self.durations, self.exclusive_durations, self.n_iterations = (
            Vector(inclusive),
            Vector(exclusive),
            len(inclusive),
        )
        self.min_duration, self.mean_duration, self.max_duration = summary(inclusive)
        self.min_exclusive_duration, self.mean_exclusive_duration, self.max_exclusive_duration = summary(exclusive)

    @property
    def tokens(self) -> list[Token]:
        """The ids of `content`."""
        return [item.id for item in self.content]

    def contains(self, token: Item | Token) -> bool:
        """Whether it is inside, at any depth."""
        seen, pending = set[Item](), list[Item]([self])
        while pending:
            inner = set(pending.pop().content) - seen
            seen |= inner
            pending += inner
        return (token.id if isinstance(token, Item) else token) in {item.id for item in seen}

    def guessName(self, thread: object = None) -> str:
        """The function's name, for a call. Pallas's check_trace.py passes the thread, which is not needed."""
        return self._name


class Loop(Item):
    """A sequence, repeated."""

    def __init__(self, number: int, sequence: Sequence, iterations: int) -> None:
        super().__init__(Token(TokenType.LOOP, number), [sequence] * iterations, sequence.event_count * iterations)
        self.sequence, self.nb_iterations = sequence, iterations
