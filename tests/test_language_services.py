"""Python and PHP as a server has them: under real services, in the history, and for a user."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import conda_forge
import pytest
from bench.rig import wait_until
from harness import (
    MAX_CUT_BY_CHANCE,
    PROGRAMS,
    events,
    need,
    need_root,
    need_sampler,
    parse_folded,
    record,
    run,
    share,
    stacks,
    tacho,
)
from interpreters import count_churned, find_php, find_python, fraction, names, samples, under
from servers import serve
from service import ALICE, BOB, Site, refused

SHORT = {
    "python": """import time
def work(end):
    while time.process_time() < end: sum(range(99))
work(time.process_time() + 0.05)""",
    "php": """function work($end) { while (microtime(true) < $end) for ($i = 0; $i < 999; $i++); }
work(microtime(true) + 0.05);""",
}


def short_script(language):
    if language == "php":
        return [*find_php("debian"), "-n", "-r", SHORT[language]]
    return [find_python("debian"), "-S", "-c", SHORT[language]]


def named_share(found):
    """Of the samples in an interpreter's code, those that have its frames."""
    is_unread = [
        not sample.is_whole for sample in found if "work" in names(sample) or not sample.is_whole
    ]
    assert len(is_unread) >= 20
    return 1 - sum(is_unread) / len(is_unread)


@pytest.fixture
def site():
    need_sampler("bpf")
    with Site() as site:
        site.make_cgroup()
        yield site


def save_history(site):
    return site.connect().query(site.folder / "history.tacho")


@pytest.mark.long
@pytest.mark.parametrize("language", SHORT)
def test_short_scripts_each_recorded_alone(tmp_path, language):
    found = [
        sample for _ in range(50) for sample in samples(record(tmp_path, *short_script(language)))
    ]
    assert named_share(found) >= 0.9


@pytest.mark.long
@pytest.mark.parametrize("language", SHORT)
def test_short_scripts_in_the_history(site, language):
    site.start()
    for _ in range(60):
        assert site.work(*short_script(language)).wait() == 0
    assert named_share(samples(save_history(site))) >= 0.9


def test_a_program_that_was_seen_is_known_from_its_next_start(tmp_path):
    twice = ["sh", "-c", '"$@"; sleep 0.3; exec "$@"', "sh"]
    capture = record(tmp_path, *twice, *short_script("python"))
    last = samples(capture, "--pid", events(capture)[0]["pid"])
    assert sum(not sample.is_whole for sample in last) <= MAX_CUT_BY_CHANCE
    under(last, "work", at_least=20)


@pytest.mark.long
@pytest.mark.parametrize("version", ["debian", "3.8", "3.14t"])
def test_no_name_is_wrong_in_100000_samples_at_the_delay_of_the_history(site, version):
    """The history samples at 1,000 Hz at most, so it takes a part of them."""
    python = find_python(version)
    churn = [python, PROGRAMS / "scenes.py", "churn"]
    site.start("Frequency=1000\n")
    assert site.work(*churn, 3).wait() == 0
    assert count_churned(samples(save_history(site))) > 100
    site.stop()
    count = 0
    while count < 100_000:
        found = samples(
            record(site.folder, *churn, 4, flags=["-F", "15000"]), "--frames", "language"
        )
        assert count_churned(found) > 100
        count += len(found)


def test_a_user_gets_the_functions_of_her_own_processes_only():
    python = find_python("debian")
    with Site(system=True) as site:
        site.start_polkit()
        scenes = shutil.copy(PROGRAMS / "scenes.py", site.folder)
        hers = site.spawn(python, scenes, "deep", 600, uid=ALICE, stdout=subprocess.PIPE)
        his = site.spawn("sleep", 600, uid=BOB)
        client = site.start().connect(ALICE)
        hers.stdout.readline()
        counts = client.profile(f"'pids': <[uint32 {hers.pid}]>, 'duration-ms': <uint32 500>")
        assert share(counts, lambda stack: stack.count("recurse") == 900) > 0.5
        with refused("AccessDenied"):
            client.profile(f"'pids': <[uint32 {his.pid}]>, 'duration-ms': <uint32 100>")


@pytest.fixture
def folder():
    need_sampler("bpf")
    need_root("to start servers in namespaces")
    need("ip", "apt-get")
    with tempfile.TemporaryDirectory(prefix="tacho-server-") as name:
        yield Path(name)


def attach(server, seconds):
    capture = server.folder / "server.tacho"
    tacho("record", "-o", capture, "-d", f"{seconds}s", "-p", ",".join(map(str, server.pids())))
    return capture


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "function"),
    [("gunicorn", "handle_order"), ("uwsgi", "handle_order"), ("php-fpm", "act_dispatch")],
)
def test_a_service_under_load_is_whole_and_named(folder, name, function):
    with serve(name, folder) as server, server.load():
        assert os.stat(f"/proc/{server.pids()[-1]}/mem").st_uid == 0, "a worker is not dumpable"
        found = samples(attach(server, 3))
    under(found, function, at_least=200)
    assert (
        fraction(found, lambda sample: sample.is_whole and "[unknown]" not in names(sample)) >= 0.99
    )


@pytest.mark.long
def test_apache_runs_two_scripts_in_turn_at_one_address(folder):
    with serve("apache", folder) as server, server.load():
        found = samples(attach(server, 1))
    for letter in "ab":
        for sample in under(found, f"in_{letter}"):
            assert {frame.source for frame in sample.frames if frame.language} == {
                f"{folder}/{letter}.php"
            }


@pytest.mark.long
def test_the_shares_of_django_are_those_of_py_spy(folder):
    """py-spy samples by the clock, so only its samples in the view count, where nothing waits."""
    spy = conda_forge.install("py-spy") / "bin" / "py-spy"
    theirs = Counter()

    def spy_on(pid):
        """A busy machine gives fewer samples. At 300 Hz its shares scatter twice as far."""
        run(spy, "record", "-f", "raw", "-F", "-r", 100, "-d", 4, "-o", folder / "spy", "-p", pid)
        for stack, n in parse_folded((folder / "spy").read_text()).items():
            if any(frame.startswith("handle_order ") for frame in stack):
                theirs[tuple(frame.split(" (")[0] for frame in stack)] += n
        return theirs.total()

    with serve("gunicorn", folder) as server, server.load():
        wait_until(lambda: spy_on(server.pids()[1]) > 1000)
        ours = stacks(attach(server, 4), "--frames", "language", "--focus", "^handle_order$")
    for function in ("find_items", "describe", "render", "execute_sql", "floatformat", "as_sql"):
        expected = share(theirs, lambda stack: function in stack)
        measured = share(ours, lambda stack: function in [frame.split(".")[-1] for frame in stack])
        noise = (
            expected * (1 - expected) * sum(1 / sum(c.values()) for c in (ours, theirs))
        ) ** 0.5
        print(f"{function}: {measured:.3f} beside {expected:.3f}, give or take {noise:.3f}")
        assert measured == pytest.approx(expected, abs=4 * noise)
