import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("oracle")
settings.register_profile("repeatable", deadline=None, derandomize=True, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def shared():
    """The folder of real tables and corpora, which may not be redistributed."""
    if not os.environ.get("DTCORE_SHARED"):
        pytest.skip("DTCORE_SHARED is not set")
    return Path(os.environ["DTCORE_SHARED"])
