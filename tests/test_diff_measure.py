"""What `tacho diff` compares: CPU time, CPUs in use or shares."""

import json
import random
import re
import shutil
from statistics import median_low

import known
import pytest
from harness import build, events, need, need_sampler, record, run, tacho
from known import SERVER, samples


# On a busy CPU, 150 ms are off by 6 ms at the default rate, and these tests compare two such times.
PRECISE = ["-F", 2999]
CLOCK_FILES = ("[kernel]", "[vdso]")


def diff(*arguments):
    return json.loads(tacho("diff", "--json", *arguments).stdout)


def changes(*arguments):
    """The time that the program's clock takes grows with the run, and differs between runs."""
    rows = [row for row in diff(*arguments)["functions"] if row["file"] not in CLOCK_FILES]
    return {row["name"]: row["self"]["change"] for row in rows if row["self"]["significant"]}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program") / "app", "two-phases.c")


@pytest.fixture(scope="module")
def runs(program, tmp_path_factory):
    """A first run, one in which only `render` is slower, and one in which all is twice as slow.
    The kernel's many functions would push `parse` off the rows that the page draws."""
    lengths, flags = ((150, 150), (150, 450), (300, 300)), [*PRECISE, "--user-only"]
    return [record(tmp_path_factory.mktemp("run"), program, *ms, flags=flags) for ms in lengths]


def test_commands_are_compared_in_cpu_time(runs):
    first, render_slower, all_slower = runs
    assert changes(first, render_slower) == pytest.approx({"render": 300e6}, rel=0.25)
    assert changes(first, all_slower) == pytest.approx({"parse": 150e6, "render": 150e6}, rel=0.25)
    assert diff(first, all_slower)["absolute"]
    text = tacho("diff", first, render_slower).stdout
    assert "Comparing CPU time" in text and "Grew" in text
    assert "parse" not in text.partition("Shrank")[2]
    assert changes(first, all_slower, "--shares") == {}


def test_a_command_that_takes_long_to_exit_has_run_to_its_end(tmp_path):
    """The kernel frees a gigabyte long after the process's events have ended."""
    need("/usr/bin/python3")
    script = "from mmap import *; import os; kept = mmap(-1, 1 << 30, MAP_PRIVATE | MAP_POPULATE)"
    capture = record(tmp_path, "/usr/bin/python3", "-c", f"{script}; os._exit(0)")
    assert diff(capture, capture)["measure"] == "amount"


def test_every_format_follows_the_same_rule(runs, tab, tmp_path):
    sides = runs[:2]
    svg = tacho("diff", *sides, "--format", "svg").stdout
    assert re.search(r"<title>parse in app \(1\d\d ms → 1\d\d ms, within sampling noise\)", svg)
    after_ms = re.search(r"<title>render in app \(1\d\d ms → (\d+) ms, grew\)", svg)[1]
    assert int(after_ms) == pytest.approx(450, rel=0.25)

    folded = tacho("diff", *sides, "--format", "folded").stdout
    before, after = re.search(r";parse (\d+) (\d+)\n", folded).groups()
    assert int(before) == pytest.approx(int(after), rel=0.25)

    tacho("diff", *sides, "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    script = "[...document.querySelectorAll('tbody tr')].map(r => [r.cells[4], r.cells[0]])"
    rows = tab("evaluate", script + ".map(([name, c]) => [name.innerText, c.classList[0]])")
    assert dict(rows).items() >= {"parse": "faint", "render": "grew"}.items()


def test_a_part_of_a_command_is_a_stretch_of_time(runs, program, tmp_path):
    assert diff(*runs[:2], "--since", "start+100ms")["measure"] == "rate"
    times = [event["time_ns"] for event in events(runs[1]) if event["type"] == "sample"]
    for limit in "--since", "--until":
        tacho("export", runs[1], limit, f"@{median_low(times)}ns", "-o", tmp_path / "part.tacho")
        assert diff(runs[0], tmp_path / "part.tacho")["measure"] == "rate"
    stopped = record(tmp_path, program, 60000, 0, flags=["-d", "0.5"])
    assert diff(runs[0], stopped)["measure"] == "rate"


def test_a_filtered_export_of_a_command_is_still_a_command(runs, tmp_path):
    for side in 0, 1:
        tacho("export", runs[side], "--focus", "render", "-o", tmp_path / f"{side}.tacho")
    found = changes(tmp_path / "0.tacho", tmp_path / "1.tacho")
    assert found == pytest.approx({"render": 300e6}, rel=0.25)


def test_a_process_that_already_ran_is_a_stretch_of_time(runs, program, tmp_path, spawn):
    process = spawn(program, 60000, 0)
    tacho("record", "-p", process.pid, "-d", "0.3", "-o", tmp_path / "pid.tacho")
    assert diff(runs[0], tmp_path / "pid.tacho")["measure"] == "rate"


def test_the_events_of_a_perf_data_tell_what_it_is(runs, program, tmp_path, spawn):
    need("perf")
    need_sampler("perf")
    perf = "perf", "record", "-q", "-N", "-F", "999", "-e", "cpu-clock", "--no-bpf-event", "-o"
    run(*perf, tmp_path / "command", "sh", "-c", f"{program} 150 450; :")
    assert changes(runs[0], tmp_path / "command") == pytest.approx({"render": 300e6}, rel=0.25)
    run(*perf, tmp_path / "pid", "-p", spawn(program, 60000, 0).pid, "sleep", "0.3")
    assert diff(runs[0], tmp_path / "pid")["measure"] == "rate"


def stretch(path, seconds, **cpus):
    """A recording of that length, in which each function keeps that many CPUs busy."""
    lines = []
    for second in range(seconds):
        for name, part in cpus.items():
            lines += samples(1000 * second, SERVER, ("main", name), round(1000 * part))
    lines.sort(key=lambda line: int(line.split("\t")[1]))
    return known.write(path, [*lines, *samples(1000 * seconds, SERVER, ("main",), 1)])


def test_stretches_are_compared_in_cpus_in_use(tab, tmp_path):
    before = stretch(tmp_path / "before", 4, parse=0.2, render=0.2)
    after = stretch(tmp_path / "after", 1, parse=0.2, render=0.7)
    assert changes(before, after) == pytest.approx({"render": 0.5})
    assert not diff(before, after)["absolute"]
    text = tacho("diff", before, after).stdout
    assert re.search(r"\+0\.500 CPUs +0\.200 CPUs +0\.700 CPUs +render", text)
    assert "(0.200 CPUs → 0.700 CPUs, grew)" in tacho("diff", before, after, "-f", "svg").stdout
    assert "main;parse 200 200\n" in tacho("diff", before, after, "-f", "folded").stdout

    tacho("diff", before, after, "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    assert tab.text("tbody tr").split("\t")[:3] == ["+0.500 CPUs", "0.200 CPUs", "0.700 CPUs"]


def test_one_load_at_any_two_lengths_does_not_differ(tmp_path):
    chance = random.Random(2)
    for _ in range(4):
        cpus = {f"f{i}": chance.random() / 5 for i in range(5)}
        sides = [stretch(tmp_path / side, chance.randint(1, 5), **cpus) for side in "ab"]
        assert changes(*sides) == {}


def test_time_that_was_not_sampled_hides_no_change(tab, tmp_path):
    for side, count in ("a", 100), ("b", 300):
        rest = ["weight\t5000", *samples(1000, SERVER, ("[not sampled]",), 1)]
        known.write(tmp_path / side, [*samples(0, SERVER, ("main", "parse"), count), *rest])
    assert changes(tmp_path / "a", tmp_path / "b") == pytest.approx({"parse": 0.2})
    tacho("diff", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    assert tab.text("tbody tr:first-child td.grew:first-child") == "+0.200 CPUs"


def test_a_side_without_times_is_compared_in_shares(runs, tmp_path):
    tacho("export", runs[1], "-o", tmp_path / "after.folded")
    found = changes(runs[0], tmp_path / "after.folded")
    assert found == pytest.approx({"parse": -0.25, "render": 0.25}, abs=0.06)


def test_programs_with_a_function_of_one_name_stay_apart(program, tmp_path):
    for name in "api", "db":
        shutil.copy(program, tmp_path / name)
    sides = []
    for db_ms in 100, 400:
        script = f"./db {db_ms} 0; ./api 100 0"
        capture = record(tmp_path, "sh", "-c", script, flags=PRECISE, cwd=tmp_path)
        sides.append(capture.rename(tmp_path / f"{db_ms}.tacho"))
    rows = [row for row in diff(*sides, "--absolute")["functions"] if row["name"] == "parse"]
    assert {row["library"]: row["self"]["significant"] for row in rows} == {
        "db": True,
        "api": False,
    }
