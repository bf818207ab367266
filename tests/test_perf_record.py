"""Files that this machine's perf records, read by tacho and by perf."""

import re
import shutil
import signal
import time
from collections import Counter

import pytest
from harness import assert_reached_by, build, events, info, need, need_sampler, run, stacks, tacho

DWARF = ["--call-graph", "dwarf"]
MODES = {
    "frame-pointers": ["-g"],
    "dwarf": DWARF,
    "dwarf-64k": ["--call-graph", "dwarf,65528", "-m", "8M", "--buildid-mmap"],
    "zstd": [*DWARF, "-z"],
    "threads": [*DWARF, "--threads"],
    "threads-zstd": ["-g", "--threads", "-z"],
    "pipe": DWARF,
}


@pytest.fixture(autouse=True)
def perf_works(tmp_path, monkeypatch):
    need("perf")
    need_sampler("perf")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PERF_BUILDID_DIR", raising=False)


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    path = tmp_path_factory.mktemp("program") / "shares"
    return build(path, "shares.c", "-g", "-fno-omit-frame-pointer")


def perf_command(*flags):
    return ["perf", "record", "-q", "-F", "999", "--no-bpf-event", *flags]


def perf_record(path, flags, *command, pipe=False):
    result = run(*perf_command(*flags), "-o", "-" if pipe else path, *command, text=False)
    if pipe:
        path.write_bytes(result.stdout)
    return path


def perf_count(path):
    return int(
        re.search(r"SAMPLE events: +(\d+)", run("perf", "report", "--stats", "-i", path).stdout)[1]
    )


def perf_stacks(path):
    """For each sample in time order, its frames from the leaf as (function, file)."""
    text = run("perf", "script", "-i", path, "--no-inline", "-F", "tid,ip,sym,dso").stdout
    return [
        re.findall(r"^\s+[0-9a-f]+ (.*) \((.*)\)$", sample, re.MULTILINE)
        for sample in text.strip("\n").split("\n\n")
    ]


def our_stacks(path):
    samples = [event for event in events(path, "--no-inline") if event["type"] == "sample"]
    return [[(frame["function"], frame["file"]) for frame in sample["stack"]] for sample in samples]


def comparable(frames, program):
    """Libraries have several names for one function, so only their frames are counted.

    perf can take a stub of the PLT for the end of `_init`, which has no size."""
    named = [("_init" if (name or "").endswith("@plt") else name, file) for name, file in frames]
    return tuple(
        function if file == str(program) else "kernel" if "kernel" in file else file.split("/")[-1]
        for function, file in named
    )


@pytest.mark.parametrize("mode", MODES)
def test_agrees_with_perf(mode, shares, tmp_path):
    path = perf_record(tmp_path / "data", MODES[mode], shares, 100, pipe=mode == "pipe")
    ours, theirs = our_stacks(path), perf_stacks(path)
    assert info(path)["samples"] == perf_count(path) == len(ours) == len(theirs)

    outermost = "main" if "-g" in MODES[mode] else "_start"
    pairs = [pair for pair in zip(ours, theirs) if (outermost, str(shares)) in pair[1]]
    if "-g" in MODES[mode]:
        pairs = [
            [stack[: other.index(("main", str(shares))) + 1] for stack in (one, other)]
            for one, other in pairs
        ]
    assert len(pairs) > 50
    for one, other in pairs:
        assert comparable(one, shares) == comparable(other, shares)


def test_samples_that_state_no_period_weigh_their_time(shares, tmp_path):
    result = info(perf_record(tmp_path / "data", ["-e", "cpu-clock", "--no-period"], shares, 30))
    assert result["weight"] == result["samples"] * (10**9 // 999) > 0


def test_advice_and_times_are_perfs(shares, tmp_path):
    path = perf_record(tmp_path / "data", ["--call-graph", "dwarf,8"], shares, 30)
    assert "'perf record --call-graph dwarf,65528'" in tacho("report", path, "-n", 1).stdout
    first = run("perf", "script", "-i", path, "-F", "time").stdout.split(":")[0].strip()
    assert re.search(rf"^{first} \[\d+\] sample", tacho("dump", path).stdout, re.MULTILINE)


def test_straight_from_perf_on_a_pipe(shares, spawn):
    perf = spawn(*perf_command(*DWARF), "-o", "-", shares, 100, stdout=-1)
    result = tacho("export", "-", "--format", "folded", stdin=perf.stdout, status=None)
    assert perf.wait() == 0
    assert "main;sixty" in result.stdout and "unverified" in result.stderr


def test_import_is_small_and_stands_alone(shares, tmp_path):
    program = shutil.copy(shares, tmp_path)
    started_ns = time.time_ns()
    path = perf_record(tmp_path / "data", [*DWARF, "-k", "mono"], program, 100)
    ended_ns = time.time_ns()

    # From here on only perf's cache has the program that ran, and then nothing has.
    build(program, "shares.c", "-O0")
    expected, capture = stacks(path), tmp_path / "saved.tacho"
    assert_reached_by(expected, "main", "sixty")
    tacho("import", path, "-o", capture)
    shutil.rmtree(tmp_path / ".debug")
    assert not [stack for stack in stacks(path) if "sixty" in stack]
    assert stacks(capture) == expected
    assert capture.stat().st_size < path.stat().st_size / 50
    assert all(started_ns < event["time_ns"] < ended_ns for event in events(capture))


def test_rebuilt_program_without_build_id_is_not_used(shares, tmp_path):
    program = shutil.copy(shares, tmp_path)
    path = perf_record(tmp_path / "data", ["-g", "-B"], program, 100)
    assert [stack for stack in stacks(path) if "sixty" in stack]
    build(program, "shares.c", "-O0")
    assert not [stack for stack in stacks(path) if {"sixty", "thirty", "ten", "main"} & set(stack)]


def test_kernel_names_agree(tmp_path):
    command = "dd if=/dev/zero of=/dev/null bs=1M count=2000 status=none".split()
    path = perf_record(tmp_path / "data", ["-g"], *command)
    theirs = Counter(stack[0][0] for stack in perf_stacks(path) if "kernel" in stack[0][1])
    if not theirs or "[unknown]" in theirs:
        pytest.skip("the kernel's samples or symbols are hidden from this user")
    hottest, count = theirs.most_common(1)[0]
    assert Counter(stack[0][0] for stack in our_stacks(path))[hottest] == count


def test_several_events(shares, tmp_path):
    path = perf_record(
        tmp_path / "data", ["-g", "-e", "cpu-clock,page-faults/period=1/"], shares, 100
    )
    text = run("perf", "report", "--stats", "-i", path).stdout
    counts = re.findall(r"^(\S+) stats:\n +SAMPLE events: +(\d+)", text, re.MULTILINE)
    assert len(counts) == 2 and info(path)["samples"] == perf_count(path)
    for name, count in counts:
        assert stacks(path, "--event", name).total() == int(count)
        assert name in tacho("info", path).stdout


@pytest.mark.parametrize("flags", [[], ["-z"]], ids=["plain", "zstd"])
def test_killed_recorder(flags, shares, spawn, tmp_path):
    path = tmp_path / "data"
    program = spawn(shares, 60000)
    perf = spawn(*perf_command(*DWARF, *flags), "-m", "64", "-o", path, "-p", program.pid)
    while not path.exists() or path.stat().st_size < (20_000 if flags else 1_500_000):
        assert perf.poll() is None
        time.sleep(0.01)
    perf.send_signal(signal.SIGKILL)
    perf.wait()
    assert_reached_by(stacks(path), "main", "sixty")
    assert "killed" in tacho("export", path, "--format", "folded").stderr
