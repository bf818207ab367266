"""Runs the built programs for the end-to-end tests, and reads what they write."""

import functools
import json
import os
import platform
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TACHO_BUILD", ROOT / "build")).resolve()
PROGRAMS = ROOT / "tests" / "programs"
TACHO = BUILD / "tacho"
JAVA_FLAGS = [
    "-XX:+PreserveFramePointer",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:+DumpPerfMapAtExit",
]

# While the kernel moves a page of a stack to compact its memory, a sample cannot read that page.
MAX_CUT_BY_CHANCE = 2

# The programs with assembly or registers of x86, and the flags that only its compilers take.
ONLY_X86 = re.compile(
    r"(addon|assembly|frameless-middle|generated|hard-stacks|hidden-frame"
    r"|popped-frame|realigns|stepped)\.c|(labels|unsized)\.s|-m32|-Wl,-z,(force-)?ibt.*"
)

# What tacho says when the machine, the user or the build rules out a sampler.
CANNOT_SAMPLE = re.compile(
    "perf_event_paranoid is|security policy|has no perf events|BPF needs root|has no BPF support|"
    "does not describe its types|can deadlock"
)


def need(*programs):
    """Skips the test unless these programs are installed."""
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed")


def need_root(why):
    if os.geteuid() != 0:
        pytest.skip(f"needs root {why}")


def need_x86(why):
    if platform.machine() != "x86_64":
        pytest.skip(f"needs an x86-64 machine {why}")


def need_processor_for(*compiler_arguments):
    for word in filter(ONLY_X86.fullmatch, map(str, compiler_arguments)):
        need_x86(f"to build with {word}")


@functools.cache
def try_sampler(name):
    return tacho("record", "--sampler", name, "-o", "/dev/null", "--", "true", status=None)


def need_sampler(name):
    """Skips the test if the sampler cannot work here. Any other failure of it fails the test."""
    if name == "bpf" and tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (5, 19):
        pytest.skip("the BPF sampler needs a newer kernel")
    result = try_sampler(name)
    if result.returncode != 0 and CANNOT_SAMPLE.search(result.stderr):
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr


def run(*command, status=0, **options):
    """Runs a command and checks its exit status, unless that is None."""
    options = {"capture_output": True, "text": True, "timeout": 150, **options}
    result = subprocess.run([str(word) for word in command], **options)
    assert status is None or result.returncode == status, result.stderr
    return result


def tacho(*arguments, **options):
    return run(TACHO, *arguments, **options)


def tacho_capped(*arguments, **options):
    """Runs tacho in 400 MB of address space, unless a sanitizer needs more than that."""
    sanitized = "-fsanitize=" in (BUILD / "compile_commands.json").read_text()
    cap = [] if sanitized else ["prlimit", f"--as={400 * 2**20}"]
    return run(*cap, TACHO, *arguments, **options)


def build(output, source, *flags, compiler="gcc"):
    """Compiles tests/programs/SOURCE as distributions do: optimised, without frame pointers."""
    need(compiler)
    need_processor_for(source, *flags)
    common = ["-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE"]
    run(compiler, *common, "-o", output, PROGRAMS / source, *flags)
    return output


def record(folder, *command, flags=(), sampler=None, **options):
    """Records a command into FOLDER/capture.tacho and returns that path."""
    capture = folder / "capture.tacho"
    choice = ["--sampler", sampler] if sampler else []
    tacho("record", "-o", capture, *choice, *flags, "--", *command, **options)
    return capture


def record_runtime(folder, *command, **options):
    """Records in FOLDER, and removes the files that the command's runtime leaves in /tmp."""
    capture = record(folder, *command, cwd=folder, **options)
    for pid in {event["pid"] for event in events(capture) if event["type"] == "exit"}:
        for name in (f"perf-{pid}.map", f"jit-{pid}.dump"):
            Path("/tmp", name).unlink(missing_ok=True)
    return capture


def info(capture):
    return json.loads(tacho("info", capture, "--json").stdout)


def warnings_of(*arguments, **options):
    """The texts of the warnings that `report` gives, by key."""
    report = json.loads(tacho("report", "--json", *arguments, **options).stdout)
    return {warning["key"]: warning["text"] for warning in report["warnings"]}


def events(capture, *filters):
    lines = tacho("dump", capture, "--json", *filters).stdout.splitlines()
    return [json.loads(line) for line in lines]


def parse_folded(text):
    """Counts samples by stack: a tuple of the comm, then the frames from the outermost."""
    counts = Counter()
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        counts[tuple(stack.split(";"))] += int(count)
    return counts


def stacks(capture, *filters):
    return parse_folded(tacho("export", capture, "--format", "folded", *filters).stdout)


def real_frames(stack):
    """The user frames of a stack that are not inlined, without the comm."""
    return tuple(frame for frame in stack[1:] if not frame.endswith(("_[k]", "_[i]")))


def in_container(*command, has_own_tmp=True):
    """With pids and a /tmp of its own, which goes when the command ends."""
    need_root("to make namespaces")
    if run("unshare", "--mount", "--pid", "--fork", "true", status=None).returncode != 0:
        pytest.skip("namespaces cannot be made here")
    script = "mount -t tmpfs tmpfs /tmp && " * has_own_tmp + 'exec "$@"'
    return ["unshare", "--mount", "--pid", "--fork", "sh", "-c", script, "sh", *command]


def share(counts, wanted):
    """The fraction of the samples whose stack satisfies WANTED."""
    assert counts, "there are no samples"
    return sum(n for stack, n in counts.items() if wanted(stack)) / sum(counts.values())


def is_whole(stack):
    return "[truncated]" not in stack


def count_cut(counts):
    return sum(n for stack, n in counts.items() if not is_whole(stack))


def read_stolen_ns():
    """While a host runs another machine, the timer goes on and a task's account does not."""
    return int(Path("/proc/stat").read_text().split()[8]) * 10**9 // os.sysconf("SC_CLK_TCK")


def calls(stack, *chain):
    """Whether these functions follow each other directly in the stack, outermost first."""
    frames = real_frames(stack)
    return any(frames[i : i + len(chain)] == chain for i in range(len(frames)))


def assert_reached_by(counts, *chain, at_least=20):
    """Every sample under the last function of CHAIN is whole and came through just that chain,
    but for those that chance has cut."""
    under = {stack: n for stack, n in counts.items() if chain[-1] in real_frames(stack)}
    assert sum(under.values()) >= at_least, counts.most_common(5)
    assert not [stack for stack in under if is_whole(stack) and not calls(stack, *chain)]
    assert count_cut(under) <= MAX_CUT_BY_CHANCE, under
