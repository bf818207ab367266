"""Writes the kinds of perf.data that this machine's perf cannot: foreign, old, odd or hostile."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID = (1 << n for n in range(10))
RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT, DATA_SRC = (1 << n for n in range(10, 16))
IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP = (1 << n for n in range(16, 22))
USUAL = IP | TID | TIME | CALLCHAIN | PERIOD | IDENTIFIER
EVERY_FIELD = (1 << 24) - 1

KERNEL_MODE, USER_MODE = 1, 2
KERNEL_MARK, USER_MARK, DEFERRED_MARK = 2**64 - 128, 2**64 - 512, 2**64 - 640
ATTR_SIZE = 128
BUILD_IDS, HOST, RELEASE, MACHINE, EVENT_NAMES, CLOCK = 2, 3, 4, 6, 12, 29
ZSTD_FRAME_HEADER = bytes.fromhex("28b52ffd0038")


def padded(text: str) -> bytes:
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def zstd_block(data: bytes, repeat: int | None = None) -> bytes:
    """A block that is not the last: DATA as it is, or its one byte REPEAT times."""
    header = len(data) << 3 if repeat is None else repeat << 3 | 2
    return header.to_bytes(3, "little") + data


@dataclass
class Event:
    name: str = "cpu-clock"
    fields: int = USUAL
    regs_mask: int = 0xFF0FFF
    sample_id_all: bool = True
    exclude_callchain_user: bool = False
    exclude_kernel: bool = False


@dataclass
class PerfData:
    """Each method that makes a record returns its bytes; `file` and `pipe` put them together."""

    events: list[Event] = field(default_factory=lambda: [Event()])
    order: str = "<"
    host: str = "elsewhere"
    machine: str = "x86_64"
    release: str = "4.4.0"
    build_ids: dict[str | Path, str] = field(default_factory=dict)
    clock: tuple[int, ...] = ()  # one moment, as wall time and on the records' clock

    def pack(self, layout: str, *values: int | bytes) -> bytes:
        return struct.pack(self.order + layout, *values)

    def record(self, kind: int, body: bytes = b"", misc: int = 0) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def _join(self, parts: list[tuple[int, bytes]], event: int = 0) -> bytes:
        return b"".join(data for flag, data in parts if self.events[event].fields & flag)

    def _stamped(self, kind: int, body: bytes, pid: int, time: int, misc: int = USER_MODE) -> bytes:
        one = self.pack("Q", 1)
        trailer = [(TID, self.pack("ii", pid, pid)), (TIME, self.pack("Q", time)), (ID, one)]
        trailer += [(STREAM_ID, one), (CPU, bytes(8)), (IDENTIFIER, one)]
        stamp = self._join(trailer) if self.events[0].sample_id_all else b""
        return self.record(kind, body + stamp, misc)

    def comm(self, time: int, name: str, pid: int = 7) -> bytes:
        return self._stamped(3, self.pack("ii", pid, pid) + padded(name), pid, time, 1 << 13)

    def fork(self, time: int, pid: int, parent: int = 7) -> bytes:
        return self._stamped(7, self.pack("iiiiQ", pid, parent, pid, parent, time), pid, time)

    def mmap(
        self, time: int, path: str | Path, start: int, size: int, offset: int = 0, pid: int = 7
    ) -> bytes:
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + padded(str(path))
        return self._stamped(1, body, pid, time, KERNEL_MODE if pid == -1 else USER_MODE)

    def lost(self, time: int, count: int) -> bytes:
        return self._stamped(2, self.pack("QQ", 1, count), 7, time)

    def lost_total(self, count: int) -> bytes:
        return self._stamped(13, self.pack("Q", count), 0, 0)

    def ksymbol(self, time: int, name: str, start: int, size: int) -> bytes:
        return self._stamped(17, self.pack("QIHH", start, size, 1, 0) + padded(name), 0, time)

    def cgroup(self, path: str) -> bytes:
        return self._stamped(19, self.pack("Q", 99) + padded(path), 0, 0)

    def build_id(self, path: str | Path, hex_id: str) -> bytes:
        value = bytes.fromhex(hex_id)
        body = self.pack("i20sB3x", -1, value, len(value)) + padded(str(path))
        return self.record(67, body, 1 << 15 | USER_MODE)

    def user_chain(self, time: int, cookie: int, chain: Sequence[int], pid: int = 7) -> bytes:
        return self._stamped(
            22, self.pack(f"QQ{len(chain)}Q", cookie, len(chain), *chain), pid, time
        )

    def round(self) -> bytes:
        return self.record(68)

    def sample(
        self,
        time: int,
        user: Sequence[int] = (),
        kernel: Sequence[int] = (),
        pid: int = 7,
        event: int = 0,
        stack: bytes = b"",
        room: int = 64,
        raw: int = 4,
        cookie: int = 0,
        regs: Sequence[int] = (),
        exact: bool = False,
        period: int = 1000,
    ) -> bytes:
        """USER and KERNEL are call chains, leaf first. STACK is copied into ROOM bytes.
        With a COOKIE the user's chain is deferred. An EXACT sample is of a precise event."""
        chain = [KERNEL_MARK, *kernel] if kernel else []
        chain += [DEFERRED_MARK, cookie] if cookie else [USER_MARK, *user] if user else []
        address = [*kernel, *user, 0][0]
        n_regs = bin(self.events[event].regs_mask).count("1")
        regs = regs or [0x7FFC0000 if number == 7 else address for number in range(n_regs)]
        word, identity = self.pack("Q", 0x5A5A), self.pack("Q", event + 1)
        parts = [
            (IDENTIFIER, identity),
            (IP, self.pack("Q", address)),
            (TID, self.pack("ii", pid, pid)),
            (TIME, self.pack("Q", time)),
            (ADDR, word),
            (ID, identity),
            (STREAM_ID, word),
            (CPU, self.pack("II", 3, 0)),
            (PERIOD, self.pack("Q", period)),
            (READ, word),
            (CALLCHAIN, self.pack(f"Q{len(chain)}Q", len(chain), *chain)),
            (RAW, self.pack("I", raw) + bytes(raw)),
            (BRANCH_STACK, self.pack("Q", 2) + 6 * word),
            (REGS_USER, self.pack(f"Q{n_regs}Q", 2, *regs)),
            (STACK_USER, self.pack(f"Q{room}sQ", room, stack, len(stack))),
            (WEIGHT, word),
            (DATA_SRC, word),
            (TRANSACTION, word),
            (REGS_INTR, self.pack("QQ", 2, 0)),
            (PHYS_ADDR, word),
            (CGROUP, self.pack("Q", 99)),
            (1 << 22, word),
            (1 << 23, word),
            (AUX, self.pack("Q", 8) + word),
        ]
        misc = exact << 14 | (KERNEL_MODE if kernel else USER_MODE)
        return self.record(9, self._join(parts, event), misc)

    def compressed(self, stream: bytes, second_kind: bool = False) -> bytes:
        """One piece of the zstd STREAM that all compressed records form together."""
        if not second_kind:
            return self.record(81, stream)
        return self.record(83, self.pack("Q", len(stream)) + stream + bytes(-len(stream) % 8))

    def _attr(self, event: Event) -> bytes:
        # Bit fields start at the other end of the word on a big-endian machine.
        bits = {5: event.exclude_kernel, 18: event.sample_id_all, 22: event.exclude_callchain_user}
        flags = sum(on << (bit if self.order == "<" else 63 - bit) for bit, on in bits.items())
        start = self.pack("IIQQQQQ", 1, ATTR_SIZE, 0, 1000, event.fields, 0, flags)
        end = self.pack("32xQIiQ", event.regs_mask, 0, 0, 1)
        return (start + end).ljust(ATTR_SIZE, b"\0")

    def _text(self, text: str) -> bytes:
        return self.pack("I", len(padded(text))) + padded(text)

    def _features(self) -> dict[int, bytes]:
        names = self.pack("II", len(self.events), ATTR_SIZE)
        for number, event in enumerate(self.events, 1):
            names += self._attr(event) + self.pack("I", 1) + self._text(event.name)
            names += self.pack("Q", number)
        return {
            BUILD_IDS: b"".join(self.build_id(*pair) for pair in self.build_ids.items()),
            HOST: self._text(self.host),
            RELEASE: self._text(self.release),
            MACHINE: self._text(self.machine),
            EVENT_NAMES: names,
            **({CLOCK: self.pack("IIQQ", 1, 1, *self.clock)} if self.clock else {}),
        }

    def _start(self, size: int) -> bytes:
        return self.pack("QQ", int.from_bytes(b"PERFILE2", "little"), size)

    def file(self, *records: bytes) -> bytes:
        data, features, count = b"".join(records), self._features(), len(self.events)
        ids = self.pack(f"{count}Q", *range(1, count + 1))
        attrs = b"".join(
            self._attr(event) + self.pack("QQ", 104 + 8 * index, 8)
            for index, event in enumerate(self.events)
        )
        data_at = 104 + len(ids) + len(attrs)
        header = self._start(104) + self.pack("QQQ", ATTR_SIZE + 16, 104 + len(ids), len(attrs))
        header += self.pack("QQ16xQ24x", data_at, len(data), sum(1 << bit for bit in features))
        table, offset = b"", data_at + len(data) + 16 * len(features)
        for section in features.values():
            table += self.pack("QQ", offset, len(section))
            offset += len(section)
        return header + ids + attrs + data + table + b"".join(features.values())

    def pipe(self, *records: bytes) -> bytes:
        attrs = [
            self.record(64, self._attr(event) + self.pack("Q", number))
            for number, event in enumerate(self.events, 1)
        ]
        features = [
            self.record(80, self.pack("Q", bit) + section)
            for bit, section in self._features().items()
        ]
        return b"".join([self._start(16), *attrs, *features, *records])
