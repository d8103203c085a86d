"""A whole column as the extension gathers it, for Python, NumPy and pandas."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _core
from ._options import Options

if TYPE_CHECKING:
    from numpy.typing import NDArray

# From Arrow's formats to those of the struct module. Text is coded.
_FORMATS: dict[str, Literal["q", "Q", "d", "i"]] = {"l": "q", "L": "Q", "g": "d", "i": "i"}


class Column(NamedTuple):
    name: str
    format: str
    values: bytearray
    nulls: bytearray
    texts: dict[str, int]

    def to_list(self, limit: int | None = None) -> list[Any]:
        values: list[Any] = memoryview(self.values).cast(_FORMATS[self.format])[:limit].tolist()
        if self.texts:
            texts = list(self.texts)
            values = [texts[code] for code in values]
        for row, is_null in enumerate(self.nulls[:limit]):
            if is_null:
                values[row] = None
        return values

    def raw(self) -> NDArray[Any]:
        """The numbers or codes, without a copy. A null is 0."""
        import numpy

        return numpy.frombuffer(self.values, {"l": "i8", "L": "u8", "g": "f8", "i": "i4"}[self.format])

    def mask(self) -> NDArray[Any]:
        import numpy

        mask = numpy.zeros(len(self.raw()), bool)
        mask[: len(self.nulls)] = numpy.frombuffer(self.nulls, bool)
        return mask

    def to_numpy(self) -> NDArray[Any]:
        import numpy

        values = numpy.array([*self.texts, None], object)[self.raw()] if self.format == "i" else self.raw()
        return numpy.ma.MaskedArray(values, self.mask()) if self.nulls else values

    def to_pandas(self) -> Any:
        """It takes over the column's memory."""
        import pandas

        values = self.raw()
        if self.format in "lL":
            return pandas.arrays.IntegerArray(values, self.mask()) if self.nulls else values
        if self.nulls:
            values[self.mask()] = -1 if self.format == "i" else float("nan")
        if self.format == "g":
            return values
        return pandas.Categorical.from_codes(values, pandas.Index(list(self.texts), dtype=str))


def collect(job: _core.Job, table: str, options: Options, enough: int | None = None) -> dict[str, Column]:
    """All of a table, or its first batches until they have enough rows."""
    columns = job.collect((table, options), sys.maxsize if enough is None else enough)
    return {column[0]: Column(*column) for column in columns}
