import pytest

from support.program import SANITIZED


@pytest.fixture(autouse=True)
def unsanitized():
    if SANITIZED:
        pytest.skip("a library that is built with the sanitizers cannot be preloaded into other programs")
