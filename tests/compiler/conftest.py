import pytest
from differential import Compiled


@pytest.fixture(scope="session")
def compiled():
    return Compiled
