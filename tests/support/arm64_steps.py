"""Runs the `main` of an arm64 program one instruction at a time, through qemu-user's gdb stub.

Unlike samples, these steps miss no instruction of a prologue, and each knows its true callers.
"""

import re
import socket
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import run
from naming import build_id
from perf_data import REGS_USER, STACK_USER, USUAL, Event, PerfData
from bench.rig import wait_until

LINK, SP, IP = 30, 31, 32
MAX_READ = 2000  # bytes in one packet
OUTER_FRAMES_SIZE = 1024  # of the C library's, above that of main
PAGE = 4096


@dataclass
class Step:
    regs: tuple[int, ...]
    stack: bytes
    returns: tuple[int, ...]  # the addresses that the calls since main's will return to


class Stub:
    def __init__(self, path: Path) -> None:
        self.channel = socket.socket(socket.AF_UNIX)
        wait_until(lambda: self.channel.connect_ex(str(path)) == 0)
        self.channel.settimeout(60)

    def ask(self, request: str) -> str:
        self.channel.sendall(f"+${request}#{sum(request.encode()) % 256:02x}".encode())
        reply = b""
        while reply[-3:-2] != b"#":
            reply += (more := self.channel.recv(65536))
            assert more, "the program has ended"
        return reply[reply.index(b"$") + 1 : -3].decode()

    def read(self, start: int, end: int) -> bytes:
        parts = [(at, min(MAX_READ, end - at)) for at in range(start, end, MAX_READ)]
        return bytes.fromhex("".join(self.ask(f"m{at:x},{size:x}") for at, size in parts))

    def regs(self) -> tuple[int, ...]:
        return struct.unpack_from("<33Q", bytes.fromhex(self.ask("g")))

    def run_to(self, address: int) -> None:
        assert self.ask(f"Z0,{address:x},4") == "OK"
        self.ask("c")
        self.ask(f"z0,{address:x},4")


def follow_main(stub: Stub) -> list[Step]:
    """A call jumps, and leaves the next instruction's address in the link register."""
    steps, returns, regs = [], [], stub.regs()
    end, top = regs[LINK], regs[SP] + OUTER_FRAMES_SIZE
    while regs[IP] != end:
        steps.append(Step(regs, stub.read(regs[SP], top), tuple(returns)))
        assert stub.ask("s").startswith("T05"), "the program got a signal"
        before, regs = regs, stub.regs()
        if regs[LINK] == before[IP] + 4 != regs[IP]:
            returns.append(regs[LINK])
        elif returns and regs[IP] == returns[-1] != before[IP] + 4:
            is_return = stub.read(before[IP], before[IP] + 4)[2:] == b"\x5f\xd6"
            returns[-1:] = [] if is_return else returns[-1:]
    return steps


def list_code(pid: int, folders: tuple[str, ...]) -> list[tuple[str, int, int, int]]:
    """qemu-user maps the program's files at the program's addresses, but not as code."""
    pattern = r"^(\w+)-(\w+) r-.. (\w+) \S+ \d+ +(/.*)$"
    return [
        (path, int(start, 16), int(end, 16) - int(start, 16), int(offset, 16))
        for start, end, offset, path in re.findall(
            pattern, Path(f"/proc/{pid}/maps").read_text(), re.M
        )
        if path.startswith(folders)
    ]


def record_steps(program: Path, sysroot: Path, *arguments: str) -> tuple[Path, list[Step]]:
    """Returns a perf.data with a sample before each instruction. PROGRAM has a fixed address."""
    main = re.search(r"^(\w+) T main$", run("llvm-nm", program).stdout, re.M)
    assert main
    path = program.with_suffix(".socket")
    padding = "PADDING=" + "-" * OUTER_FRAMES_SIZE
    command = ["qemu-aarch64", "-seed", "1", "-E", padding, "-L", sysroot, "-g", path, program]
    with subprocess.Popen([*command, *arguments]) as qemu:
        try:
            stub = Stub(path)
            with stub.channel:
                stub.run_to(int(main[1], 16))
                code = list_code(qemu.pid, (str(program), str(sysroot)))
                steps = follow_main(stub)
        finally:
            qemu.kill()

    event = Event(fields=USUAL | REGS_USER | STACK_USER, regs_mask=2**33 - 1)
    data = PerfData([event], machine="aarch64")
    data.build_ids = {file: build_id(file) for file, *_ in code}
    records = [data.comm(1, "app"), *(data.mmap(2, *mapping) for mapping in code)]
    records.append(data.mmap(2, "[stack]", steps[0].regs[SP] // PAGE * PAGE, PAGE))
    for time, step in enumerate(steps, 10):
        state = {"regs": step.regs, "stack": step.stack, "room": len(step.stack) + 8}
        records.append(data.sample(time, [step.regs[IP]], **state))
    output = program.with_suffix(".data")
    output.write_bytes(data.file(*records))
    return output, steps
