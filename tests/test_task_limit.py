"""At a limit on tasks, the daemon and its clients fail with an error, and the daemon lives on."""

import os
import tempfile
from pathlib import Path

import pytest
from bench.rig import BUILD, wait_until
from harness import run
from service import Site

JOIN = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"']


@pytest.fixture
def limited():
    """A new cgroup with the pids controller, below that of the tests."""
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    parent = f"/sys/fs/cgroup/pids{own['pids']}" if "pids" in own else f"/sys/fs/cgroup{own['']}"
    if not os.access(parent, os.W_OK):
        pytest.skip("needs to make a cgroup")
    folder = Path(tempfile.mkdtemp(prefix="tacho-test-", dir=parent))
    try:
        if not (folder / "pids.max").exists():
            pytest.skip("needs the pids controller for a new cgroup")
        yield folder
        wait_until(lambda: count_tasks(folder) == 0)
    finally:
        folder.rmdir()


def count_tasks(cgroup):
    return int((cgroup / "pids.current").read_text())


@pytest.mark.parametrize("flags", [[], ["--last", "1s"]])
def test_a_caller_cannot_end_the_daemon(limited, busy, flags):
    with Site() as site:
        site.start()
        (limited / "cgroup.procs").write_text(str(site.daemon.pid))
        words = ["record", "--daemon", *flags, "-o", site.folder / "c.tacho", busy, 20]
        for limit in range(1, 20 + 2 * os.cpu_count()):
            (limited / "pids.max").write_text(str(limit))
            result = site.tacho(*words, status=None)
            assert result.returncode in (0, 1) and site.daemon.poll() is None, site.log.read_text()
            if result.returncode == 0:
                break
        assert limit > 3 and result.returncode == 0


def test_a_client_names_the_limit(limited):
    with Site() as site:
        command = site.start().command("record", "--daemon", "-o", site.folder / "c.tacho", "true")
        for limit in range(2, 9):
            wait_until(lambda: count_tasks(limited) == 0)
            (limited / "pids.max").write_text(str(limit))
            result = run(*JOIN, limited, *command, env=site.environment, status=None)
            assert result.returncode == 0 or "TasksMax" in result.stderr, result.stderr
        assert result.returncode == 0


def test_a_daemon_without_room_to_start_says_so(limited):
    with Site() as site:
        site.configure("")
        # LeakSanitizer needs a task of its own.
        site.environment["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
        for limit in range(1, 5):
            (limited / "pids.max").write_text(str(limit))
            command = [*JOIN, limited, BUILD / "tachod", "--session", "--config", site.config]
            assert "TasksMax" in run(*command, env=site.environment, status=1).stderr
