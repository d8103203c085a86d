"""Decodes the columns of a .tmill block, as docs/format.md says."""

import itertools
import struct
from collections import Counter

from .model import double_bits
from .tmill_sections import MASK, Cursor, signed, unzigzag

STEPS = ("CONSTANT", "PACKED", "BINNED", "BYTES", "DELTA", "MINUS", "DICTIONARY", "DECIMAL", "BINARY")
RARE = "rare"


def gap_columns(spelled):
    """For the shapes of each segment's events: the column of each gap, and the columns' lengths in stored order."""
    contexts = [pair for shapes in spelled for pair in itertools.pairwise(shapes)]
    counts = Counter(contexts)
    columns = [context if counts[context] >= 24 else RARE for context in contexts]
    return columns, {RARE: 0} | Counter(columns)


class Columns:
    def __init__(self, steps, bits, words):
        self.steps, self.bits, self.words = Cursor(steps), bits, Cursor(words)
        self.states = struct.unpack("<4I", self.words.take(16))
        self.bit, self.names, self.marked = 0, [], {}

    def check_end(self):
        assert not self.steps.more and not self.words.more
        assert (self.bit + 7) // 8 == len(self.bits) and self.states == (2**16,) * 4

    def step(self, count):
        (code,), number = self.steps.take(1), len(self.names)
        self.names.append(STEPS[code & 0x7F])
        values = [value & MASK for value in self._numbers(self.names[-1], number, count)]
        if code & 0x80:
            self.marked[number] = values
        return values

    def _numbers(self, name, number, count):
        steps = self.steps
        match name:
            case "CONSTANT":
                return [steps.z()] * count
            case "DELTA":
                return itertools.accumulate([steps.z(), *self.step(count - 1)])
            case "MINUS":
                return map(sum, zip(self.marked[number - steps.v()], self.step(count), strict=True))
            case "DICTIONARY":
                entries = self.step(steps.v())
                return [entries[place] for place in self.step(count)]
            case "DECIMAL" | "BINARY":
                divisor = float((10 if name == "DECIMAL" else 2) ** steps.v())
                pairs = zip(self.step(count), self.step(count), strict=True)
                return [double_bits(float(signed(integer)) / divisor) + correction for integer, correction in pairs]
        base, factor = steps.z(), steps.v()
        offsets = {"PACKED": self._packed, "BINNED": self._binned, "BYTES": lambda _: steps.packed()}[name](count)
        return [base + factor * offset for offset in offsets]

    def _raw(self, width):
        start, self.bit = self.bit, self.bit + width
        return int.from_bytes(self.bits[start // 8 : start // 8 + 9], "little") >> start % 8 & (1 << width) - 1

    def _packed(self, count):
        width = self.steps.v()
        return [self._raw(width) for _ in range(count)]

    def _binned(self, count):
        mode = self.steps.v()
        mantissa = mode & 7
        precision, slots = _slots({bin: weight for bin, weight in enumerate(self.steps.sized()) if weight}, count)
        for _ in range(count):
            state, *others = self.states
            bin, frequency, place = slots[state % 2**precision]
            state = frequency * (state >> precision) + place
            if state < 2**16:
                state = state << 16 | int.from_bytes(self.words.take(2), "little")
            self.states = (*others, state)
            width = max(bin >> mantissa, 1) - 1
            number = (bin - (width << mantissa) << width) + self._raw(width)
            yield unzigzag(number) if mode & 8 else number


def _slots(weights, count):
    """The precision, and for each slot its bin, the bin's frequency and the slot's place in the bin."""
    precision = min(max(count.bit_length() - 1, len(weights).bit_length() + 2), 12)
    total = sum(weight**2 for weight in weights.values())
    frequencies = {bin: 1 + weight**2 * (2**precision - len(weights)) // total for bin, weight in weights.items()}
    frequencies[max(weights, key=weights.get)] += 2**precision - sum(frequencies.values())
    return precision, [(bin, frequency, place) for bin, frequency in frequencies.items() for place in range(frequency)]
