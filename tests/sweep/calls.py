"""Checks a step of a stack: its return address must follow a call that can reach the callee."""

import enum
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from binary import Binary, Instruction, binary_at
from captures import Frame, Stack

MAX_PIECES = 500
MAX_INSTRUCTIONS = 50000
CALL_SIZES = range(2, 8)
DEAD_ENDS = {"ret", "retf", "jmp", "hlt", "ud2", "int3"}
# The system calls that return from a signal handler, for 64 and for 32 bits.
SIGNAL_RETURNS = tuple(map(bytes.fromhex, ["48c7c00f0000000f05", "b8ad000000cd80", "58b877000000"]))

# These return addresses were written onto a new stack, and no call pushed them.
PLANTED = {"runtime.goexit", "__start_context"}
# Go's signal handler makes it look as if the interrupted instruction had called these.
INJECTED = {"runtime.asyncPreempt", "runtime.sigpanic", "runtime.sigpanic0"}
# These have the frame that they jump to as their caller.
LONG_JUMPS = {"__longjmp", "____longjmp_chk", "runtime.jmpdefer"}


class Verdict(enum.IntEnum):
    """From the worst to the best."""

    NO_CALL = enum.auto()
    OTHER_CALLEE = enum.auto()
    UNCHECKED = enum.auto()  # generated code, an interpreter's loop, a signal or a root
    POSSIBLE = enum.auto()  # a call, whose way on depends on a pointer
    PROVED = enum.auto()

    @property
    def is_wrong(self) -> bool:
        return self < Verdict.UNCHECKED


@dataclass
class Piece:
    """Code that runs after control arrives at some address, and the ways out of it."""

    spans: list[range] = field(default_factory=list)
    targets: set[int] = field(default_factory=set)
    symbols: set[str] = field(default_factory=set)
    goes_anywhere: bool = False

    def add_branch(self, binary: Binary, branch: Instruction) -> None:
        slot = re.search(r"\[rip ([+-]) (\w+)\]", branch.operand)
        if re.fullmatch(r"0x\w+|\d", branch.operand):
            self.targets.add(int(branch.operand, 0))
        elif slot and (name := binary.imports.get(branch.end + int(slot[1] + slot[2], 0))):
            self.symbols.add(name)
        else:
            self.goes_anywhere = True


def is_jump(instruction: Instruction) -> bool:
    return instruction.mnemonic.startswith(("j", "loop"))


@functools.cache
def whole_function(binary: Binary, function: range) -> Piece:
    """All of a function counts, since exceptions enter parts that no jump leads to."""
    piece, last = Piece([function]), None
    for last in binary.decode(function.start, function.stop):
        if is_jump(last):
            piece.add_branch(binary, last)
    piece.targets = {target for target in piece.targets if target not in function}
    if last is None or last.end != function.stop:
        piece.goes_anywhere = True
    elif last.mnemonic not in DEAD_ENDS | {"call"}:
        piece.targets.add(function.stop)
    return piece


def followed_code(binary: Binary, start: int) -> Piece:
    """Follows code without tables, up to its returns or to code that has some."""
    piece, pending = Piece(), [start]
    seen: set[int] = set()
    while pending and len(seen) < MAX_INSTRUCTIONS:
        address = pending.pop()
        if address in seen or (address != start and binary.function_at(address)):
            continue
        seen.add(address)
        instruction = binary.instruction_at(address)
        if instruction is None:
            piece.goes_anywhere = True
            continue
        piece.spans.append(range(address, instruction.end))
        if is_jump(instruction):
            piece.add_branch(binary, instruction)
            pending += piece.targets - seen
        if instruction.mnemonic not in DEAD_ENDS:
            piece.targets.add(instruction.end)
            pending.append(instruction.end)
        piece.targets -= seen
    piece.targets -= seen
    piece.goes_anywhere |= bool(pending)
    return piece


@functools.cache
def piece_at(binary: Binary, address: int) -> Piece:
    first = binary.instruction_at(address)
    if first and first.mnemonic.startswith("endbr"):
        first = binary.instruction_at(first.end)
    # One entry of the tables covers all the stubs of a PLT.
    if first and first.mnemonic == "jmp" and "[" in first.operand:
        stub = Piece([range(address, first.end)])
        stub.add_branch(binary, first)
        return stub
    function = binary.function_at(address)
    return whole_function(binary, function) if function else followed_code(binary, address)


def calls_before(binary: Binary, return_address: int) -> Iterable[Piece]:
    """Code cannot be decoded backwards, so this gives each call that the bytes can be read as."""
    for size in CALL_SIZES:
        call = next(binary.decode(return_address - size, return_address), None)
        if call and call.mnemonic == "call" and call.end == return_address:
            piece = Piece()
            piece.add_branch(binary, call)
            if all(map(binary.is_code, piece.targets)):
                yield piece


def is_signal_return(frame: Frame) -> bool:
    binary = binary_at(frame.file)
    return binary is not None and any(
        binary.read(frame.address + skip, 16).startswith(SIGNAL_RETURNS) for skip in range(-9, 2)
    )


def is_binding(frame: Frame) -> bool:
    """Whether it is in the loader, or on the way there from a PLT."""
    if "/ld-" in frame.file or (binary := binary_at(frame.file)) is None:
        return "/ld-" in frame.file
    return any(frame.address in plt for plt in binary.plts)


def is_rewound(binary: Binary, caller: Frame) -> bool:
    """Before 1.17, Go had a deferred function return to the call of runtime.deferreturn."""
    call = binary.instruction_at(caller.address + 1)
    if call is None or call.mnemonic != "call" or not call.operand.startswith("0x"):
        return False
    return int(call.operand, 16) in binary.addresses_of("runtime.deferreturn")


class StepChecker:
    """Checks the stacks of a program that has mapped these files."""

    def __init__(self, files: Iterable[str]):
        self.binaries = [binary for binary in map(binary_at, files) if binary]
        self.verdicts: dict[tuple[Frame, Frame], Verdict] = {}

    def check_stack(self, stack: Stack) -> list[Verdict]:
        return [self.check(callee, caller) for callee, caller in zip(stack, stack[1:])]

    def check(self, callee: Frame, caller: Frame) -> Verdict:
        if (callee, caller) not in self.verdicts:
            self.verdicts[callee, caller] = self.judge(callee, caller)
        return self.verdicts[callee, caller]

    def judge(self, callee: Frame, caller: Frame) -> Verdict:
        binary = binary_at(caller.file)
        if binary is None or is_signal_return(caller) or is_signal_return(callee):
            return Verdict.UNCHECKED
        if caller.is_loop or caller.name in PLANTED or callee.name in INJECTED | LONG_JUMPS:
            return Verdict.UNCHECKED
        calls = list(calls_before(binary, caller.address + 1))
        if not calls:
            return Verdict.POSSIBLE if is_rewound(binary, caller) else Verdict.NO_CALL
        return max(self.reach(binary, call, callee) for call in calls)

    def reach(self, binary: Binary, call: Piece, callee: Frame) -> Verdict:
        """Follows jumps, which leave no frame, from the call's target until it finds the callee."""
        queue, verdict = [(binary, call)], Verdict.OTHER_CALLEE
        seen: set[tuple[Binary, int | None]] = set()
        for binary, piece in queue:
            places: list[tuple[Binary, int | None]] = [(binary, at) for at in piece.targets]
            for symbol in piece.symbols:
                places += self.definitions(symbol)
            # A call through the PLT passes through the loader when it is first made.
            if piece.goes_anywhere or (piece.symbols and is_binding(callee)):
                verdict = Verdict.POSSIBLE
            for target, address in set(places) - seen:
                seen.add((target, address))
                if address is None or len(queue) > MAX_PIECES:
                    verdict = Verdict.POSSIBLE
                elif target.path == callee.file and holds(target, address, callee.address):
                    return Verdict.PROVED
                else:
                    queue.append((target, piece_at(target, address)))
        return verdict

    def definitions(self, symbol: str) -> list[tuple[Binary, int | None]]:
        return [(binary, at) for binary in self.binaries for at in binary.exports.get(symbol, [])]


def holds(binary: Binary, start: int, address: int) -> bool:
    """Whether the code that is entered at START has this address."""
    function = binary.function_at(start)
    if function and function.start == start and address in function:
        return True  # The usual case needs no decoding.
    return any(address in span for span in piece_at(binary, start).spans)
