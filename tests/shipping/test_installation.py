"""One new virtual environment outside the checkout, into which each kind of package goes in turn."""

import json
import sys

import pytest

from tests.conftest import ROOT, need
from tests.end_to_end.commands import run


@pytest.mark.timeout(900)
def test_the_wheel_the_source_archive_and_the_repository_install_and_serve(tmp_path):
    run(
        sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", ROOT
    )  # builds the wheel from the archive
    wheel, archive = (next((tmp_path / "dist").glob(pattern)).as_uri() for pattern in ("*.whl", "*.tar.gz"))
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python, program = tmp_path / "venv/bin/python", tmp_path / "venv/bin/beliefd"

    def pip(*arguments):
        return run(sys.executable, "-m", "pip", "--python", python, *arguments, cwd=tmp_path).stdout

    def check_that_it_serves():
        said = "I am looking for a cheap restaurant in the centre"
        turn = json.loads(run(program, "chat", "--json", input=said, cwd=tmp_path).stdout)
        assert turn["state"] == {"restaurant-area": "centre", "restaurant-pricerange": "cheap"}
        assert turn["lookups"]["restaurant"]["rows"][0]["name"] in turn["reply"]

    pip("install", wheel)
    refusal = run(program, "serve", "--port", 0, "--store", "sqlite:///sessions.db", cwd=tmp_path, status=2).stderr
    assert "`cpu` or its `gpu` extra" in refusal

    pip("install", f"beliefd[cpu] @ {wheel}")
    installed = {package["name"] for package in json.loads(pip("list", "--format=json"))}
    assert installed & {"onnxruntime", "torch", "transformers"} == {"onnxruntime"}
    assert sum(file.stat().st_size for file in (tmp_path / "venv/lib").rglob("*") if file.is_file()) < 300_000_000
    check_that_it_serves()

    pip("install", "--force-reinstall", "--no-deps", archive)
    check_that_it_serves()

    need((ROOT / ".git").exists(), "needs a git checkout")
    pip("install", "--force-reinstall", "--no-deps", "git+" + ROOT.as_uri().replace("file://", "file://localhost"))
    check_that_it_serves()
