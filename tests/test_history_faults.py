"""The history under a wrong clock, on a full disk, with damage, and beside a greedy user."""

import json
import os
import random
import shlex

import known
import pytest
from bench.rig import wait_until
from harness import assert_reached_by, build, info, run, share, tacho
from service import ALICE, BOB, Site

START = 1700000000
FOREVER = "MaxAge=36500d\n"


@pytest.fixture
def site():
    with Site() as site:
        site.make_cgroup()
        site.history.mkdir()
        yield site


def test_starts_under_a_clock_that_is_ahead_erase_nothing(site, busy):
    shim = build(site.folder / "clock.so", "clock-ahead.c", "-shared", "-fPIC")
    assert site.start("Frequency=499").work(busy, 50).wait() == 0
    before = site.history_stacks()
    site.stop()

    # The second start finds a segment that agrees with the wrong clock.
    asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    for _ in range(2):
        site.start(LD_PRELOAD=str(shim), ASAN_OPTIONS=asan).reload("Frequency=23")
        assert site.query_json("status")["frequency"] == 23
        site.stop()
    assert before and site.start().history_stacks() == before


def test_what_a_full_disk_loses_is_counted_at_once_and_after_a_restart(site, busy):
    if run("mount", "-t", "tmpfs", "-o", "size=256k", "none", site.history, status=None).returncode:
        pytest.skip("cannot mount a tmpfs")
    site.callback(run, "umount", site.history)

    def work_until_lost(least):
        worker = site.work(busy, 60000)
        wait_until(lambda: site.query_json("status")["history"] == "interrupted")
        lost = site.query_json("status")["lost"]
        wait_until(lambda: site.query_json("status")["lost"] > lost + least, seconds=20)
        worker.kill()
        worker.wait()
        status = site.query_json("status")
        site.stop()
        return status

    site.start("Frequency=499")
    run("cp", "/dev/zero", site.history / "filler", status=1)
    first = work_until_lost(50)

    # This daemon finds the disk full, and can store nothing at all.
    site.start("Frequency=499")
    second = work_until_lost(50)
    assert second["lost"] == pytest.approx(first["lost"] + second["samples"], abs=2)

    (site.history / "filler").unlink()
    report = site.start().query_json("report", "--history")
    assert report["lost"] == site.query_json("status")["lost"] == second["lost"]
    assert report["samples"] + report["lost"] == pytest.approx(
        first["samples"] + second["samples"], abs=2
    )
    assert len(report["gaps"]) == 1
    site.stop()
    assert site.start().query_json("report", "--history")["lost"] == second["lost"]


def test_one_users_deep_stacks_do_not_push_out_the_history(site, busy, stolen_ms):
    wanders = build(site.folder / "wanders", "wanders.c")
    site.start("Frequency=1000\nMaxSize=512K\nMaxUserShare=25%")
    assert site.work(busy, 100, uid=BOB).wait() == 0

    # Each status makes the daemon write, and so learn what the stacks take, as seconds would.
    greedy = site.work(wanders, 2000, uid=ALICE)
    wait_until(lambda: site.query_json("status") and greedy.poll() is not None)
    assert site.work(busy, 100, uid=BOB).wait() == 0

    both_runs = site.history_stacks("--comm", "busy")
    assert_reached_by(both_runs, "main", "serve", "handle", at_least=150)
    report = site.query_json("report", "--history", "--comm", "wanders")
    assert 1800 <= report["weight"] / 1e6 <= 2200 + stolen_ms()
    assert report["truncated"] > report["samples"] / 4
    assert "MaxUserShare" in str(report["warnings"])
    assert share(site.history_stacks("--comm", "wanders"), lambda stack: "rest" in stack) > 0.8

    site.reload("Frequency=1000\nMaxSize=64M\nMaxUserShare=100%")
    site.query_json("report", "--history")  # The history takes up settings before it answers.
    assert site.work(wanders, 100, uid=ALICE, unit="later.service").wait() == 0
    report = site.query_json("report", "--history", "--unit", "later")
    assert report["samples"] > 50 and "MaxUserShare" not in str(report["warnings"])


def test_a_query_with_a_filter_says_that_it_is_a_part(site):
    known.write(site.history / "0000000001-open.tacho", busy_seconds(0, 1))
    client = site.start(FOREVER).connect()
    for keys, is_part in [("", False), ("'comm': <'server'>", True), ("'uid': <0>", True)]:
        notes = info(client.query(site.folder / "sent", keys))["notes"]
        assert ("filtered" in str(notes)) == is_part


def busy_seconds(first, count):
    """One busy CPU. Each second is a chunk, and has a function of its own."""
    lines = []
    for second in range(first, first + count):
        lines += known.samples(1000 * second, known.SERVER, ("main", f"f{second}"), 1000) + ["gap"]
    return lines


def assert_busy_or_gap(timeline, name):
    """Returns how many of the seconds are a gap."""
    loads = [interval["cpus"] for interval in timeline["intervals"]]
    assert [load for load in loads if load is not None and abs(load - 1) > 0.01] == []
    assert name in " ".join(warning["text"] for warning in timeline["warnings"])
    return loads.count(None)


def test_damage_is_a_gap_and_names_its_segment(site):
    for serial in (1, 2, 3):
        known.write(site.history / f"{serial:010}-open.tacho", busy_seconds(4 * serial, 4))
    site.start(FOREVER)
    files = sorted(site.history.glob("*Z.tacho"))
    whole = files[1].read_bytes()
    generator = random.Random(1)

    # The first block has the definitions. The last chunks are left, since that would be a cut.
    holes = [(0, 200), *((generator.randrange(len(whole) * 2 // 3), 8) for _ in range(12))]
    gaps = []
    for offset, size in holes:
        files[1].write_bytes(whole[:offset] + b"\xaa" * size + whole[offset + size :])
        asked = ["--interval", "1s", "--since", f"@{START}", "--until", f"@{START + 60}"]
        gaps.append(assert_busy_or_gap(site.query_json("history", *asked), files[1].name))
        as_files = json.loads(tacho("history", *files, "--interval", "1s", "--json").stdout)
        assert assert_busy_or_gap(as_files, files[1].name) == gaps[-1]
    assert gaps[0] == 4 and 1 in gaps


@pytest.mark.parametrize("last_cpus, since, until", [(2, 0, 10), (20, 20, 21)])
def test_a_short_interval_is_the_peak_only_with_the_most_cpu_time(site, last_cpus, since, until):
    lines = known.samples(0, known.SERVER, ("main",), 10000)
    lines += known.samples(10000, known.SERVER, ("main",), 10000)[::2]
    lines += sorted(known.samples(20000, known.BACKUP, ("main",), 2000) * last_cpus)
    known.write(site.history / "0000000001-open.tacho", lines)
    site.start(FOREVER).environment["TZ"] = "UTC"
    asked = ["--interval", "10s", "--since", f"@{START}", "--until", f"@{START + 21}"]
    peak = shlex.split(site.tacho("history", *asked).stdout.split("The peak: ")[1])
    assert peak[-3::2] == [f"2023-11-14 22:13:{20 + second}" for second in (since, until)]
