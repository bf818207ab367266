"""The text of `perf script` as input, against the perf.data that it was printed from."""

import gzip
import json
import re
from collections import Counter

import pytest
from harness import build, events, info, need, need_sampler, run, stacks, tacho, warnings_of

NAME = "my 2 x: y 10"
RECORDINGS = {
    "fp": ["-g", "-e", "cpu-clock:u"],
    "dwarf": ["--call-graph", "dwarf,4096", "-e", "cpu-clock:u"],
    "flat": ["--sample-cpu", "-k", "mono", "-e", "cpu-clock:u,page-faults:u"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need("perf")
    need_sampler("perf")
    folder = tmp_path_factory.mktemp("script")
    program = build(folder / NAME, "numeric.c", "-g", "-fno-omit-frame-pointer")
    for name, flags in RECORDINGS.items():
        quiet = ["-q", "-N", "--no-bpf-event", "-F", 400]
        run("perf", "record", *quiet, *flags, "-o", folder / name, program, 100)
    return folder


def script(folder, name, *options):
    text = run("perf", "script", "-i", folder / name, *options).stdout
    (folder / "text").write_text(text)
    return folder / "text"


def own_frames(event):
    """Outside the program, perf and tacho may choose different names among a function's aliases."""
    frames = [f for f in event["stack"] if (f["file"] or "").endswith(NAME)]
    return [(f["function"], f["inlined"], f["line"]) for f in frames if f["unknown"] is None]


def samples(path, *options):
    return [event for event in events(path, *options) if event["type"] == "sample"]


def own_stacks(path, *options):
    return Counter(tuple(f[:2] for f in own_frames(event)) for event in samples(path, *options))


@pytest.mark.parametrize("name", RECORDINGS)
@pytest.mark.parametrize(
    "options",
    [(), ("--header", "--ns"), ("-F", "+pid,+misc"), ("--show-task-events", "--show-mmap-events")],
    ids=" ".join,
)
def test_the_stacks_of_its_perf_data(folder, name, options):
    text = script(folder, name, "--no-inline", *options)
    ours, theirs = samples(text), samples(folder / name, "--no-inline")
    assert len(ours) == len(theirs) > 5 and "bad-lines" not in warnings_of(text)
    for key in ("comm", "tid", "event", "weight", "cpu"):
        assert [event[key] for event in ours] == [event[key] for event in theirs]
    assert ours[-1]["comm"] == NAME
    assert own_stacks(text) == own_stacks(folder / name, "--no-inline")


def test_inlined_frames_and_lines(folder):
    assert own_stacks(script(folder, "dwarf")) == own_stacks(folder / "dwarf")
    assert any(("refine", True) in stack for stack in own_stacks(folder / "text"))
    assert "+srcline" in tacho("annotate", "roots", folder / "text").stdout
    text = script(folder, "dwarf", "-F", "+srcline")
    ours, theirs = ([own_frames(e)[:1] for e in samples(path)] for path in (text, folder / "dwarf"))
    assert ours == theirs and "bad-lines" not in warnings_of(text)


@pytest.mark.parametrize("name", ["dwarf", "flat"])
@pytest.mark.parametrize(
    "fields",
    [
        "comm,pid,tid,time,event,ip,sym,dso",
        "comm,tid,period,event,ip,sym,symoff,dso,srcline",
        "comm,tid,ip,sym",
        "comm,period,ip,sym",
        "comm,ip,sym,dso",
        "ip,sym",
    ],
)
def test_a_choice_of_fields(folder, name, fields):
    def leaves(path):
        return [event["stack"][0]["function"] for event in samples(path) if event["stack"]]

    expected = leaves(script(folder, name))
    has_all = len(expected) == info(folder / name)["samples"]
    text = script(folder, name, "-F", fields)
    assert leaves(text) == expected and not (has_all and "bad-lines" in warnings_of(text))
    assert samples(text)[-1]["comm"] == (NAME if "comm" in fields else "")


def test_as_people_save_it(folder, tmp_path):
    text = script(folder, "dwarf", "--header").read_text()
    bare = script(folder, "dwarf").read_text()
    variants = [
        ("\ufeff" + bare.replace("\n", "\r\n")).encode(),
        bare.encode("utf-16"),
        text.rstrip().encode(),
        bare.expandtabs().encode(),
        re.sub(" +\n", "\n", bare).encode(),
        gzip.compress(text.encode()),
    ]
    for data in variants:
        (tmp_path / "saved").write_bytes(data)
        assert stacks(tmp_path / "saved") == stacks(folder / "text")
    piped = tacho("report", "--json", "-", input=text).stdout
    assert json.loads(piped)["samples"] == info(folder / "dwarf")["samples"]


def frame(address, rest):
    return f"\t{address:16x} {rest}\n"


def test_names_that_resemble_fields(tmp_path):
    (tmp_path / "text").write_text(
        "Warning:\nProcessed 9 events and lost 1 chunks!\n\n"
        "tmux: server   812/813   [003] 12.000001:        250 cycles:u: \n"
        + frame(0xFFFFFFFF81000010, "clear_page.isra.0+0x10 ([kernel.kallsyms])")
        + frame(0x10, "f<void (int)>::g(int (*)())+0x1 (/tmp/a (b) (deleted))")
        + frame(0x20, "memcpy@@GLIBC_2.14+0x1 (/lib/libc.so.6)")
        + frame(0x30, "LOrder;::total+0x1 (/tmp/perf-812.map)")
        + frame(0x40, "[unknown] (/usr/bin/tmux)")
        + frame(2**64 - 1, "[unknown] ([unknown])")
        + "\n             cc1   900 [000] 12.000002: PERF_RECORD_LOST lost 7\n"
        "dd   901 [000] 12.000003: sched:sched_switch: prev=dd  ffffffffffffffff next\n"
        + frame(0x50, "main+0x1 (/bin/dd)")
    )
    first, second = samples(tmp_path / "text")
    assert [first[key] for key in ("comm", "pid", "tid", "cpu", "event", "weight")] == [
        *("tmux: server", 812, 813, 3, "cycles:u", 250)
    ]
    assert [(f["function"], f["file"], f["kernel"], f["jit"]) for f in first["stack"]] == [
        ("clear_page", "[kernel]", True, False),
        ("f<void (int)>::g(int (*)())", "/tmp/a (b) (deleted)", False, False),
        ("memcpy", "/lib/libc.so.6", False, False),
        ("LOrder;::total", "[jit]", False, True),
        ("[unknown]", "/usr/bin/tmux", False, False),
        ("[unknown]", None, False, False),
    ]
    assert (second["event"], len(second["stack"])) == ("sched:sched_switch", 1)
    assert info(tmp_path / "text")["lost"] == 7
    assert re.search(r"line 1 \(.*\), line 2;", warnings_of(tmp_path / "text")["bad-lines"])


def test_folded_stacks_stay_folded(tmp_path):
    (tmp_path / "text").write_text("idle                    7\nsh 1 1.000001: a:;main 3\n")
    assert sum(stacks(tmp_path / "text").values()) == 10


def test_refusals(folder, tmp_path):
    (tmp_path / "deep").write_text("a 1 1.000001: cycles:\n" + frame(1, "f (/a)") * 70000)
    assert "65536 frames" in tacho("report", tmp_path / "deep", status=1).stderr
    (tmp_path / "table").write_text(run("perf", "report", "--stdio", "-i", folder / "fp").stdout)
    assert "the output of 'perf report'" in tacho("report", tmp_path / "table", status=1).stderr
