import pytest

from tests.support.server import ServerProcess


@pytest.fixture(scope="package")
def cambridge(tmp_path_factory, shared):
    with ServerProcess(tmp_path_factory.mktemp("cambridge"), "--tables", shared / "tables/cambridge") as process:
        yield process
