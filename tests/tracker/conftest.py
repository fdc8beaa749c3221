import pytest

from beliefd.bundled import DEFAULT_MODEL
from beliefd.tracker.loading import load_tracker


@pytest.fixture(scope="session")
def tracker():
    return load_tracker(DEFAULT_MODEL, "cpu")
