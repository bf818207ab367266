"""perf.data whose samples get their user stacks later, as with `--call-graph fp,defer`."""

import random
from collections import Counter

import perf_data
import pytest
from harness import build, calls, events, info, is_whole, real_frames, run, share, stacks
from perf_data import USUAL, Event, PerfData
from test_perf_formats import KERNEL, Program

LEAVES = ["sixty", "thirty", "ten"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program") / "shares")


def save(folder, program, data, *records):
    data.build_ids[program.path] = program.build_id
    (folder / "data").write_bytes(data.file(program.start(data), *records))
    return folder / "data"


def user_stacks(path):
    """For each sample, its time and its user functions from the leaf."""
    return [
        (
            event["time_ns"],
            [frame["function"] for frame in event["stack"] if "shares" in (frame["file"] or "")],
        )
        for event in events(path)
        if event["type"] == "sample"
    ]


def test_the_kernels_own_records(tmp_path):
    recorder = build(tmp_path / "defer-record", "defer-record.c")
    shares = build(tmp_path / "shares", "shares.c", "-fno-omit-frame-pointer")
    result = run(recorder, shares, 300, text=False, status=None)
    if result.returncode == 77:
        pytest.skip("this kernel cannot defer call chains, or does not let this user sample it")
    assert result.returncode == 0
    (tmp_path / "data").write_bytes(result.stdout)
    counts = stacks(tmp_path / "data")
    assert share(counts, lambda stack: calls(stack, "main", "sixty")) > 0.4
    assert share(counts, is_whole) > 0.95
    assert "no-stacks" not in [note["key"] for note in info(tmp_path / "data")["notes"]]


@pytest.mark.parametrize("seed, order", [(1, "<"), (2, "<"), (3, ">")])
def test_each_sample_gets_its_own_chain_and_keeps_its_time(seed, order, program, tmp_path):
    """Threads interleave, a chain may come before the last of its samples, and some never come."""
    data, chance = PerfData(order=order), random.Random(seed)
    records = [data.fork(3, pid) for pid in (8, 9)]
    plans, expected, n_lost = {7: [], 8: [], 9: []}, [], 0
    for time in range(10, 600):
        pid = chance.choice(list(plans))
        if not plans[pid]:
            leaf = chance.choice([*LEAVES, None])
            steps = chance.randint(1, 4) * ["sample"]
            steps.insert(chance.randint(1, len(steps)), "chain" if leaf else "sample")
            plans[pid] = [(step, time << 32 | 1, leaf) for step in steps]
        step, cookie, leaf = plans[pid].pop(0)
        chain = [program.at[leaf], program.at["main"]] if leaf else []
        if step == "chain":
            records.append(data.user_chain(time, cookie, chain, pid))
        elif time < 550:
            records.append(data.sample(time, kernel=[KERNEL], pid=pid, cookie=cookie))
            expected.append((time, [leaf, "main"] if leaf else []))
            n_lost += leaf is None
    path = save(tmp_path, program, data, *records)
    assert user_stacks(path) == expected
    assert info(path)["truncated"] == n_lost > 0


def test_a_chain_far_behind_its_sample_is_still_joined(program, tmp_path):
    """A thread that sleeps in the kernel stays there while the others fill any buffer."""
    data = PerfData([Event(), Event(fields=USUAL | perf_data.REGS_USER | perf_data.STACK_USER)])
    asleep = data.sample(9, kernel=[KERNEL], cookie=5)
    other = data.sample(10, [program.at["ten"]], event=1, stack=bytes(60000), room=60000)
    path = save(tmp_path, program, data, asleep, 900 * other, data.user_chain(11, 5, program.chain))
    assert Counter(names[0] for _, names in user_stacks(path)) == {"ten": 900, "sixty": 1}


def test_stacks_left_in_branch_records_count_as_truncated(program, tmp_path):
    data = PerfData([Event(exclude_callchain_user=True)])
    (stack,) = stacks(save(tmp_path, program, data, data.sample(9, program.chain[:1])))
    assert real_frames(stack) == ("[truncated]", "sixty")
