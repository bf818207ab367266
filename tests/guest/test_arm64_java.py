# SPDX-License-Identifier: GPL-2.0-or-later
"""HotSpot on arm64, in the scenes of tests/programs/Scenes.java."""

import itertools
import math
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import machine
import pytest
from harness import calls, is_whole, share
from steps import eventually, stacks

pytestmark = [pytest.mark.arch("arm64"), pytest.mark.runtimes]

# Emulation is slow, so the JVM does not relocate its archive of classes, and compiles little.
JAVA = (
    "java -XX:+UnlockDiagnosticVMOptions -XX:ArchiveRelocationMode=0 -XX:+UseSerialGC -Xmx32m"
    " -XX:-UsePerfData -cp /job/bin/scenes.jar -XX:CompileCommand=quiet"
)
EARLY = "-Xbatch -XX:CompileThresholdScaling=0.02 -XX:CompileCommand=compileonly,Scenes*::*"
APART = f"{EARLY} -XX:CompileCommand=dontinline,Scenes::*"
TIERS = {
    "interpreted": "-Xint",
    "c1": f"-XX:TieredStopAtLevel=3 {APART}",
    "c2": f"-XX:-TieredCompilation {APART}",
}
CALLERS = {
    "sixty": {"split"},
    "thirty": {"split"},
    "ten": {"split"},
    "spin": {"sixty", "thirty", "ten", "spinToEnd", "inC"},
    "even": {"tiny", "odd"},
    "odd": {"even"},
    "fail": {"exceptions", "fail"},
    "inC": {"jni"},
}


@pytest.fixture(scope="module")
def jar(booted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    options = ["-encoding", "UTF-8", "--release", "17", "-d", folder]
    machine.host("javac", *options, machine.find_source("Scenes.java"))
    with zipfile.ZipFile(folder / "scenes.jar", "w") as archive:
        for file in folder.glob("*.class"):
            archive.write(file, file.name)
    booted.put(folder / "scenes.jar")


@pytest.fixture
def play(guest, jar, background):
    """Starts a scene that outlasts the test, and returns its pid."""

    def start(scene, flags, before=""):
        pid = background(f"{before} {JAVA} {flags} Scenes {scene} 3600")
        guest.run("sleep 0.7")
        return pid

    return start


def record(guest, pid, sampler="bpf"):
    guest.run(f"tacho record -F 4999 --no-inline --sampler {sampler} -d 0.5s -p {pid}")
    return stacks(guest, "capture.tacho --frames all")


def own_names(stack):
    return [frame.removeprefix("Scenes.") for frame in stack if frame.startswith("Scenes.")]


def under(counts, method):
    return Counter({stack: n for stack, n in counts.items() if method in own_names(stack)})


def gather(guest, pid, method, count, sampler="bpf"):
    """Records until so many samples are under the method, and returns those of its thread. None
    may have an impossible caller."""
    found = Counter()

    def has_enough():
        recorded = record(guest, pid, sampler)
        if under(recorded, method):
            found.update(
                {stack: n for stack, n in recorded.items() if stack[0] in ("java", "main")}
            )
        return under(found, method).total() >= count

    eventually(has_enough, seconds=1800)
    for stack in found:
        names = own_names(stack)
        if names and "[unknown]" not in stack:
            assert names[0] == "main" or not is_whole(stack), stack
            for caller, callee in itertools.pairwise(names):
                assert caller in CALLERS.get(callee, {caller}), stack
    print(f"{found.total()} samples, {share(found, is_whole):.2%} whole")
    return found


def assert_whole(counts, at_least=0.99):
    cut = Counter({stack: n for stack, n in counts.items() if not is_whole(stack)})
    assert share(counts, is_whole) >= at_least, cut.most_common(10)


@pytest.mark.parametrize("tier", ["interpreted", "c2"])
def test_a_known_split(guest, play, preload, tier):
    """Emulated CPUs take turns, so the samples are independent only if a round is about as short
    as their period."""
    pid = play("split", f"{TIERS[tier]} -Dshorter={80 if tier == 'interpreted' else 4}", preload)
    for sampler in ("bpf", "perf"):
        found = gather(guest, pid, "spin", 1500, sampler)
        assert_whole(found)
        work = under(found, "spin")
        assert all("signed_thread" in stack for stack in filter(is_whole, work))
        for method, expected in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
            chain = ["main", "split", method, "spin"]
            measured = share(work, lambda stack, chain=chain: own_names(stack) == chain)
            print(f"{tier}, {sampler}: {method} {measured:.1%}")
            deviation = math.sqrt(expected * (1 - expected) / work.total())
            assert measured == pytest.approx(expected, abs=0.01 + 5 * deviation)


@pytest.mark.parametrize("tier", ["c1", "c2"])
def test_tiny_methods_make_no_impossible_stack(guest, play, tier):
    """Many samples fall into a prologue, an epilogue or an adapter."""
    flags = "-XX:CompileCommand=exclude,Scenes::odd" if tier == "c2" else ""
    found = gather(guest, play("tiny", f"{TIERS[tier]} {flags}"), "odd", 1000)
    assert_whole(found)
    chain = ["main", "tiny", *["even", "odd"] * 4, "even"]
    for stack in filter(is_whole, under(found, "even")):
        assert "[unknown]" in stack or own_names(stack) == chain[: len(own_names(stack))]


@pytest.mark.parametrize("scene", ["stubs", "exceptions"])
def test_stubs_keep_their_callers(guest, play, scene):
    assert_whole(gather(guest, play(scene, TIERS["c2"]), scene, 1000), 0.98)


def test_calls_to_c_and_back_are_in_order(guest, play, program, protection):
    include = Path(shutil.which("javac")).resolve().parent.parent / "include"
    flags = ["-shared", "-fPIC", f"-I{include}", f"-I{include}/linux", *protection]
    library = program("jni.c", *flags, name="jni.so")
    found = gather(guest, play("jni", f"{TIERS['c1']} -Dlibrary={library}"), "spin", 500)
    assert_whole(found)
    for stack in filter(is_whole, under(found, "spin")):
        assert calls(stack, "Scenes.jni", "Scenes.inC", "Java_Scenes_inC"), stack


def test_deoptimised_frames_keep_their_methods(guest, play):
    found = gather(guest, play("lines", EARLY), "spinToEnd", 500)
    assert_whole(found)
    chain = ["Scenes.lines", "Scenes.middle", "Scenes$Inner.größe", "Scenes$Inner$$Lambda.run"]
    for stack in filter(is_whole, under(found, "spinToEnd")):
        assert "[unknown]" in stack or calls(stack, *chain), stack


def test_a_thread_has_its_whole_name(guest, play):
    pid = play("threads", "-Xint")
    name = "a long name of a thread, größe € 0 token=***"
    eventually(lambda: any(stack[0] == name for stack in record(guest, pid)), seconds=900)
