"""Stepping through a thread's tokens."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._pallas_tokens import Item
    from .structure import Token

T = TypeVar("T", "Token", "Item")


class ThreadReader(Generic[T]):
    """A cursor over a thread's tokens, which starts at the first."""

    def __init__(self, content: list[T], timestamps: NDArray[Any], loop_type: type) -> None:
        self._timestamps, self._loop_type = timestamps, loop_type
        self._levels: list[tuple[list[T], int]] = [(content, 0)]
        self._events_before = 0

    def isEndOfTrace(self) -> bool:
        """Whether it has moved past the last token."""
        return self._levels[0][1] == len(self._levels[0][0])

    def isEndOfCurrentBlock(self) -> bool:
        """Whether the current token is the last of its sequence or loop."""
        content, place = self._levels[-1]
        return place + 1 >= len(content)

    @property
    def callstack(self) -> list[T]:
        """The sequences and loops that were entered, and then the current token."""
        return [] if self.isEndOfTrace() else [content[place] for content, place in self._levels]

    def pollCurToken(self) -> T | None:
        """None at the end."""
        content, place = self._levels[-1]
        return None if self.isEndOfTrace() else content[place]

    @property
    def timestamp(self) -> int:
        """When the current token starts."""
        return int(self._timestamps[self._events_before])

    def enterIfStartOfBlock(self, enter_sequence: bool = True, enter_loop: bool = True) -> bool:
        """Moves to the first token inside the current one, and says whether it did."""
        token = self.pollCurToken()
        if not token or not token.content or not (enter_loop if isinstance(token, self._loop_type) else enter_sequence):
            return False
        self._levels.append((token.content, 0))
        return True

    def exitIfEndOfBlock(self, exit_sequence: bool = True, exit_loop: bool = True) -> bool:
        """From the last token of a sequence or loop, moves back out to that, and says whether it did."""
        if len(self._levels) == 1 or not self.isEndOfCurrentBlock():
            return False
        content, place = self._levels[-2]
        outer = content[place]
        if not (exit_loop if isinstance(outer, self._loop_type) else exit_sequence):
            return False
        self._events_before -= outer.event_count - outer.content[-1].event_count
        self._levels.pop()
        return True

    def moveToNextToken(self, enter_sequence: bool = True, enter_loop: bool = True) -> bool:
        """Enters the current token or steps over it. False once it has moved past the last."""
        if self.isEndOfTrace() or self.enterIfStartOfBlock(enter_sequence, enter_loop):
            return not self.isEndOfTrace()
        while self.exitIfEndOfBlock():
            pass
        content, place = self._levels[-1]
        self._events_before += content[place].event_count
        self._levels[-1] = (content, place + 1)
        return not self.isEndOfTrace()
