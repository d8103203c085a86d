"""The order and names of each record's arguments in libotf2, read from its headers."""

import functools
import re
import subprocess
from typing import NamedTuple

from .records import ADDED_IN_3_2, EVENTS


class Parameter(NamedTuple):
    declaration: str
    variable: str
    role: str  # "field", or for a list "count" and then "items" for each of the item's fields

    @property
    def field(self):
        return _snake_case(self.variable)


def _snake_case(name):
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def camel_case(kind):
    return kind.title().replace("_", "")


def _parameters(declarations):
    is_array = ["*" in declaration and "char" not in declaration for declaration in declarations] + [False]
    return [
        Parameter(
            text, re.search(r"\w+$", text)[0], "items" if is_array[i] else "count" if is_array[i + 1] else "field"
        )
        for i, text in enumerate(declarations)
    ]


@functools.cache
def _headers():
    command = ["cc", "-E", "-P", "-"]
    return subprocess.run(command, input="#include <otf2/otf2.h>", capture_output=True, text=True, check=True).stdout


@functools.cache
def callbacks(reader):
    """For `Evt` or `GlobalDef`: the record's own parameters in each of that reader's callbacks, by kind."""
    common = {"Evt": 5, "GlobalDef": 1}[reader]
    found = re.findall(rf"\(\s*\*\s*OTF2_{reader}ReaderCallback_(\w+)\s*\)\s*\((.*?)\)", _headers(), re.DOTALL)
    return {
        _snake_case(name): _parameters([" ".join(text.split()) for text in parameters.split(",")[common:]])
        for name, parameters in found
        if name != "Unknown" and _snake_case(name) not in ADDED_IN_3_2
    }


@functools.cache
def writer_parameters(reader, kind):
    """The same for the function that writes the record, also for those that the headers are too old to know."""
    if kind in ADDED_IN_3_2:
        return [Parameter("", field.name, "field") for field in EVENTS[kind].fields]
    return callbacks(reader)[kind]
