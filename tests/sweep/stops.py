"""Compares gdb's stack of a stopped thread with tacho's.

A thread that gdb stops leaves its CPU, so a recording of context switches has a sample of it with
the very registers and stack that gdb then reads.
"""

import enum
import json
from collections.abc import Iterator
from pathlib import Path

from binary import binary_at
from calls import StepChecker, piece_at
from captures import Capture, Frame, Sample, Stack

UNMAPPED = "[unmapped]"


class Outcome(enum.Enum):
    SAME = enum.auto()
    GDB_LOST = enum.auto()  # the same as far as gdb found its way
    DIFFERENT = enum.auto()


def locate(address: int, code: list[str]) -> Frame:
    for line in code:
        span, _, offset, _, _, *name = line.split(maxsplit=5)
        start, end = (int(bound, 16) for bound in span.split("-"))
        if start <= address < end:
            path, file_offset = "".join(name), address - start + int(offset, 16)
            if binary := binary_at(path):
                return Frame(path, binary.address_of(file_offset))
            is_file = path == "[vdso]" or Path(path).is_file()
            return Frame(path, file_offset) if is_file else Frame("", address)
    return Frame(UNMAPPED, address)


def pair_stops(path: Path, capture: Capture) -> Iterator[tuple[Sample, Stack]]:
    """Gives tacho's sample and gdb's stack for each stopped thread whose switch was sampled."""
    stopped = [s for s in capture.samples if any("ptrace_stop" in f.name for f in s.kernel)]
    for stop in json.loads(path.read_text()):
        last = {s.tid: s for s in stopped if stop["after_ns"] < s.time_ns < stop["before_ns"]}
        for thread in stop["threads"]:
            addresses = enumerate(thread["addresses"])
            stack = tuple(locate(at - (depth > 0), stop["code"]) for depth, at in addresses)
            sample = last.get(thread["tid"])
            # A thread also stops for each signal. If the kernel took no sample of the last stop,
            # this one is of an earlier one, at another place.
            if sample and stack and sample.user and is_same(sample.user[0], stack[0]):
                yield sample, stack


def is_same(ours: Frame, theirs: Frame) -> bool:
    """Around a signal frame an address is no return address, and so not one less."""
    if ours.is_loop and ours.file == theirs.file and (binary := binary_at(ours.file)):
        parts = {ours.address} | piece_at(binary, ours.address).targets
        return any(theirs.address in (binary.function_at(part) or ()) for part in parts)
    return ours.file == theirs.file and ours.address - theirs.address in (0, 1)


def has_tables(frame: Frame) -> bool:
    binary = binary_at(frame.file)
    return binary is not None and binary.function_at(frame.address) is not None


def compare(ours: Stack, theirs: Stack, checker: StepChecker) -> Outcome:
    """gdb never says that it guesses, so its stack counts only as far as it can be true."""
    shared = 0
    while shared < min(len(ours), len(theirs)) and is_same(ours[shared], theirs[shared]):
        shared += 1
    if shared == len(theirs):
        return Outcome.SAME if shared == len(ours) else Outcome.GDB_LOST

    # A JVM's frames have no addresses to compare.
    if ours[shared:] and ours[shared][:2] == ("", 0) and theirs[shared].file == "":
        return Outcome.GDB_LOST

    # Unwind tables can be wrong, so even a step by them must be possible. Without them gdb takes
    # words of the stack for return addresses, and all the rest must be.
    is_guess = not has_tables(theirs[shared - 1])
    rest = theirs[shared - 1 :] if is_guess else theirs[shared - 1 : shared + 1]
    is_astray = any(frame.file == UNMAPPED for frame in rest)
    if is_astray or any(verdict.is_wrong for verdict in checker.check_stack(rest)):
        return Outcome.SAME if shared == len(ours) else Outcome.GDB_LOST
    # A guess by the frame pointer skips callers.
    remaining = iter(ours[shared:])
    if is_guess and all(any(is_same(a, b) for a in remaining) for b in theirs[shared:]):
        return Outcome.GDB_LOST
    return Outcome.DIFFERENT
