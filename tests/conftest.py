"""Fixtures for all end-to-end tests."""

import os
import subprocess
import tempfile
from pathlib import Path

import browser
import pytest
from advice import folder_for_all
from bench.rig import find_cgroup_root
from harness import build, need_sampler, read_stolen_ns

# Debian's login shells set this, and no test may ask a public server.
os.environ.pop("DEBUGINFOD_URLS", None)


@pytest.fixture(params=["bpf", "perf"])
def sampler(request):
    """Runs a test once with each sampler."""
    need_sampler(request.param)
    return request.param


@pytest.fixture
def spawn():
    """Starts programs in the background, and ends them when the test is over."""
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen([str(word) for word in command], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def tab():
    """One browser for all tests, since it is slow to start."""
    if problem := browser.missing():
        pytest.skip(problem)
    opened = browser.Tab()
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def busy():
    """programs/busy.c, built where every user can run it."""
    with tempfile.TemporaryDirectory(prefix="tacho-program-") as folder:
        os.chmod(folder, 0o755)
        yield build(Path(folder) / "busy", "busy.c")


@pytest.fixture
def stolen_ms():
    """Tells how much time the host has taken during the test. Samples may have that much extra."""
    before_ns = read_stolen_ns()
    return lambda: (read_stolen_ns() - before_ns) / 1e6


@pytest.fixture
def open_folder():
    with folder_for_all() as folder:
        yield folder


@pytest.fixture
def cgroup():
    """The folder of a new cgroup. Ask for it before `spawn`, so that it is empty at the end."""
    if (root := find_cgroup_root()) is None:
        pytest.skip("needs to make a cgroup, in a cgroup v2 file system")
    folder = Path(tempfile.mkdtemp(prefix="tacho-test-", dir=root))
    yield folder
    folder.rmdir()
