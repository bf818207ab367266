"""A recorder that falls behind: each test follows the remedy, and sees the warning go."""

import os
import re
import shutil
from subprocess import PIPE

import pytest
from advice import QUICK, said_of, texts, while_stopped
from bench.rig import wait_until
from harness import TACHO, build, need_root, need_sampler, record, run, share, stacks, tacho
from naming import split_debug
from one_file_mount import LOOKUP, OneFileMount
from service import Site

pytestmark = pytest.mark.long

PENDING = "before it was named"


@pytest.fixture
def site():
    with Site() as site:
        site.make_cgroup()
        yield site


def history_says(site, *filters):
    return texts(site.query_json("report", "--history", *filters))


def test_more_stacks_than_may_wait_for_a_worker(tmp_path):
    """The command stops the recorder's worker while it works."""
    need_sampler("bpf")
    program = build(tmp_path / "hard-stacks", "hard-stacks.c")
    runs = 20 + os.cpu_count() // 4
    script = f"""until worker=$(pgrep -P $PPID -x tacho-worker); do :; done; kill -STOP $worker
        for i in $(seq {runs}); do {program} deep 900; done; kill -CONT $worker"""

    def attempt(rate):
        return said_of(record(tmp_path, "sh", "-c", script, flags=[*QUICK, "-F", rate]))

    assert "unwinding fell behind; lower the rate with -F" in attempt(499)
    assert "fell behind" not in attempt(29)


def test_a_history_of_fewer_processes(site, busy):
    """The rig gives its cgroup by the flag that stands for the setting."""

    def attempt():
        site.start("Frequency=99")
        forks = while_stopped("for i in $(seq 1500); do /bin/true; done", site.daemon.pid)
        site.cgroup = whole
        assert site.work(*forks, unit="noisy.service").wait() == 0
        assert site.work(busy, 200, unit="wanted.service").wait() == 0
        said = history_says(site)
        site.stop()
        shutil.rmtree(site.history)
        return said

    whole = site.cgroup
    assert "record fewer processes, with Cgroup= in tachod.conf" in attempt()
    site.cgroup = whole / "wanted.service"
    assert "process records" not in attempt()


def test_a_history_on_a_full_disk(site, busy):
    site.history.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=1m", "none", site.history)
    site.callback(run, "umount", site.history)
    assert site.start("Frequency=499").work(busy, 100).wait() == 0
    site.stop()
    site.start("Frequency=499")
    run("cp", "/dev/zero", site.history / "filler", status=1)
    worker = site.work(busy, 60000)
    wait_until(lambda: site.query_json("status")["lost"] > 0)
    worker.kill()
    worker.wait()
    assert "No space left" in history_says(site)

    (site.history / "filler").unlink()
    wait_until(lambda: site.query_json("status")["history"] == "recording")
    since = run("date", "+%F %T.%N").stdout.strip()
    assert site.work(busy, 300).wait() == 0
    assert "could not be written; free some disk space" in history_says(site)
    assert not re.search("be written|No space", history_says(site, "--since", since))


class SlowMount(OneFileMount):
    """Nothing in it is found until `answer_all`."""

    def __init__(self, content, switch):
        super().__init__(content, switch)
        self.waiting = []
        switch.touch()

    def answer(self, operation, unique, node, body):
        if operation == LOOKUP and self.switch.exists():
            self.waiting.append((operation, unique, node, body))
        else:
            super().answer(operation, unique, node, body)

    def answer_all(self):
        with self.lock:
            self.switch.unlink(missing_ok=True)
            while self.waiting:
                self.answer(*self.waiting.pop())


@pytest.fixture
def slow(request, tmp_path):
    """The mount with the symbols of the program `named`, whose kind of build ID is given."""
    need_root("to mount")
    program = build(tmp_path / "named", "named.c", f"-Wl,--build-id={request.param}")
    debug_file = split_debug(program, tmp_path / "away" / "symbols")
    run("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    mount = SlowMount(debug_file.read_bytes(), tmp_path / "hang")
    (tmp_path / ".debug").mkdir()
    run(
        "mount",
        "-i",
        "-t",
        "fuse",
        "-o",
        mount.options,
        "none",
        tmp_path / ".debug",
        stdin=mount.fd,
    )
    mount.start()
    yield mount
    mount.answer_all()
    run("umount", "--lazy", tmp_path / ".debug")


@pytest.mark.parametrize("slow", ["none"], indirect=True)
def test_names_that_the_history_still_awaits(tmp_path, site, slow):
    """With a build ID, the reader would seek the names itself."""
    site.start("Frequency=99")
    assert site.work(*while_stopped(f"{tmp_path}/named 200", site.daemon.pid)).wait() == 0
    assert "ask the history again in a few seconds" in history_says(site)
    slow.answer_all()
    wait_until(lambda: PENDING not in history_says(site))
    assert share(site.history_stacks("--comm", "named"), lambda stack: "work" in stack) > 0.5


@pytest.fixture
def killed(tmp_path, slow, spawn):
    """A capture whose recorder was killed while it awaited names."""
    capture = tmp_path / "capture.tacho"
    script = while_stopped("./named 200")[2] + "; cat"
    with open(capture, "wb") as out:
        words = ["record", *QUICK, "-F", 99, "-o", "/dev/stdout", "--", "sh", "-c", script]
        recorder = spawn(TACHO, *words, cwd=tmp_path, stdin=PIPE, stdout=out)
    wait_until(lambda: PENDING in tacho("report", "--json", capture, status=None).stdout)
    recorder.kill()
    recorder.communicate()
    slow.answer_all()
    return capture


def assert_named(capture):
    assert PENDING not in said_of(capture)
    assert share(stacks(capture, "--comm", "named"), lambda stack: "work" in stack) > 0.5


@pytest.mark.parametrize("slow", ["sha1"], indirect=True)
def test_awaited_names_that_can_be_found_later(tmp_path, killed):
    words = re.search(f"{PENDING}.*run 'tacho (.*)'", said_of(killed))[1].split()
    tacho(*words, cwd=tmp_path)
    assert_named(tmp_path / words[-1])


@pytest.mark.parametrize("slow", ["none"], indirect=True)
def test_awaited_names_that_cannot(tmp_path, killed):
    assert re.search(f"{PENDING}.*record again, and let the recording end", said_of(killed))
    assert_named(record(tmp_path, tmp_path / "named", 200, flags=QUICK))
