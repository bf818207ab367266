# SPDX-License-Identifier: GPL-2.0-or-later
"""Stacks on arm64: the hard frames of the suite, real programs, and each language's known split.

tests/emulated/ checks prologues and epilogues, one instruction at a time.
"""

import base64
import os
import shlex
from collections import Counter

import machine
import processors
import pytest
from chains import (
    ANY,
    CHAINS,
    assert_callbacks,
    assert_chain,
    assert_generated,
    assert_switches,
    ends_with,
    under,
)
from harness import PROGRAMS, ROOT, build, is_whole, need, real_frames, run, share
from steps import sampled

pytestmark = pytest.mark.arch("arm64")

SIGNED = "-mbranch-protection=standard"
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
BUILDS = {
    "plain": (),
    "signed": (SIGNED,),
    "static": ("-static", SIGNED),
    "only-fp": ("-fno-omit-frame-pointer", SIGNED, *NO_TABLES),
}
SPLIT = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}
SPLIT_SECONDS = 6

each_sampler = pytest.mark.parametrize("sampler", ["bpf", "perf"])


def record(guest, sampler, command, options="", export=""):
    script = f"""tacho record -F 299 --no-inline --sampler {sampler} {options} -o arm64.tacho \
        -- {command} >/dev/null
        tacho export --format folded {export} arm64.tacho"""
    return sampled(guest.run(script, seconds=600).stdout)


def on_host(*arguments):
    """Runs this machine's own tacho, which it builds if need be."""
    environment = {name: value for name, value in os.environ.items() if name != "TACHO_BUILD"}
    return run(ROOT / "tools" / "run", *arguments, env=environment)


def with_user_stack(counts):
    """Inside exec and exit there is none."""
    return Counter({stack: n for stack, n in counts.items() if real_frames(stack)})


def assert_split(counts, prefix=""):
    """With 1,000 samples, 7 points are over four standard deviations."""
    counts = with_user_stack(counts)
    found = {name: sum(n for s, n in counts.items() if prefix + name in s) for name in SPLIT}
    total = sum(found.values())
    print(f"{found} of {total}; {share(counts, is_whole):.2%} of {counts.total()} are whole")
    assert total >= 300, found
    assert {name: n / total for name, n in found.items()} == pytest.approx(
        SPLIT, abs=0.07 * (1000 / total) ** 0.5
    )
    in_split = Counter({s: n for s, n in counts.items() if prefix + "sixty" in s})
    assert share(in_split, is_whole) >= 0.99, in_split


@pytest.fixture
def go_program(guest, tmp_path):
    def build_go(source, *c_flags):
        output = tmp_path / source.stem
        compiler = processors.compiler(machine.ARCH, is_cxx=False)[0]
        settings = {"GOARCH": "arm64", "CGO_ENABLED": "1", "CC": compiler}
        settings["CGO_CFLAGS"] = " ".join(["-O2", *c_flags])
        folder, name = (source, ".") if source.is_dir() else (source.parent, source.name)
        flags = ["-buildvcs=false", "-ldflags=-w", "-o", output]
        run("go", "build", *flags, name, cwd=folder, env={**os.environ, **settings})
        return guest.put(output)

    return build_go


@each_sampler
@pytest.mark.parametrize("name", BUILDS)
def test_every_kind_of_frame(guest, program, sampler, name):
    path = program("frames.c", "-DPATIENCE=40", *BUILDS[name], name=name)
    counts = record(guest, sampler, path)
    for chain in CHAINS:
        assert_chain(counts, chain)
    assert_chain(counts, ("in_thread",), start=(ANY, ANY))
    assert_chain(counts, ("in_fibre",), start=(ANY,))
    frames = {real_frames(stack)[-3:] for stack in counts}
    assert any(ends_with(last, ("read_clock", ANY, ANY)) for last in frames)
    assert share(with_user_stack(counts), is_whole) >= 0.98, counts


@each_sampler
def test_on_the_way_out_of_a_handler(guest, program, sampler):
    counts = record(guest, sampler, program("signals.c", SIGNED))
    leaving = {
        real_frames(stack)[-2:] for stack in counts if "__arm64_sys_rt_sigreturn_[k]" in stack
    }
    assert ("interrupted", "__kernel_rt_sigreturn") in leaving
    assert not any("getrandom" in frame for frames in leaving for frame in frames), leaving


@pytest.mark.parametrize("mode", ["fp", "libunwind"])
def test_other_modes_of_unwinding(guest, program, mode):
    path = program("frames.c", "-DPATIENCE=40", "-fno-omit-frame-pointer", name="with-fp")
    counts = record(guest, "perf", path, f"--unwind {mode}")
    assert_chain(counts, ("main", "outer", "inner"))
    assert_chain(counts, ("main", "realigned", "under_realigned"))
    assert_chain(counts, ("main", "interrupted", ANY, "plain_handler"))


@each_sampler
def test_stacks_beyond_the_perf_copy(guest, program, sampler):
    counts = record(guest, sampler, program("deep-stacks.c", "-DPATIENCE=20", SIGNED))
    for chain in [
        ("main", *["recurse"] * 2000, "under_many_frames"),
        ("main", "large_frame", "under_large_frame"),
        ("main", "untouched_pages", "under_untouched_pages"),
        ("main", "interrupted", ANY, "on_other_stack"),
    ]:
        if sampler == "bpf":
            assert_chain(counts, chain)
        for frames in under(counts, chain[-1]):
            assert ends_with(frames, chain if is_whole(frames) else chain[1 - len(frames) :])


def test_frame_records_lead_on_past_the_perf_copy(guest, program):
    flags = ("-DPATIENCE=20", SIGNED, "-fno-omit-frame-pointer")
    counts = record(guest, "perf", program("deep-stacks.c", *flags, name="deep-with-fp"))
    assert_chain(counts, ("main", "large_frame", "under_large_frame"))
    assert_chain(counts, ("main", "untouched_pages", "under_untouched_pages"))


@each_sampler
def test_switches_of_stack(guest, program, sampler):
    path = program("switches.c", "-DPATIENCE=15", SIGNED)
    assert_switches(record(guest, sampler, path), sampler, copies_to_top=sampler == "bpf")


@each_sampler
def test_in_swapcontext(guest, program, sampler):
    counts = record(guest, sampler, program("fibres.c", "-DPATIENCE=20"))
    assert_chain(counts, ("main", "resume"))
    assert_chain(counts, ("in_fibre",), start=(ANY,))


@each_sampler
@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_generated_code(guest, program, sampler, flag):
    path = program("generated-frames.c", "-DPATIENCE=40", flag, SIGNED, name="generated")
    assert_generated(record(guest, sampler, path))


@each_sampler
@pytest.mark.parametrize(
    "command",
    [
        "sqlite3 :memory: 'create table t as with recursive c(x) as (select 1 union all select "
        "x + 1 from c where x < 30000) select hex(randomblob(20)) b from c; create index i on t(b);"
        "select count(*) from t x join t y on x.b = y.b'",
        "xz -2 -T2 --block-size=300000 -c /usr/bin/bash",
        f"python3 /job/bin/split.py {SPLIT_SECONDS}",
    ],
    ids=lambda command: command.split()[0],
)
def test_debians_programs_are_whole(guest, sampler, command):
    """An emulated worker is slow to recognise Python, so that runs before, by another name."""
    name, first = command.split()[0], ""
    if name == "python3":
        guest.put(machine.find_source("split.py"))
        first = "ln -sf /usr/bin/python3 first; ./first /job/bin/split.py 3; "
    script = shlex.quote(f"{first}exec {command}")
    counts = with_user_stack(record(guest, sampler, f"sh -c {script}", export=f"--comm {name}"))
    print(f"{share(counts, is_whole):.2%} of {counts.total()} are whole")
    assert counts.total() >= 100
    assert share(counts, is_whole) >= 0.99, [stack for stack in counts if not is_whole(stack)]


@each_sampler
def test_split_in_c(guest, program, sampler, protection):
    path = program("split.c", *protection)
    assert_split(record(guest, sampler, f"{path} {SPLIT_SECONDS}"))


@pytest.mark.parametrize(
    "script",
    [
        "python3 -S /job/bin/split.py",
        pytest.param("php -n /job/bin/scenes.php split", marks=pytest.mark.runtimes),
        pytest.param(
            "php -n -dzend_extension=opcache -dopcache.enable_cli=1 -dopcache.jit=function "
            "-dopcache.file_update_protection=0 -dopcache.jit_buffer_size=8M "
            "/job/bin/scenes.php split",
            marks=pytest.mark.runtimes,
        ),
    ],
    ids=["python", "php", "php-jit"],
)
def test_split_in_an_interpreter(guest, preload, script):
    guest.put(machine.find_source("split.py"))
    guest.put(machine.find_source("scenes.php"))
    counts = record(guest, "bpf", f"{preload} {script} {SPLIT_SECONDS}")
    assert_split(counts)
    assert all("signed_main" in stack for stack in counts if "spin" in stack and is_whole(stack))


@each_sampler
def test_split_in_go(guest, go_program, sampler):
    path = go_program(machine.find_source("split.go"))
    counts = record(guest, sampler, f"{path} {SPLIT_SECONDS}")
    if sampler == "perf":  # Go's signal handlers run on a stack of their own.
        counts = Counter({s: n for s, n in counts.items() if "runtime.sigtramp" not in s})
    assert_split(counts, "main.")


def test_go_switches_of_stack(guest, go_program):
    counts = record(guest, "bpf", f"{go_program(PROGRAMS / 'trees.go')} 8000")
    start = ("runtime.goexit", ANY)
    assert_chain(counts, ("main.work", "main.frameless"), start)
    own = Counter({s: n for s, n in counts.items() if not any(".gc" in frame for frame in s)})
    assert_chain(own, ("main.work", "main.readClock", "time.Now", "time.now"), start)
    marking = under(counts, "runtime.gcBgMarkWorker.func2")
    chain = ("runtime.gcBgMarkWorker", "runtime.systemstack", ANY)
    assert share(marking, lambda frames: frames[0] == start[0] and ends_with(frames, chain)) > 0.95
    counts = with_user_stack(counts)
    print(f"{share(counts, is_whole):.2%} of {counts.total()} are whole")
    assert share(counts, is_whole) >= 0.98, [stack for stack in counts if not is_whole(stack)]


@each_sampler
def test_callbacks_from_c_into_go(guest, go_program, sampler, protection):
    path = go_program(PROGRAMS / "go-callback", "-DPATIENCE=30", *protection)
    assert_callbacks(record(guest, sampler, path), sampler)


def test_waits_have_whole_stacks(guest, program):
    path = program("waits.c", SIGNED, name="signed-waits")
    counts = record(guest, "bpf", f"{path} mix 100000 3", "--wall", "--state sleep")
    assert counts.total() > 0 and share(counts, is_whole) == 1, counts
    assert all("main" in stack and stack[-1] == "[wait:sleep]" for stack in counts)


def test_a_capture_reads_the_same_on_the_host(guest, program, tmp_path):
    record(guest, "bpf", f"{program('split.c', SIGNED)} 1")
    capture = tmp_path / "arm64.tacho"
    capture.write_bytes(base64.b64decode(guest.run("base64 arm64.tacho").stdout))
    here = on_host("dump", "--json", capture).stdout
    assert '"sixty"' in here and here == guest.run("tacho dump --json arm64.tacho").stdout


def test_a_perf_data_of_the_host_unwinds_the_same(guest, tmp_path):
    need("perf")
    app = build(tmp_path / "of-the-host", "shares.c", "-static", "-Wl,--build-id")
    data = tmp_path / "host.data"
    run(
        "perf",
        "record",
        "-N",
        "-ecpu-clock:u",
        "--call-graph=dwarf,4096",
        "-F499",
        "-o",
        data,
        app,
        200,
    )
    export = ["export", "--format", "folded", "--focus", "^sixty$", "--ignore", "clock_gettime"]
    here = on_host(*export, data).stdout
    there = guest.run(
        f"tacho {shlex.join(export)} --symfs {os.path.dirname(guest.put(app))} {guest.put(data)}"
    ).stdout
    assert ";_start;" in here and here == there


def test_instructions(guest, program):
    record(guest, "bpf", f"{program('split.c', SIGNED, '-Wl,--build-id')} 1")
    text = guest.run("tacho annotate --asm sixty arm64.tacho").stdout
    assert "paciasp" in text and "<spin>" in text, text
