"""The true stacks of the programs with hard frames, on any processor."""

import re
from collections import Counter

from harness import MAX_CUT_BY_CHANCE, count_cut, is_whole, real_frames, share

ANY = object()  # one frame of any name

# Of frames.c.
CHAINS = [
    ("main", "outer", "inner"),
    ("main", "read_clock"),
    ("main", "through_plt"),
    ("main", "call_briefly", "save_registers"),
    ("main", "realigned", "under_realigned"),
    ("main", "interrupted", ANY, "plain_handler"),
    ("main", "interrupted", ANY, "info_handler"),
    ("main", "call_vfork", "in_vfork_child"),
    ("main", "call_vfork"),
    ("main", "ends_in_call", "never_returns"),
]


def under(counts, function):
    """The samples in FUNCTION or its callees, by their frames up to its innermost call."""
    found = Counter()
    for stack, n in counts.items():
        frames = real_frames(stack)
        if function in frames:
            found[frames[: len(frames) - frames[::-1].index(function)]] += n
    assert found, (function, counts.most_common(5))
    return found


def ends_with(frames, chain):
    tail = frames[-len(chain) :]
    return len(tail) == len(chain) and all(b in (ANY, a) for a, b in zip(tail, chain))


def assert_chain(counts, chain, start=("_start", ANY, ANY)):
    found = under(counts, chain[-1])
    assert count_cut(found) <= min(MAX_CUT_BY_CHANCE, found.total() // 10), found
    for frames in filter(is_whole, found):
        assert len(frames) == len(start + chain) and ends_with(frames, start + chain), frames


def ending_in(counts, function):
    """The user frames of the samples whose innermost function is FUNCTION, but for those that
    chance has cut."""
    found = Counter(f for f in map(real_frames, counts.elements()) if f[-1:] == (function,))
    assert found, (function, counts.most_common(5))
    few = min(MAX_CUT_BY_CHANCE, found.total() // 10)
    rare = {frames: n for frames, n in found.items() if not is_whole(frames) and n <= few}
    return set(found) - set(rare if sum(rare.values()) <= few else ())


def assert_switches(counts, sampler, copies_to_top=True):
    """For switches.c. On arm64, perf's copy can lack the last 64 bytes of a stack's mapping."""
    in_task = {("as_task", "in_task")}
    assert ending_in(counts, "in_task") - in_task <= (
        set() if copies_to_top else {("[truncated]", "in_task")}
    )
    for chain in [
        ("main", "on_stack", "switched_once"),
        ("main", "on_stack", "first", "on_stack", "second", "on_stack", "switched_thrice"),
        ("main", "on_stack", "on_heap"),
        ("main", "on_stack", "returns", "on_stack", "back_on_own_stack"),
        ("main", "on_stack", "returns", "on_stack", "goes_deep", "deep_on_own_stack"),
        ("main", *4 * ("grow", "on_stack"), "grown"),
        ("run_thread", "on_stack", "in_thread"),
    ]:
        for frames in ending_in(counts, chain[-1]):
            if sampler == "bpf":
                assert is_whole(frames) and frames[-len(chain) :] == chain
            elif not copies_to_top:
                assert ends_with(frames, chain[1 - len(frames) :])
            else:
                assert frames == ("[truncated]", *chain[-1 - chain[::-1].index("on_stack") :])


def assert_callbacks(counts, sampler):
    """For go-callback."""

    def own(function):
        """Each stack without the runtime and cgo's glue, which differ between releases."""
        wanted = re.compile(r"\[truncated]|c_\w+|main\.(main|goBack|spin)").fullmatch
        return {tuple(filter(wanted, frames)) for frames in ending_in(counts, function)}

    if sampler == "perf":
        assert own("main.spin") == {("[truncated]", "main.goBack", "main.spin")}
        return
    once = ("main.main", "c_outer")
    twice = (*once, "main.goBack", "c_outer")
    assert own("main.spin") == {
        (*twice, "main.goBack", "main.spin"),
        ("c_thread", "main.goBack", "main.spin"),
    }
    assert own("c_after_callback") == {(*once, "c_after_callback"), (*twice, "c_after_callback")}


def assert_generated(all_counts):
    """For generated-frames.c."""
    counts = Counter()
    for stack, n in all_counts.items():
        frames = tuple("jit" if frame.endswith("_[j]") else frame for frame in real_frames(stack))
        if "jit" in frames:
            counts[frames[frames.index("main") + 1 :] if "main" in frames else frames] += n

    expected = {
        ("frameless_leaf", "jit"),
        ("framed_leaf", "jit"),
        ("framed_call", "jit", "native"),
        ("trampoline", "jit", "native"),
        ("two_generated", "jit", "jit"),
    }
    # The last case needs the code itself, and the process may have ended before that is read.
    in_passing = {(chain[0], "jit") for chain in [*expected, ["hidden_caller"], ["[truncated]"]]}
    assert expected <= set(counts) <= expected | in_passing
    assert counts["two_generated", "jit"] < counts["two_generated", "jit", "jit"] / 4
    assert share(counts, lambda frames: not is_whole(frames)) < 0.3
