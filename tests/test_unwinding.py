"""The true stack of each kind of frame, on both samplers.

Starting a recording costs more than these programs do, so each group of them is recorded once.
"""

import functools
import shlex
import tempfile
from collections import Counter

import pytest
from chains import ANY, CHAINS, assert_chain, assert_generated, ends_with, under
from harness import (
    MAX_CUT_BY_CHANCE,
    PROGRAMS,
    build,
    events,
    is_whole,
    need,
    real_frames,
    record,
    run,
    share,
    stacks,
)

FAST = ("-F", "4000", "--no-inline")
# On a busy virtual machine, 5 ms of CPU time can pass without a sample.
LONGER = "-DPATIENCE=4"
NO_EH_FRAME = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")

LINKS = {
    f"{linker}-{kind}": (f"-fuse-ld={linker}", f"-{kind}")
    for linker in ("bfd", "gold", "lld", "mold")
    for kind in ("pie", "no-pie", "static")
}
BUILDS = {
    "static-pie": ("-static-pie",),
    "32-bit": ("-m32",),
    "32-bit-static": ("-m32", "-static"),
    "debug-frame": ("-g", "-gz", *NO_EH_FRAME),
    "debug-file": ("-g", *NO_EH_FRAME),
    "no-tables": NO_EH_FRAME,
    "only-fp": ("-fno-omit-frame-pointer", *NO_EH_FRAME),
}
VARIANTS = {**LINKS, **BUILDS}
# Reading the code of these does not show the size of their frames.
NEED_TABLES_OR_FP = {"realigned", "never_returns"}


def assert_all_whole(samples, comm):
    """Start-up and exit code too. In the kernel, exec, exit or a stack fault may leave no stack."""
    own = [sample for sample in samples if sample["comm"] == comm]
    leaves = [(s["end"], s["stack"][0]) for s in own if s["truncated"] and s["stack"]]
    broken = [(end, leaf["function"] or "") for end, leaf in leaves if not leaf["kernel"]]
    broken = [(end, name) for end, name in broken if "context" not in name]  # between two stacks

    # Where a stack begins is random, so a new frame may reach into a page that is not there yet.
    assert {end for end, _ in broken} <= {"unreadable"} and len(broken) <= MAX_CUT_BY_CHANCE, broken
    assert sum(sample["truncated"] for sample in own) < 0.2 * len(own)


def samples_of(capture):
    return [event for event in events(capture) if event["type"] == "sample"]


def of(counts, comm):
    return Counter({stack: n for stack, n in counts.items() if stack[0] == comm})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("unwinding")


@functools.cache
def gcc_lacks(*flags):
    """Why gcc cannot build even an empty program with these flags, or None."""
    source = "#include <errno.h>\nint main (void) { return errno; }"
    with tempfile.TemporaryDirectory() as folder:
        result = run("gcc", "-xc", "-", *flags, cwd=folder, input=source, status=None)
    return result.stderr if result.returncode != 0 else None


def need_gcc(*flags):
    if problem := gcc_lacks(*flags):
        pytest.skip(f"gcc cannot build with {' '.join(flags)}: {problem}")


@functools.cache
def build_variants(folder):
    """Builds frames.c in every way that this machine can, and returns the names."""
    shared = build(folder / "frames.o", "frames.c", "-c", "-fPIE", LONGER)
    names = [name for name, flags in VARIANTS.items() if not gcc_lacks(*flags)]
    for name in names:
        build(folder / name, shared if name in LINKS else "frames.c", LONGER, *VARIANTS[name])
    program, debug = folder / "debug-file", folder / "frames.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    return names


@functools.cache
def record_variants(folder, sampler):
    script = " && ".join(shlex.quote(str(folder / name)) for name in build_variants(folder))
    capture = record(folder, "sh", "-c", script, flags=FAST, sampler=sampler)
    return stacks(capture), samples_of(capture)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_kind_of_frame(folder, sampler, variant):
    need_gcc(*VARIANTS[variant])
    counts, samples = record_variants(folder, sampler)
    counts = of(counts, variant)
    if variant == "no-tables":
        counts = Counter({s: n for s, n in counts.items() if not NEED_TABLES_OR_FP & set(s)})
        samples = [
            s for s in samples if not NEED_TABLES_OR_FP & {f["function"] for f in s["stack"]}
        ]
    for chain in CHAINS:
        if variant != "no-tables" or not NEED_TABLES_OR_FP & set(chain):
            assert_chain(counts, chain)
    assert_chain(counts, ("in_thread",), start=(ANY, ANY))
    assert_chain(counts, ("in_fibre",), start=(ANY,))
    assert_all_whole(samples, variant)


def test_name_of_the_signal_frame(folder, sampler):
    counts = of(record_variants(folder, sampler)[0], "bfd-static")
    assert {frames[-2] for frames in under(counts, "plain_handler")} == {"__restore_rt"}


def test_vdso_plt_and_vfork_were_among_them(folder, sampler):
    counts, _ = record_variants(folder, sampler)
    frames = {real_frames(stack)[-3:] for stack in counts}
    assert any(ends_with(f, ("through_plt", "pthread_getconcurrency@plt")) for f in frames)
    assert any(ends_with(f, ("read_clock", ANY, ANY)) for f in frames)
    assert any(ends_with(f, ("call_vfork", ANY)) and "vfork" in f[-1] for f in frames)


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_lazy_binding(folder, tmp_path, sampler, linker):
    need_gcc(*LINKS[f"{linker}-pie"])
    build_variants(folder)
    command = ("env", "LD_BIND_NOT=1", folder / f"{linker}-pie")
    capture = record(tmp_path, *command, flags=FAST, sampler=sampler)
    counts = stacks(capture, "--comm", f"{linker}-pie")
    assert_chain(counts, ("main", "through_plt"))
    samples = samples_of(capture)
    assert_all_whole(samples, f"{linker}-pie")
    in_loader = [
        [frame["function"] for frame in sample["stack"]]
        for sample in samples
        if sample["stack"] and "/ld-" in (sample["stack"][0]["file"] or "")
    ]
    assert sum("through_plt" in functions for functions in in_loader) > 10


@pytest.mark.parametrize("bits", ["64", "32"])
def test_stacks_beyond_the_perf_copy(tmp_path, sampler, bits):
    need_gcc(f"-m{bits}")
    program = build(tmp_path / "deep-stacks", "deep-stacks.c", f"-m{bits}")
    capture = record(tmp_path, program, flags=("--no-inline",), sampler=sampler)
    counts = stacks(capture)
    samples = [sample for sample in samples_of(capture) if sample["stack"]]

    for chain, end in [
        (("main", *["recurse"] * 2000, "under_many_frames"), "copy-limit"),
        (("main", "large_frame", "under_large_frame"), "copy-limit"),
        (("main", "untouched_pages", "under_untouched_pages"), "unreadable"),
        (("main", "interrupted", ANY, "on_other_stack"), "other-stack"),
    ]:
        if sampler == "bpf":
            assert_chain(counts, chain)
            continue
        for frames in under(counts, chain[-1]):
            assert frames[0] == "[truncated]" and ends_with(frames, chain[1 - len(frames) :])
        assert {s["end"] for s in samples if s["stack"][0]["function"] == chain[-1]} == {end}


@pytest.mark.parametrize("bits", ["64", "32"])
def test_in_swapcontext(tmp_path, sampler, bits):
    need_gcc(f"-m{bits}")
    program = build(tmp_path / "fibres", "fibres.c", f"-m{bits}")
    counts = stacks(record(tmp_path, program, flags=FAST, sampler=sampler))
    assert_chain(counts, ("main", "resume"))
    assert_chain(counts, ("in_fibre",), start=(ANY,))
    assert share(counts, is_whole) > 0.85


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_generated_code(tmp_path, sampler, flag):
    program = build(tmp_path / "generated", "generated-frames.c", flag)
    assert_generated(stacks(record(tmp_path, program, flags=FAST, sampler=sampler)))


def test_assembly_that_reloads_its_stack_pointer(tmp_path, sampler):
    program = build(tmp_path / "realigns", "realigns.c")
    counts = stacks(record(tmp_path, program, flags=FAST, sampler=sampler))
    assert_chain(counts, ("main", "enter", "aligned_loop"))


def test_assembly_of_ciphers_and_numerics(tmp_path, sampler):
    program = build(tmp_path / "assembly", "assembly.c")
    counts = stacks(record(tmp_path, program, flags=FAST, sampler=sampler))
    assert_chain(counts, ("main", "repeat", "based_on_rax", "leaves_rax_alone"))
    assert_chain(counts, ("main", "repeat", "without_frame", "helper"))
    assert_chain(counts, ("main", "repeat", "as_go_calls_c", "under_go"))
    assert_chain(counts, ("main", "repeat", "keeps_sp_in_rcx", "under_rcx"))
    leaves = "long_kernel in_two_passes pushes_untold holds_return_address loses_sp_on_one_way"
    for leaf in leaves.split():
        assert_chain(counts, ("main", "repeat", leaf))


def test_musl_which_has_no_tables(tmp_path, sampler):
    program = build(tmp_path / "shares", "shares.c", "-static", compiler="musl-gcc")
    counts = stacks(record(tmp_path, program, 100, flags=FAST, sampler=sampler))
    assert_chain(counts, ("main", "sixty"), start=("_start", ANY))


def test_frame_pointer_mode(folder, tmp_path, sampler):
    build_variants(folder)
    script = " && ".join(shlex.quote(str(folder / name)) for name in ("only-fp", "bfd-pie"))
    flags = (*FAST, "--unwind", "fp")
    counts = stacks(record(tmp_path, "sh", "-c", script, flags=flags, sampler=sampler))
    assert_chain(of(counts, "only-fp"), ("main", "outer", "inner"))
    assert_chain(of(counts, "only-fp"), ("main", "call_briefly", "save_registers"))
    assert {real_frames(stack) for stack in of(counts, "bfd-pie") if stack[-1] == "inner"} == {
        ("[truncated]", "outer", "inner")
    }


@functools.cache
def build_go(folder, source, ldflags="-s -w"):
    need("go")
    program = folder / source.removesuffix(".go")
    run("go", "build", f"-ldflags={ldflags}", "-o", program, PROGRAMS / source)
    return program


def test_go_switches_of_stack(folder, tmp_path, sampler):
    program = build_go(folder, "trees.go")
    counts = stacks(record(tmp_path, program, 200, flags=FAST, sampler=sampler))
    if sampler == "perf":  # Go's signal handlers run on a stack of their own.
        counts = Counter({s: n for s, n in counts.items() if "runtime.sigreturn" not in s})
    start = ("runtime.goexit", ANY)
    assert_chain(counts, ("main.work", "main.frameless"), start)
    # Go 1.24 has one more function on the way.
    between = ("time.runtimeNow",) if b"time.runtimeNow\0" in program.read_bytes() else ()
    # The collector reads the clock too.
    own = Counter({s: n for s, n in counts.items() if not any(".gc" in frame for frame in s)})
    assert_chain(own, ("main.work", "main.readClock", "time.Now", *between, "time.now"), start)

    marking = under(counts, "runtime.gcBgMarkWorker.func2")
    chain = ("runtime.gcBgMarkWorker", "runtime.systemstack", ANY)
    whole = share(marking, lambda frames: frames[0] == start[0] and ends_with(frames, chain))
    assert whole > 0.95, marking


def test_cgo(folder, tmp_path, sampler):
    need("gcc")
    # With -s, Go 1.24 also strips the names of the C functions.
    program = build_go(folder, "calls-c.go", "-w")
    counts = stacks(record(tmp_path, program, flags=FAST, sampler=sampler))
    for frames in under(counts, "c_inner"):
        if frames[0] == "[truncated]" and sampler == "perf":
            assert ends_with(frames, ("[truncated]", "runtime.asmcgocall", "c_outer", "c_inner"))
        else:
            assert frames[:4] == ("runtime.goexit", "runtime.main", "main.main", "main.callC")
            assert "runtime.cgocall" in frames and ends_with(frames, ("c_outer", "c_inner"))


def test_recording_outlives_its_worker(tmp_path):
    """The command kills the worker, which is the other child of its parent, between two runs.
    A file that the worker is reading just then is barred, so the last run needs no library."""
    before = build(tmp_path / "before", "shares.c")
    after = build(tmp_path / "after", "shares.c", "-static")
    script = f"""
        until workers=$(pgrep -P $PPID -x tacho-worker); do {before} 100; done
        kill -KILL $workers
        {before} 100
        while kill -0 $workers; do {before} 100; done
        {after} 100
    """
    need("pgrep")
    counts = stacks(record(tmp_path, "sh", "-c", script, flags=("--no-inline",)))
    assert_chain(of(counts, "after"), ("main", "sixty"))


def test_a_frame_pointer_that_was_popped_is_not_read_again(tmp_path, sampler):
    program = build(tmp_path / "popped", "popped-frame.c", "-fno-omit-frame-pointer")
    counts = stacks(record(tmp_path, program, flags=FAST, sampler=sampler))
    assert_chain(counts, ("main", "outer", "inner", "lingers"))
