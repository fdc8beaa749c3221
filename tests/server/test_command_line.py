"""Usage mistakes, help and Ctrl-C, which every command shares."""

import pytest

from beliefd.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys):
    def run_main(*arguments):
        monkeypatch.setattr("sys.argv", ["beliefd", *arguments])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, *capsys.readouterr()

    return run_main


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["fetch", "--lst"], "--lst"),
        (["serve", "--port", "abc"], "--port"),
        (["tables", "check"], "Missing argument"),
        (["sevre"], "'sevre'"),
    ],
)
def test_a_usage_mistake_gives_one_line_and_status_2(run, arguments, named):
    status, output, errors = run(*arguments)
    assert (status, output) == (2, "")
    (line,) = errors.splitlines()
    assert line.startswith("beliefd: ")
    assert named in line


@pytest.mark.parametrize(("arguments", "expected"), [(["--help"], 0), ([], 2), (["tables"], 2)])
def test_help_is_shown_on_request_and_without_arguments(run, arguments, expected):
    status, output, errors = run(*arguments)
    assert (status, errors) == (expected, "")
    assert "Usage" in output


@pytest.mark.parametrize("during", ["beliefd.cli.main.build_app", "beliefd.tracker.bundle.read_manifest"])
def test_ctrl_c_is_quiet(run, monkeypatch, during):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(during, interrupt)
    assert run("tables", "check", "town") == (130, "", "")
