import os
import subprocess
import sys

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("BELIEFD_", "PYTHONPATH"))}


def run(*command, status=0, env=None, **options):
    """Run a program to its end, and check its exit status."""
    environment = ENVIRONMENT | {"BELIEFD_THREADS": "1", **(env or {})}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def beliefd(*arguments, **options):
    return run(sys.executable, "-m", "beliefd", *arguments, **options)
