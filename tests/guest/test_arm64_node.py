# SPDX-License-Identifier: GPL-2.0-or-later
"""The functions of Debian's Node on arm64, in the scenes of tests/programs/scenes.js.

QEMU interrupts a program only between blocks of instructions. With --icount it also does so inside
prologues and epilogues.
"""

import json
import re
from collections import Counter

import pytest
from harness import PROGRAMS, is_whole
from steps import eventually, sampled

pytestmark = [pytest.mark.arch("arm64"), pytest.mark.runtimes]

TIERS = {
    "interpreted": "--jitless",
    "baseline": "--no-opt --always-sparkplug",
    "optimised": "",
}
SPLIT = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}
RECORD = "tacho record -F 499 --no-inline -o node.tacho"
EXPORT = "tacho export --format folded node.tacho"
N_SAMPLES = 2000


@pytest.fixture
def scenes(guest, tmp_path):
    """Without the tests' package.json, only its suffix makes it a module."""
    copy = tmp_path / "scenes.mjs"
    copy.write_bytes((PROGRAMS / "scenes.js").read_bytes())
    return guest.put(copy)


@pytest.fixture
def watch(guest, background, scenes):
    """Starts a scene, and records it until enough samples have a function.

    Node's start takes long under emulation, and is left out. So are the samples of each recording
    from before V8 is recognised, which count as truncated although they reach the entry. Emulated
    CPUs take turns, so a ring can fill up and cut some more.
    """

    def is_excused(end):
        is_early = end["reason"] == "no-language" and end["file"] == "/usr/bin/node"
        return is_early or end["reason"] == "ring-full"

    def record(flags, scene, function, before=""):
        guest.run(": >node.out")
        pid = background(f"sh -c 'exec {before} node {flags} {scenes} {scene} 9999 >node.out'")
        eventually(lambda: guest.run("cat node.out").stdout, seconds=600)
        counts, ends = Counter(), []

        def has_enough():
            counts.update(sampled(guest.run(f"{RECORD} -p {pid} -d 10s >&2; {EXPORT}").stdout))
            ends.extend(json.loads(guest.run("tacho info --json node.tacho").stdout)["ends"])
            return sum(n for stack, n in counts.items() if function in stack) >= N_SAMPLES

        eventually(has_enough, seconds=900)
        whole = sum(end["samples"] for end in ends if not end["truncated"])
        cut = sum(end["samples"] for end in ends if end["truncated"] and not is_excused(end))
        print(f"{whole} are whole and {cut} cut:", ends)
        assert whole >= N_SAMPLES / 2 and cut <= 0.01 * (whole + cut), ends
        return counts

    return record


def chains(counts, *functions):
    """Counts the whole stacks by those of these functions that they have."""
    found = Counter()
    for stack in filter(is_whole, counts):
        found[tuple(frame for frame in stack if frame in functions)] += counts[stack]
    del found[()]
    return found


@pytest.mark.parametrize("tier", TIERS)
def test_a_known_split(watch, preload, tier):
    """In 2,000 samples, 5 points are over four standard deviations."""
    counts = watch(TIERS[tier], "split", "spin", preload)
    assert all("signed_main" in stack for stack in filter(is_whole, counts) if "spin" in stack)
    found = chains(counts, "split", *SPLIT, "spin")
    callers = {("split", name) for name in SPLIT}
    assert set(found) <= {("split",), *callers, *((*caller, "spin") for caller in callers)}
    spun = {name: found["split", name, "spin"] for name in SPLIT}
    print(spun)
    shares = {name: n / sum(spun.values()) for name, n in spun.items()}
    assert shares == pytest.approx(SPLIT, abs=0.05)


@pytest.mark.parametrize("tier", TIERS)
def test_tiny_functions_make_no_impossible_stack(watch, tier):
    counts = watch(f"{TIERS[tier]} --no-turbo-inlining", "tiny", "even")
    chain = ("tiny", *["even", "odd"] * 4, "even")
    assert set(chains(counts, *chain)) == {chain[: n + 1] for n in range(len(chain))}


def test_webassembly_stands_between_its_caller_and_its_callee(watch):
    found = chains(watch("", "wasm", "exported"), "wasm", "exported", "count_down", "spin")
    deepest = {("wasm", "exported", "count_down"), ("wasm", "exported", "spin")}
    assert deepest <= set(found) <= {("wasm",), ("wasm", "exported"), *deepest}


def test_a_regular_expression_has_its_caller(watch):
    found = chains(watch("", "patterns", "patterns"), "patterns", "regular expression_[j]")
    assert set(found) - {("patterns",)} == {("patterns", "regular expression_[j]")}


def test_each_worker_thread_has_its_own_functions(guest, scenes):
    script = f"{RECORD} -- node {scenes} workers 2 >&2; {EXPORT}"
    counts = sampled(guest.run(script, seconds=1800).stdout)
    jobs = {(s[0], frame) for s in counts for frame in s[1:] if re.fullmatch(r"job\d+", frame)}
    assert len(jobs) > 1 and all(thread == frame for thread, frame in jobs), jobs
