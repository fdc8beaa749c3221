import functools
import importlib
import sys

import pytest

from beliefd.corpora import read_corpus


@pytest.fixture(scope="session")
def reference(shared):
    """The acceptance checker's own `scoring` and `check` modules."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(shared / "acceptance")
        patch.setattr(sys, "dont_write_bytecode", True)
        return importlib.import_module("scoring"), importlib.import_module("check")


@pytest.fixture(scope="package")
def published(shared):
    return functools.cache(lambda name, split: read_corpus(shared / "corpora" / f"{name}.zip", split))
