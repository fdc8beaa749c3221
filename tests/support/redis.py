"""A real redis-server on loopback."""

import shutil
import socket
import subprocess
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.conftest import need
from tests.support.server import wait_until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisProcess:
    """`with RedisProcess(tmp_path) as store: ServerProcess(..., "--store", store.url)`

    It logs every write to a file in `folder`, so what it acknowledged survives `restart`.
    """

    def __init__(self, folder, *flags):
        self.program = shutil.which("redis-server") or shutil.which("valkey-server")
        need(self.program, "needs redis-server or valkey-server")
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.flags = [str(flag) for flag in flags]
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 0))
        self.process = None

    def start(self):
        settings = {"bind": "127.0.0.1", "port": self.port, "save": "", "appendonly": "yes", "logfile": "redis.log"}
        settings["appendfsync"] = "always"  # the default acknowledges writes from memory while a sync is running
        arguments = [part for name, value in settings.items() for part in (f"--{name}", str(value))]
        self.process = subprocess.Popen([self.program, *arguments, *self.flags], cwd=self.folder)
        wait_until(self._answers, "Redis to start")
        return self

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "redis.log").read_text()
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """Kill the process, if it is running, and start another on the same port and files."""
        self.kill()
        return self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.client.close()
        self.kill()
