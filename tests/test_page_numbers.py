"""Whatever the page computes equals what `report`, `diff` and `annotate` print."""

import json
import os
import random
import re
from collections import Counter
from pathlib import Path
from urllib.parse import urlencode

import known
import pytest
import weeks
from harness import PROGRAMS, build, need_sampler, tacho
from pages import cells_of, labels, listed, page_of, running, table, unpack, wait, write

LANGUAGES = Path(__file__).with_name("fixtures") / "languages.tacho"
TASKS = [
    known.SERVER,
    known.WORKER,
    (100, 102, "server", "pool", "/system.slice/web.service"),
    (300, 300, "server", "server", "/system.slice/batch.service"),
]
NAMES = ["walk", "visit", "parse", "emit", "lookup"]
WAITS = [
    ("lock", "pthread_mutex_lock"),
    ("lock", "pthread_cond_wait"),
    ("disk", "read"),
    ("cpu", "emit"),
]
LENGTH_MS = 300

SHOWN = f"""({{
  rows: {cells_of('tbody tr')},
  callers: {cells_of('#callers button')},
  callees: {cells_of('#callees button')},
  wakers: {cells_of('#wakers div')},
  selection: selection.textContent,
  matched: matched.textContent,
}})"""


def read_json(*arguments):
    return json.loads(tacho(*arguments, "--json").stdout)


def make_stack(chance):
    """With so few names most stacks recur, and a function is both inlined and called."""
    calls = (
        chance.choice(NAMES) + chance.choice(["", "", "_[i]"]) for _ in range(chance.randint(1, 6))
    )
    return ("main", *calls)


def make_capture(path, chance):
    parts, gap_ms = [], chance.randrange(100, 200)
    for task in TASKS:
        at = 0
        while at < LENGTH_MS:
            length, stack = chance.randint(1, 14), make_stack(chance)
            if chance.random() < 0.65:
                cut = ("[truncated]", "visit", *stack[1:]) if chance.random() < 0.1 else stack
                leaf = ("fault_[k]",) if chance.random() < 0.2 else ()
                parts.append(running(at, task, cut + leaf, length))
            else:
                state, call = chance.choice(WAITS)
                waker = (chance.choice(TASKS), ("main", chance.choice(NAMES), "wake"))
                has_waker = state != "cpu" and chance.random() < 0.8
                parts.append(wait(at, task, (*stack, call), length, state, has_waker and waker))
            at += length
    return write(path, *parts, [(gap_ms, [f"lost\t{gap_ms}\t3"])])


def choose_range(chance, prefix=""):
    first = chance.randrange(LENGTH_MS - 40)
    ends = [ms / 1000 for ms in (first, chance.randrange(first + 30, LENGTH_MS))]
    options = [f"--{prefix}since", f"start+{ends[0]}s", f"--{prefix}until", f"start+{ends[1]}s"]
    return "-".join(map(str, ends)), options


def choose_selection(chance):
    """The same selection as the page's state and as options."""
    pid, tid, _, thread, cgroup = chance.choice(TASKS)
    unit = cgroup.rpartition("/")[2]
    tracks = [
        ({}, []),
        ({"by": "thread", "only": f"{thread}/{tid}"}, ["--tid", tid]),
        ({"by": "process", "only": f"server/{pid}"}, ["--pid", pid]),
        ({"by": "unit", "only": unit}, ["--unit", unit]),
    ]
    times = [
        ({}, []),
        ({}, []),
        ({"time": "cpu"}, ["--time", "cpu"]),
        ({"time": "wait"}, ["--time", "wait"]),
        ({"state": "lock"}, ["--state", "lock"]),
    ]
    (track, of_track), (time, of_time) = chance.choice(tracks), chance.choice(times)
    return {**track, **time, "idle": "shown"}, [*of_track, *of_time]


def show(tab, state):
    tab.navigate(f"location.hash = {json.dumps(urlencode(state))}")
    return tab.read(SHOWN)


def assert_shown(text, value, what):
    """TEXT is VALUE, to the digits that it has."""
    number, unit = re.fullmatch(r"(?:~ )?([+−]?[\d.]+) ?(.*)", text).groups()
    scale = {"%": 0.01, "pt": 0.01, "ms": 1e6, "s": 1e9, "CPUs": 1, "threads": 1}[unit]
    digits = len(number.partition(".")[2]) if unit != "s" else 2
    error = 0.501 * 10**-digits if value else 1e-9
    assert abs(float(number.replace("−", "-")) - value / scale) <= error, (what, text, value)


def assert_functions(rows, report):
    shown = {row[-2]: row for row in rows}
    assert set(shown) == {function["name"] for function in report["functions"]}
    for function in report["functions"]:
        name, row = function["name"], shown[function["name"]]
        assert_shown(row[0], function["self"]["share"], name)
        assert_shown(row[1], function["self"]["weight"], name)
        assert_shown(row[2], function["total"]["share"], name)
        if "waited" in function:
            assert_shown(row[3], function["waited"]["share"], name)


def assert_neighbours(entries, nodes):
    """A report has two nodes for a function that is both inlined and called."""
    shares = Counter()
    for node in nodes:
        if node["depth"] == 1:
            shares[node["name"]] += node["total"]["share"]
    assert {entry[-1] for entry in entries} == set(shares)
    for share, *_, name in entries:
        assert_shown(share, shares[name], name)


def assert_wakers(entries, report):
    weights = {
        " › ".join(call["name"] for call in waker["calls"]): waker["total"]["weight"]
        for waker in report["wakers"]
    }
    if rest := report["unended"]["weight"] + report["unknown_waker"]["weight"]:
        weights["not ended, or the page lacks its waker"] = rest
    shown = {text.rpartition(" in ")[2]: share for share, text in entries}
    assert set(shown) == set(weights)
    for calls, share in shown.items():
        assert_shown(share, weights[calls] / report["waited"]["weight"], calls)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_selections_have_the_numbers_of_report(tab, tmp_path, seed):
    chance = random.Random(seed)
    capture = make_capture(tmp_path / "random.tacho", chance)
    tab.open(page_of(capture))
    for _ in range(8):
        state, options = choose_selection(chance)
        if chance.random() < 0.8:
            state["range"], of_range = choose_range(chance)
            options += of_range
        report = read_json("report", capture, *options, "-n", "0")
        assert_functions(show(tab, {**state, "sort": "name"})["rows"], report)
        names = [function["name"] for function in report["functions"] if function["name"] in NAMES]
        if not names:
            continue

        name = chance.choice(names)
        shown = show(tab, {**state, "search": name})
        total = next(f["total"] for f in report["functions"] if f["name"] == name)
        assert_shown(shown["matched"].split()[0], total["share"], state)
        for side in "callers", "callees":
            paths = read_json("report", capture, *options, f"--{side}", name, "--min-percent", "0")
            assert_neighbours(shown[side], paths[side])
        if state.get("time") == "cpu":
            assert f" {report['samples']:,} sample" in shown["selection"]
        else:
            wakers = read_json("report", capture, *options, "--wakers", name, "-n", "0")
            assert_wakers(show(tab, {**state, "search": name, "pane": "wakers"})["wakers"], wakers)


def test_random_pairs_of_ranges_have_the_numbers_of_diff(tab, tmp_path):
    chance, verdicts = random.Random(4), set()
    capture = make_capture(tmp_path / "random.tacho", chance)
    tab.open(page_of(capture))
    for measure, flags in [("", []), ("amount", ["--absolute"]), ("share", ["--shares"])] * 3:
        (baseline, earlier), (later, of_later) = (
            choose_range(chance, p) for p in ("baseline-", "")
        )
        time = chance.choice(["cpu", "wall"])
        state = {"baseline": baseline, "range": later, "measure": measure, "time": time}
        shown = {row[-2]: row for row in show(tab, {**state, "idle": "shown"})["rows"]}
        diff = read_json("diff", capture, *earlier, *of_later, *flags, "--time", time, "-n", "0")
        assert set(shown) == {function["name"] for function in diff["functions"]}
        for function in diff["functions"]:
            for column, change in (0, function["self"]), (3, function["total"]):
                text = shown[function["name"]][column]
                assert_shown(text, change["change"], (state, function["name"]))
                assert text.startswith("~") != change["significant"], (state, function["name"])
                verdicts.add(change["significant"])
    assert verdicts == {False, True}


def test_callers_of_a_recursive_function_add_up_to_its_total(tab, tmp_path):
    stacks = "app;main;walk;walk;visit;walk;leaf 75\napp;other;walk 25\n"
    (tmp_path / "deep.folded").write_text(stacks)
    tab.open(page_of(tmp_path / "deep.folded"), "search=walk")
    assert listed(tab, "#callers") == [["75.0%", "main"], ["25.0%", "other"]]
    assert listed(tab, "#callees") == [["75.0%", "walk"]]


def test_each_choice_of_frames_has_the_numbers_of_report(tab, tmp_path):
    tacho("export", LANGUAGES, "-o", tmp_path / "page.html")
    tab.open(tmp_path / "page.html", "search=a")
    tab("evaluate", "details.style.height = '12000px'")
    counts = set()
    for frames in "auto", "all", "language":
        report = read_json("report", LANGUAGES, "--frames", frames, "-n", "0")
        rows = tab.read(
            "[...document.querySelectorAll('tbody tr')].map(r => [r.title, r.cells[2].textContent])"
        )
        expected = sorted(
            (function["name"], function["total"]["share"])
            for function in report["functions"]
            if "a" in function["name"].lower()
        )
        rows.sort(key=lambda row: (row[0], float(row[1][:-1])))
        assert [row[0] for row in rows] == [name for name, _ in expected]
        for (name, text), (_, share) in zip(rows, expected):
            assert_shown(text, share, (frames, name))
        counts.add(len(rows))
        tab.press("f")
    assert len(counts) == 3

    tacho("export", LANGUAGES, "--frames", "language", "-o", tmp_path / "page.html")
    tab.open(tmp_path / "page.html", "frames=all")
    assert not tab("isVisible", "#frames")


def test_source_lines_are_those_of_annotate_and_come_only_when_asked_for(tab, tmp_path):
    need_sampler("perf")
    source = tmp_path / "two-loops.c"
    source.write_text((PROGRAMS / "two-loops.c").read_text())
    source.chmod(0o644)
    capture, page = tmp_path / "loops.tacho", tmp_path / "page.html"
    program = build(tmp_path / "loops", source, "-g", f"-I{PROGRAMS}")
    tacho("record", "-o", capture, "--", program, 200)
    lines = [
        line
        for line in read_json("annotate", "work", capture)["functions"][0]["lines"]
        if line["line"]
    ]
    text = max(lines, key=lambda line: line["total"]["weight"])["text"].strip().encode()
    assert text not in unpack(page_of(capture))

    tacho("view", capture, "--source", "--no-open", "-o", page)
    assert text in unpack(page)
    tab.open(page, "pane=source&search=^work$")
    shown = {row[2]: row for row in tab.read(cells_of("#source div")) if row[1] and row[2] != "?"}
    assert set(shown) == {str(line["line"]) for line in lines}
    for line in lines:
        own, total, _, code = shown[str(line["line"])]
        assert code == line["text"]
        assert_shown(own or "0%", line["self"]["share"], line)
        assert_shown(total, line["total"]["share"], line)

    source.chmod(0o600)
    tacho("view", capture, "--source-dir", tmp_path, "--no-open", "-o", page)
    assert text in unpack(page)
    source.chmod(0o644)
    source.write_text("/* Another revision. */\n" + source.read_text())
    tacho("view", capture, "--source", "--no-open", "-o", page)
    tab.open(page, "pane=source&search=^work$")
    assert text not in unpack(page) and "not the revision that was compiled" in tab.text("#source")


def test_a_history_has_the_findings_of_changes(tab, tmp_path):
    quiet = weeks.Unit("quiet", lambda minute: weeks.serve(0.5))
    day = write_day(tmp_path / "day", [weeks.Unit("api", slower_from_700), quiet])
    (found,) = read_json("changes", day)["changes"]
    why = tacho("changes", day).stdout.splitlines()[-2].rpartition("   ")[2]
    tacho("export", day, "-o", tmp_path / "day.html", env={**os.environ, "TZ": "UTC"})
    tab.open(tmp_path / "day.html")
    assert tab.read(cells_of("#changes button")) == [
        ["1", "15 Nov 09:53 UTC, api.service: 1.0 → 1.7 CPUs", why]
    ]
    assert "1" in labels(tab, "timeline")
    tab.press("1", "Tab", "Enter")
    name, figures = next(iter(table(tab).items()))
    assert name == found["functions"][0]["name"] == "check_token"
    assert float(figures[0].split()[0]) == pytest.approx(0.7, abs=0.03)


def test_a_program_cannot_put_a_private_file_into_a_page(tab, tmp_path):
    need_sampler("perf")
    secret = tmp_path / "secret"
    secret.write_text("hunter2\n" * 200)
    secret.chmod(0o600)
    (tmp_path / "src").mkdir()
    source = tmp_path / "src" / "loops.c"
    text = (PROGRAMS / "two-loops.c").read_text()
    source.write_text(f'#line 1 "{tmp_path}/src/../secret"\n{text}')
    program = build(tmp_path / "loops", source, "-g", f"-I{PROGRAMS}")
    capture, page = tmp_path / "capture", tmp_path / "page.html"
    tacho("record", "-o", capture, "--", program, 200)
    for options in ["--source"], ["--source-dir", tmp_path / "src"]:
        tacho("view", capture, *options, "--no-open", "-o", page)
        assert b"hunter2" not in unpack(page)
    tab.open(page, "pane=source&search=^work$")
    assert "not for everybody to read" in tab.text("#source")


def write_day(path, units, *lines):
    first = ["meta\thistory\tyes", *lines]
    return weeks.write(path, units, range(1440), extra=lambda minute: first * (minute == 0))


def slower_from_700(minute):
    return weeks.serve(check_token=8 if minute >= 700 else 1)


@pytest.mark.parametrize("seed", range(5))
def test_any_range_of_a_history_has_the_findings_of_changes(tmp_path, seed):
    """The page finds them in its own bins, which are finer unless the range is very long."""
    rng, week = random.Random(seed), weeks.Week(seed, n_steps=4, days=8 if seed == 0 else 2)
    history = weeks.write(
        tmp_path / "history",
        [weeks.Unit("api", week.costs)],
        range(week.days * weeks.DAY),
        extra=lambda minute: ["meta\thistory\tyes"] * (minute == 0),
    )
    step = rng.choice(week.steps)[0]
    since, until = max(0, step - rng.randrange(30, 600)), step + rng.randrange(30, 600)
    span = ["--since", f"start+{since}min", "--until", f"start+{until}min"] * (seed > 1)
    tacho("export", history, *span, "-o", tmp_path / "page.html")
    page = json.loads(unpack(tmp_path / "page.html").partition(b"\0")[0])
    expected = read_json("changes", history, *span)["changes"]
    assert expected and [
        round(page["start_ms"] + found["bin"] * page["bin_ms"]) for found in page["findings"]
    ] == [found["time_ns"] // 10**6 for found in expected]


def test_a_finding_compares_only_its_own_container_on_its_own_host(tab, tmp_path):
    scope = f"/system.slice/docker-{'a' * 64}.scope"
    days = [
        write_day(
            tmp_path / host,
            [weeks.Unit("api", costs, cgroup=scope)],
            f"host\t{host}",
            "container\tshop",
        )
        for host, costs in [("a", slower_from_700), ("b", lambda minute: weeks.serve(3))]
    ]
    tacho("export", *days, "-o", tmp_path / "day.html")
    tab.open(tmp_path / "day.html")
    assert "shop (container) on a: 1.0 → 1.7 CPUs" in tab.text("#changes")
    tab("click", "#changes button")
    rates = re.findall(r"([\d.]+) CPUs", tab.text("#selection"))
    assert [float(rate) for rate in rates] == pytest.approx([1, 1.7], abs=0.05)


def test_a_finding_names_nothing_of_the_time_that_is_left_out(tmp_path):
    api = weeks.Unit("api", lambda minute: {"kept": 1, "secret_fn": minute < 700})
    day, page = write_day(tmp_path / "day", [api]), tmp_path / "day.html"
    assert "secret_fn" in tacho("changes", day, "--since", "start+700min").stdout
    tacho("export", day, "--since", "start+700min", "-o", page)
    assert b"secret_fn" not in unpack(page) and b"from time outside this page" in unpack(page)


def test_a_host_that_was_not_recording_is_not_idle(tab, tmp_path):
    files = [
        known.write(
            tmp_path / host,
            [f"meta\thost\t{host}", f"host\t{host}"]
            + known.samples(start, known.SERVER, ("main",), 2000 - start),
        )
        for host, start in [("a", 0), ("b", 1000)]
    ]
    tacho("export", *files, "-o", tmp_path / "page.html")
    tab.open(tmp_path / "page.html", "by=host&only=b&range=0.1-0.9")
    assert "not recorded" in tab.text("#selection")
    tab.open(tmp_path / "page.html", "by=host&only=b&baseline=0.5-1.5&range=1.5-1.99")
    rates = re.findall(r"([\d.]+) CPUs", tab.text("#selection"))
    assert [float(rate) for rate in rates] == pytest.approx([1, 1], abs=0.01)
    tab.open(tmp_path / "page.html", "range=0.5-1.5")
    assert "The host b was not recorded" in tab.text("#cautions")


def test_several_runs_have_the_verdicts_of_diff(tab, tmp_path):
    """`steady` grows in each run. `jumpy` grows in the sum, but differs more between runs."""
    runs = []
    for i, counts in enumerate([(100, 100), (100, 900), (300, 200), (300, 1400)]):
        lines = known.samples(10_000 * i, known.SERVER, ("main", "steady"), counts[0])
        lines += known.samples(10_000 * i + 300, known.SERVER, ("main", "jumpy"), counts[1])
        runs.append(known.write(tmp_path / f"{i}.tacho", lines))
    sides = [*runs[:2], "--after", *runs[2:], "--absolute"]
    tacho("diff", *sides, "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    rows = table(tab)
    for function in read_json("diff", *sides)["functions"]:
        text = rows[function["name"]][3]
        assert_shown(text, function["total"]["change"], function["name"])
        assert text.startswith("~") != function["total"]["significant"]
    assert (rows["steady"][0], rows["jumpy"][0]) == ("+200 ms", "~ +300 ms")
    assert labels(tab, "flame")[-3:] == ["jumpy", "▲", "steady"]
    tab.press("i")
    assert "not how the runs differ" in tab.text("#cautions")
