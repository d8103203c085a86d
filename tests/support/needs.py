"""What a test needs from outside the repository, and what happens without it.

For a user, a test that lacks a judge or a public trace is skipped with the reason. In CI it fails, since a suite that
skips its judges passes whatever the program does. conftest.py applies that rule to every skip of any kind.
"""

import os

import pytest

from .paths import SHARED
from .program import SANITIZED

IN_CI = os.environ.get("CI") == "true"

_MISSING = "needs "
_NOT_APPLICABLE = "does not apply: "


def missing(what):
    """Ends a test that cannot run without this."""
    __tracebackhide__ = True
    pytest.skip(f"{_MISSING}{what}")


def not_applicable(why):
    """Ends a test that has nothing to check on this processor or in this kind of build. CI allows that."""
    __tracebackhide__ = True
    pytest.skip(f"{_NOT_APPLICABLE}{why}")


def shared(*parts):
    """A file or folder under `shared`, the folder of public traces and reference outputs beside the repository."""
    path = SHARED.joinpath(*parts)
    return path if path.exists() else missing(path)


def may_skip(reason):
    """A sanitized run may leave tests out by design, since the plain run has to run them."""
    return not IN_CI or reason.startswith(_NOT_APPLICABLE) or (SANITIZED and not reason.startswith(_MISSING))
