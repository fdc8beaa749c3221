"""Each test downloads the dependencies into a new virtual environment."""

import json
import sys

import pytest

from tests.conftest import ROOT, need
from tests.end_to_end.commands import run

pytestmark = pytest.mark.timeout(900)


def built_wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl")).as_uri()


def git_url(folder):
    need((ROOT / ".git").exists(), "needs a git checkout")
    return "git+" + ROOT.as_uri().replace("file://", "file://localhost")  # older versions of pip need a host


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_a_fresh_installation_serves_and_answers_without_pytorch(tmp_path, source):
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(python, "-m", "pip", "install", "--no-compile", f"beliefd[cpu] @ {source(tmp_path)}", cwd=tmp_path)
    installed = {package["name"] for package in json.loads(run(python, "-m", "pip", "list", "--format=json").stdout)}
    assert "onnxruntime" in installed
    assert installed.isdisjoint({"torch", "transformers"})

    said = "I am looking for a cheap restaurant in the centre"
    turn = json.loads(run(python.with_name("beliefd"), "chat", "--json", input=said, cwd=tmp_path).stdout)
    assert turn["state"] == {"restaurant-area": "centre", "restaurant-pricerange": "cheap"}
    assert turn["lookups"]["restaurant"]["rows"]
