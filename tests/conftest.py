import gc
import os
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from hsadjudicate.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# Tests' arrays are small, so a library's threads would only spin. Child processes inherit this.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


def pytest_collection():
    """Importing the tests makes a million lasting objects, which the collector need never visit."""
    gc.disable()


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch, request):
    """Every test works in an empty folder, away from the user's project and settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HSADJUDICATE_DB", raising=False)
    if not request.node.get_closest_marker("real_server"):
        monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("HSADJUDICATE_CONFIG", str(tmp_path / "config.toml"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("COLUMNS", "1000")
    monkeypatch.setenv("LOGNAME", "ann1")


@pytest.fixture(autouse=True)
def charts(monkeypatch, request):
    """Charts are built, but saving them takes most of a report's time, so their files are empty."""
    if not request.node.get_closest_marker("pictures"):
        monkeypatch.setattr("hsadjudicate.report.figures._saved", lambda *_: b"")


@pytest.fixture
def corpora():
    """The folder that holds hasoc2019/ and davidson2017/."""
    folder = os.environ.get("HSADJUDICATE_CORPORA")
    if not folder:
        pytest.fail("Set HSADJUDICATE_CORPORA to the absolute path of the corpora's folder.")
    return Path(folder)


@pytest.fixture
def run():
    """Run a command in this process, and check its exit code. Gives click's result.

    The last line, which names the next step, is in `next_step` and in no other output.
    """

    def run(*arguments, code=0, input=None):
        result = CliRunner().invoke(
            main, [str(argument) for argument in arguments], input=input, catch_exceptions=False
        )
        assert code in (None, result.exit_code), result.output
        last = re.search(rb"^Next, .*\n\Z", result.stderr_bytes, re.MULTILINE)
        line = last[0] if last else b""
        result.next_step = line.decode().strip()
        result.stderr_bytes = result.stderr_bytes.removesuffix(line)
        result.output_bytes = result.output_bytes.removesuffix(line)
        return result

    return run
