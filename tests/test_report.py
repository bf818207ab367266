"""`tacho report`, `info`, `dump` and folded stacks, on captures whose figures are known."""

import json
import os
import pty
import re
import subprocess

import known
import pytest
from harness import TACHO, events, info, stacks, tacho, warnings_of
from known import BACKUP, SERVER, samples

LONG = "ns::table<" + ", ".join(["std::pair<std::basic_string<char>, long>"] * 40) + ">::insert"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    return known.service(tmp_path_factory.mktemp("report"))


def report(*arguments):
    return json.loads(tacho("report", "--json", *arguments).stdout)


def costs(rows):
    return {row["name"]: (row["self"]["samples"], row["total"]["samples"]) for row in rows}


def test_self_and_total(service):
    result = report(service)
    functions = costs(result["functions"])
    assert (result["samples"], result["lost"], result["truncated"]) == (3000, known.LOST, 100)
    assert list(functions)[:3] == ["compress", "script", "next_token"]
    mains = {row["library"]: row["total"] for row in result["functions"] if row["name"] == "main"}
    assert (mains["server"]["samples"], mains["backup"]["share"]) == (1000, 0.3)
    assert functions["malloc"] == (400, 700)
    assert functions["walk"] == (0, 400), "a recursion counts once"
    path = report(service, "--tid", "100")["hot_path"]
    assert [node["name"] for node in path] == ["main", "parse", "next_token"]


def test_screen(service):
    text = tacho("report", service).stdout
    assert re.search(r"30\.0% +30\.0% +compress +backup\n", text)
    assert re.search(r"20\.0% +20\.0% +next_token \[i\] +server\n", text)
    assert re.search(r"Hot path\n +33\.3%  start_thread\n +23\.3%  script \[j\]\n", text)
    assert "25 lost, 100 truncated" in text


def test_the_screen_leaves_out_start_up_code(tmp_path):
    start = ("_start", "__libc_start_main", "Py_BytesMain")
    script = samples(0, SERVER, (*start, "run", "spin"), 199)
    capture = known.write(
        tmp_path / "c", script + samples(199, SERVER, (*start, "rare", "spin"), 1)
    )
    text = tacho("report", capture).stdout
    assert re.findall(r"% +[\d.]+%  (\w+)", text) == ["spin", "Py_BytesMain", "run"]
    assert "and 3 more" in text and "%  Py_BytesMain > run > spin\n" in text
    assert "%  _start " in tacho("report", capture, "--limit", 0).stdout


def test_default_capture(service, tmp_path):
    assert "tacho record" in tacho("report", cwd=tmp_path, status=1).stderr
    (tmp_path / "capture.tacho").symlink_to(service)
    assert "3000 samples" in tacho("report", cwd=tmp_path).stdout


@pytest.mark.parametrize("columns, lines", [(80, 24), (60, 20), (200, 50)])
def test_long_names_and_deep_stacks_fit_the_screen(tmp_path, columns, lines):
    script = ["lost\t0\t5"]
    for depth in range(1, 60):
        frames = ("[truncated]", *(f"{LONG}{i}(漢字 const&)" for i in range(depth)))
        script += samples(len(script), SERVER, frames, 1)
    capture = known.write(tmp_path / "long.tacho", script)
    size = {**os.environ, "COLUMNS": str(columns), "LINES": str(lines)}
    screen = tacho("report", capture, env=size).stdout.splitlines()
    assert len(screen) < lines
    assert max(len(line) + line.count("漢") + line.count("字") for line in screen) <= columns
    assert any("::insert" in line for line in screen)
    assert LONG in tacho("report", capture, "--wide").stdout


@pytest.mark.parametrize(
    "words", ["report -n 4", "report --tree", "info", "history", "diff -n 4 {}", "annotate insert"]
)
def test_a_pipe_keeps_to_the_width_that_was_asked_for(tmp_path, words):
    script = ["lost\t0\t5", *samples(1, SERVER, ("[truncated]", LONG), 50)]
    capture = known.write(tmp_path / "long.tacho", script)
    verb, *rest = words.format(capture).split()
    text = tacho(verb, *rest, capture, env={**os.environ, "COLUMNS": "100"}).stdout
    assert 40 < max(map(len, text.splitlines())) <= 100


def test_a_listing_in_a_pipe_has_whole_names_by_default(tmp_path):
    capture = known.write(tmp_path / "long.tacho", samples(0, SERVER, (LONG,), 50))
    unsized = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    assert LONG in tacho("report", capture, "-n", 4, env=unsized).stdout


def test_tree(service):
    nodes = report(service, "--tree", "--comm", "backup")["tree"]
    assert [(n["depth"], n["name"], n["total"]["samples"]) for n in nodes] == [
        (0, "main", 900),
        (1, "compress", 900),
        (0, "[truncated]", 100),
        (1, "deep", 100),
    ]
    text = tacho("report", service, "--tree", "--min-percent", "15").stdout
    assert "|- main\n" in text and "|  next_token [i]\n" in text and "walk" not in text


def test_callers(service):
    nodes = report(service, "--callers", "malloc")["callers"]
    direct = {node["name"]: node["total"]["samples"] for node in nodes if node["depth"] == 1}
    assert direct == {"walk": 400, "start_thread": 300}
    assert report(service, "--callers", "walk")["callers"][0]["total"]["samples"] == 400
    assert "did you mean" in tacho("report", service, "--callers", "a", status=1).stderr


@pytest.mark.parametrize("name", ["insert", "table::insert", "ns::table::insert", "nser"])
def test_a_function_is_found_by_its_short_name(tmp_path, name):
    capture = known.write(tmp_path / "c", samples(0, SERVER, ("main", LONG + "(int) const"), 5))
    assert report(capture, "--callers", name)["callers"][1]["name"] == "main"


@pytest.mark.parametrize(
    "by, expected",
    [
        ("process", {"server": (2000, 2000), "backup": (1000, 1000)}),
        ("thread", {"server": (1000, 1000), "worker": (1000, 1000), "backup": (1000, 1000)}),
        ("unit", {"web.service": (2000, 2000), "backup.service": (1000, 1000)}),
        ("comm", {"server": (2000, 2000), "backup": (1000, 1000)}),
        ("container", {"[no container]": (3000, 3000)}),
        (
            "library",
            {
                "server": (1000, 2000),
                "backup": (1000, 1000),
                "[jit]": (700, 700),
                "[kernel]": (300, 300),
                "[truncated]": (0, 100),
            },
        ),
    ],
)
def test_groups(service, by, expected):
    assert costs(report(service, "--by", by)["groups"]) == expected
    text = tacho("report", service, "--by", by).stdout
    assert all(name in text for name in expected)


@pytest.mark.parametrize(
    "options, count",
    [
        ("--pid 100", 2000),
        ("--pid 200,100", 3000),
        ("--tid 101 --tid 200", 2000),
        ("--comm worker", 1000),
        ("--comm serv*", 2000),
        ("--unit web", 2000),
        ("--unit web --pid 200", 0),
        ("--cpu 0-3", 3000),
        ("--cpu 1", 0),
        ("--focus ^malloc$", 700),
        ("--focus malloc --ignore walk|nothing", 300),
        ("--ignore truncated", 2900),
        ("--focus next_token", 600),
        ("--focus next_token --no-inline", 0),
        ("--since @1700000001 --until @1700000003.5", 1500),
        ("--since 2023-11-14T22:13:23Z", 1000),
        ("--since start+500ms --until start+1.5", 1000),
        ("--since end-250ms", 250),
        ("--since start --until end", 3000),
        ("--until yesterday", 3000),
        ("--since -5min", 0),
    ],
)
def test_every_verb_filters_alike(service, options, count):
    options = options.split()
    assert report(service, *options)["samples"] == count
    assert sum(stacks(service, *options).values()) == count
    assert tacho("dump", service, "--json", *options).stdout.count('"type":"sample"') == count


def test_the_hottest_function_of_a_group_adds_up_over_its_callers(tmp_path):
    script = samples(0, SERVER, ("main", "once"), 5) + samples(5, BACKUP, ("other", "once"), 2)
    for i, caller in enumerate("abc"):
        script += samples(10 + 2 * i, SERVER, (caller, "spread"), 2)
    groups = report(known.write(tmp_path / "c", script), "--by", "process")["groups"]
    assert [(row["hottest"], row["self"]["samples"]) for row in groups] == [
        ("spread", 11),
        ("once", 2),
    ]


def test_containers(tmp_path):
    name = "0123456789abcdef" * 4
    task = (7, 7, "app", "app", f"/system.slice/docker-{name}.scope")
    capture = known.write(tmp_path / "c", samples(0, task, ("f",), 3) + samples(3, SERVER, (), 2))
    for spelling in (name, name[:12], name[:4]):
        assert report(capture, "--container", spelling)["samples"] == 3
    assert report(capture, "--by", "container")["groups"][0]["name"] == name[:12]


def test_several_hosts_merge(tmp_path):
    paths = [
        known.write(tmp_path / host, [f"host\t{host}", *samples(start, SERVER, ("main",), count)])
        for host, start, count in [("north", 10, 30), ("south", 0, 70)]
    ]
    assert costs(report(*paths, "--by", "host")["groups"]) == {"south": (70, 70), "north": (30, 30)}
    assert len(report(*paths, "--by", "process")["groups"]) == 2, "a pid belongs to its host"
    assert report(*paths, "--host", "n*")["samples"] == 30
    times = [event["time_ns"] for event in events(*paths)]
    assert len(times) == 100 and times == sorted(times)


def test_kinds_are_not_added_up(tmp_path):
    script = ["event\tpage-faults:u", *samples(0, BACKUP, ("touch",), 10)]
    script += ["event\tcycles", *samples(10, SERVER, ("spin",), 30)]
    capture = known.write(tmp_path / "c", script)
    assert costs(report(capture)["functions"]) == {"spin": (30, 30)}
    assert "page-faults:u" in warnings_of(capture)["other-events"]
    assert stacks(capture, "--event", "page-faults") == {("backup", "touch"): 10}
    assert "cycles, page-faults:u" in tacho("report", capture, "--event", "x", status=1).stderr
    listed = {kind["name"]: kind["samples"] for kind in info(capture)["events"]}
    assert listed == {"cycles": 30, "page-faults:u": 10} and info(capture)["samples"] == 40


@pytest.mark.parametrize("kind", ["cpu_core/cycles/", "cpu_core/cycles:ppp/", "cycles/period=9/"])
def test_an_event_is_found_by_its_plain_name(tmp_path, kind):
    capture = known.write(tmp_path / "c", [f"event\t{kind}", *samples(0, SERVER, ("spin",), 3)])
    assert report(capture, "--event", "cycles")["samples"] == 3


def test_the_first_field_of_folded_text_is_not_lost(tmp_path):
    (tmp_path / "f").write_text("main 10\nmain;work 30\nidle 60\n")
    expected = {"idle": (60, 60), "work": (30, 30), "main": (10, 40)}
    assert costs(report(tmp_path / "f")["functions"]) == expected
    assert report(tmp_path / "f", "--focus", "main")["samples"] == 40


def test_warnings_say_what_to_do(service):
    found = warnings_of(service)
    assert list(found) == ["lost", "truncated", "gaps"]
    assert "-F" in found["lost"] and "BPF sampler" in found["truncated"]
    assert warnings_of(service, "--until", "start+1s") == {}
    assert "few-samples" in warnings_of(service, "--until", "start+20ms")
    assert "partial-range" in warnings_of(service, "--since", "2023-01-01")
    assert "covers 2023-11-1" in warnings_of(service, "--since", "today")["no-samples"]
    assert "filters" in warnings_of(service, "--pid", "1")["no-samples"]
    assert "lost" in tacho("export", service, "--format", "folded").stderr


def test_info(service, tmp_path):
    result = info(service)
    assert result["complete"] and result["losses"] == {"ring-full": known.LOST}
    assert [gap["end_ns"] - gap["start_ns"] for gap in result["gaps"]] == [1_001_000_000]
    cut = {"reason": "copy-limit", "file": "/usr/bin/backup", "samples": 100, "truncated": True}
    assert [end for end in result["ends"] if end["truncated"]] == [cut]
    assert re.search(r"copy-limit .*\n +100  /usr/bin/backup", tacho("info", service).stdout)
    assert re.match(r".*\ntime .*\ngap .*\nsamples +3000\n", tacho("info", service).stdout)

    (tmp_path / "cut").write_bytes(service.read_bytes()[:-3])
    assert not info(tmp_path / "cut")["complete"]
    assert "cut" in warnings_of(tmp_path / "cut")
    assert "cut short" in tacho("dump", tmp_path / "cut").stderr


def test_dump(service):
    first = events(service, "--until", "start+1ms")[0]
    assert (first["pid"], first["unit"], first["end"]) == (100, "web.service", "entry")
    frames = [(frame["function"], frame["inlined"], frame["line"]) for frame in first["stack"]]
    assert frames == [("next_token", True, 10), ("parse", False, 5), ("main", False, 4)]
    text = tacho("dump", service, env={**os.environ, "TZ": "UTC"}).stdout
    assert text.startswith("2023-11-14 22:13:20.000000 [000] sample server 100/100")
    assert "lost   25 ring-full" in text and "[truncated] copy-limit" in text


def test_folded_stacks(service):
    assert stacks(service) == {(task[3], *frames): n for _, task, frames, n in known.PHASES}
    assert stacks(service, "--no-inline")[("server", "main", "parse")] == 600


def test_a_filtered_capture_reads_the_same(service, tmp_path):
    tacho("export", service, "--unit", "backup", "-o", tmp_path / "part.tacho")
    assert stacks(tmp_path / "part.tacho") == stacks(service, "--unit", "backup")


def test_an_export_never_replaces_its_input(tmp_path):
    capture = known.service(tmp_path)
    tacho("export", capture, "--format", "folded", "-o", capture, status=2)
    assert info(capture)["samples"] == known.TOTAL


VIEWS = ["report", "report --tree", "report --by thread", "report --by library", "info", "dump"]


@pytest.mark.parametrize("view", [*VIEWS, "report --callers main", "annotate lines"])
def test_hostile_names_stay_text(tmp_path, view):
    command = [*view.split(), known.hostile(tmp_path)]
    text = tacho(*command, env={**os.environ, "COLUMNS": "200"}, text=False).stdout.decode()
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)
    assert view.endswith("main") or r"two\x0alines\x1b[2J" in text
    for line in tacho(*command, "--json", text=False).stdout.splitlines():
        assert json.loads(line.decode())


def test_hostile_names_keep_folded_lines_whole(tmp_path):
    shown = [name.replace(";", r"\x3b") for name in known.HOSTILE.values()]
    assert stacks(known.hostile(tmp_path)) == {(name, "main", name): 100 for name in shown}


@pytest.mark.parametrize("view", [*VIEWS, "export --format folded", "annotate main"])
def test_a_closed_pipe_is_no_error_but_a_full_disk_is(service, view):
    reading, writing = os.pipe()
    os.close(reading)
    options = {"capture_output": False, "stderr": subprocess.PIPE}
    with open(writing, "wb") as closed, open("/dev/full", "wb") as full:
        assert tacho(*view.split(), service, stdout=closed, **options).stderr == ""
        assert "No space" in tacho(*view.split(), service, stdout=full, status=1, **options).stderr


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_only_on_a_terminal(service, no_color):
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    master, terminal = pty.openpty()
    subprocess.run([TACHO, "report", service], stdout=terminal, env=environment, check=True)
    assert (b"\x1b[" in os.read(master, 4096)) == (no_color == "")
    os.close(master)
    os.close(terminal)
    assert "\x1b" not in tacho("report", service, env=environment).stdout


@pytest.mark.parametrize(
    "options, message",
    [
        ("report --pid 12x", "--pid takes numbers"),
        ("report --cpu 3-1", "--cpu takes numbers"),
        ("report --focus (", "regular expression"),
        ("report --since soon", "'soon' is not a time"),
        ("report --since start-1s", "start+1.5s"),
        ("report --since now --until -1h", "after it ends"),
        ("report --by colour", "process, thread"),
        ("report --tree --by unit", "only one of"),
        ("report --limit -1", "--limit"),
        ("report --history", "not both"),
        ("report --frobnicate", "--help"),
        ("export", "--format"),
        ("export --format doc", "folded"),
    ],
)
def test_wrong_usage(service, options, message):
    result = tacho(*options.split(), service, status=2)
    assert message in result.stderr and result.stdout == ""
