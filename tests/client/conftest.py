import contextlib

import pytest

from beliefd.client import Client
from tests.client.relay import Relay
from tests.support.server import ServerProcess


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("server")) as process:
        yield process


@pytest.fixture
def client(server):
    with Client(server.address) as client:
        yield client


@pytest.fixture
def relay(server):
    with contextlib.closing(Relay(server.channel)) as relay:
        yield relay
