"""Writes captures as capture-format.md describes them, with any weights and description."""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

START_NS = 1_700_000_000 * 10**9


@dataclass(frozen=True)
class Sample:
    """Its frames, outermost first, lie in /opt/PROGRAM. TIME counts nanoseconds from START_NS."""

    time: int
    frames: tuple[str, ...]
    weight: int = 10**6
    kind: str = "cpu-clock"
    program: str = "app"
    pid: int = 7
    cpu: int = 0
    cgroup: str = "/"
    host: str = "here"
    end: int = 0


def varints(*numbers: int) -> bytes:
    data = bytearray()
    for number in numbers:
        while number > 127:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
    return bytes(data)


def strings(*texts: str) -> bytes:
    return b"".join(text.encode() + b"\0" for text in texts)


def with_checksum(header: bytes) -> bytes:
    return header + struct.pack("<I", zlib.crc32(header))


def chunk(kind: int, columns: list[bytes], first: int = 0, last: int = 0) -> bytes:
    data = varints(len(columns), *map(len, columns)) + b"".join(columns)
    fields = (b"TCHK", kind, 0, len(data), len(data), 1, first, last, 0, zlib.crc32(data))
    return with_checksum(struct.pack("<4sHHIIIqqqI", *fields)) + data


class Table(dict[object, int]):
    """Numbers its entries from 1, and keeps the columns that define them."""

    def __init__(self, columns: list[bytes]) -> None:
        self.columns = columns

    def add(self, first_column: int, *values: bytes) -> int:
        if values not in self:
            self[values] = len(self) + 1
            for column, value in enumerate(values, first_column):
                self.columns[column] += value
        return self[values]


def write(
    path: Path, samples: list[Sample], notes: dict[str, str] | None = None, **description: str
) -> Path:
    """SAMPLES are in time order."""
    defined, events = [b""] * 11, [b""] * 6
    texts, files, symbols, locations, tasks = (Table(defined) for _ in range(5))
    stacks: dict[tuple[int, int], int] = {}

    def text(value: str) -> int:
        return texts.add(1, strings(value))

    previous = samples[0].time
    for sample in samples:
        stack, file = 0, files.add(2, varints(text(f"/opt/{sample.program}"), 0, 0))
        for name in sample.frames:
            symbol = symbols.add(3, varints(text(name) + 1), varints(0, 0, 0))
            location = locations.add(5, varints(file, 0, 0), varints(32), varints(symbol + 1))
            if (stack, location) not in stacks:
                stacks[stack, location] = len(stacks) + 1
                defined[8] += varints(len(stacks) - stack)
                defined[9] += varints(location + 1)
            stack = stacks[stack, location]
        names = map(text, (sample.program, sample.program, sample.cgroup, sample.host))
        task = tasks.add(10, varints(2 * sample.pid, 0, 0, *names))
        details = varints(text(sample.kind), sample.weight, 1, sample.end)
        values = [
            *map(varints, (0, 2 * (sample.time - previous), task, sample.cpu, stack)),
            details,
        ]
        events = [column + value for column, value in zip(events, values)]
        previous = sample.time
    for count in (len(texts), len(files), len(symbols), len(locations), len(stacks), len(tasks)):
        defined[0] += varints(1, count)
    pairs = [b"".join(strings(*pair) for pair in of.items()) for of in (description, notes or {})]
    path.write_bytes(
        with_checksum(b"\x89TACHO\r\n" + struct.pack("<III", 1, 0, 0))
        + chunk(1, pairs)
        + chunk(2, defined)
        + chunk(3, events, START_NS + samples[0].time, START_NS + previous)
        + chunk(4, [])
    )
    return path
