"""What the checks need of an ELF file, read with binutils and Capstone and so not as tacho does."""

import bisect
import functools
import mmap
import re
import struct
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

import capstone  # type: ignore

LONGEST_INSTRUCTION = 15
# The header that every linker writes: a 32-bit count, and 32-bit offsets from the header.
USUAL_EH_FRAME_HDR = bytes([1, 0x1B, 0x03, 0x3B])


class Segment(NamedTuple):
    kind: str
    offset: int
    address: int
    size: int
    flags: str


class Instruction(NamedTuple):
    address: int
    end: int
    mnemonic: str
    operand: str


class Binary:
    """Addresses are ELF addresses."""

    def __init__(self, path: str):
        self.path = path
        with open(path, "rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        mode = capstone.CS_MODE_32 if self.data[4] == 1 else capstone.CS_MODE_64
        self.decoder = capstone.Cs(capstone.CS_ARCH_X86, mode)
        self.segments = [
            Segment(kind, int(offset, 16), int(address, 16), int(size, 16), flags)
            for kind, offset, address, size, flags in self.readelf(
                "--segments", r"^ +(\w+) +(0x\w+) (0x\w+) 0x\w+ (0x\w+) 0x\w+ (...)"
            )
        ]
        self.loads = [segment for segment in self.segments if segment.kind == "LOAD"]

    def readelf(self, option: str, pattern: str) -> list[tuple[str, ...]]:
        command = ["readelf", "--wide", option, self.path]
        text = subprocess.run(command, capture_output=True, check=True).stdout.decode("latin-1")
        return re.findall(pattern, text, re.MULTILINE)

    def address_of(self, offset: int) -> int:
        for load in self.loads:
            if 0 <= offset - load.offset < load.size:
                return offset - load.offset + load.address
        return offset

    def is_code(self, address: int) -> bool:
        return any("E" in s.flags and 0 <= address - s.address < s.size for s in self.loads)

    def read(self, address: int, size: int) -> bytes:
        for load in self.loads:
            if 0 <= address - load.address < load.size:
                offset = address - load.address + load.offset
                return self.data[offset : min(offset + size, load.offset + load.size)]
        return b""

    def decode(self, start: int, end: int) -> Iterator[Instruction]:
        """Ends early at an instruction that Capstone does not know."""
        code = self.read(start, end - start)
        for address, size, mnemonic, operand in self.decoder.disasm_lite(code, start):
            # Without prefixes such as "notrack" and "bnd".
            yield Instruction(address, address + size, mnemonic.split()[-1], operand)

    def instruction_at(self, address: int) -> Instruction | None:
        return next(self.decode(address, address + LONGEST_INSTRUCTION), None)

    @functools.cached_property
    def unwind_index(self) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
        """The address of .eh_frame_hdr, and from there the offsets of functions and their FDEs."""
        for header in self.segments:
            if header.kind == "GNU_EH_FRAME" and self.read(header.address, 4) == USUAL_EH_FRAME_HDR:
                (count,) = struct.unpack_from("<I", self.data, header.offset + 8)
                table = struct.unpack_from(f"<{2 * count}i", self.data, header.offset + 12)
                return header.address, table[0::2], table[1::2]
        return 0, (), ()

    def function_at(self, address: int) -> range | None:
        """The code that the entry of .eh_frame for this address covers."""
        base, starts, entries = self.unwind_index
        index = bisect.bisect_right(starts, address - base) - 1
        if index < 0:
            return None
        (size,) = struct.unpack("<I", self.read(base + entries[index] + 12, 4))
        function = range(base + starts[index], base + starts[index] + size)
        return function if address in function else None

    @functools.cache
    def addresses_of(self, symbol: str) -> list[int]:
        rows = self.readelf("--symbols", rf"^ *\d+: (\w+) +(\w+) FUNC .* {re.escape(symbol)}$")
        return [int(address, 16) for address, _ in rows]

    @functools.cached_property
    def plts(self) -> list[range]:
        rows = self.readelf("--sections", r" \.plt +PROGBITS +(\w+) \w+ (\w+)")
        return [range(int(at, 16), int(at, 16) + int(size, 16)) for at, size in rows]

    @functools.cached_property
    def imports(self) -> dict[int, str]:
        """The symbol that the loader puts into each slot of the GOT."""
        rows = self.readelf("--relocs", r"^(\w+) +\w+ R_\w+(?:JUMP_SLOT|GLOB_DAT) +\w+ +([^@\s]+)")
        return {int(slot, 16): name for slot, name in rows}

    @functools.cached_property
    def exports(self) -> dict[str, list[int | None]]:
        """The address of each version of a symbol, or None where a resolver chooses it."""
        found: dict[str, list[int | None]] = {}
        pattern = r"^ *\d+: (\w+) +\w+ (FUNC|NOTYPE|IFUNC|<OS specific>: 10) .* \d+ ([^@\s]+)"
        for address, kind, name in self.readelf("--dyn-syms", pattern):
            is_plain = kind in ("FUNC", "NOTYPE")
            found.setdefault(name, []).append(int(address, 16) if is_plain else None)
        return found


@functools.cache
def binary_at(path: str) -> Binary | None:
    """None for what is no ELF file, such as generated code, the vdso or a deleted file."""
    try:
        with open(path, "rb") as file:
            if not path.startswith("/") or file.read(4) != b"\x7fELF":
                return None
    except OSError:
        return None
    return Binary(path)
