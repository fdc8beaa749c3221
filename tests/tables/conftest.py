import pytest

from beliefd.tables import load_tables


@pytest.fixture(scope="session")
def cambridge(shared, schema):
    return load_tables(shared / "tables/cambridge", schema)


@pytest.fixture
def load(tmp_path, schema):
    """Writes files into an empty folder, and loads it."""

    def write_and_load(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_tables(tmp_path, schema)

    return write_and_load
