"""Writes the kinds of perf.data that this machine's perf cannot: foreign, old, odd or hostile."""

import struct
from dataclasses import dataclass, field

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID = (1 << n for n in range(10))
RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT, DATA_SRC = (1 << n for n in range(10, 16))
IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP = (1 << n for n in range(16, 22))
USUAL = IP | TID | TIME | CALLCHAIN | PERIOD | IDENTIFIER
EVERY_FIELD = (1 << 24) - 1

KERNEL_MODE, USER_MODE = 1, 2
KERNEL_MARK, USER_MARK = 2**64 - 128, 2**64 - 512
ATTR_SIZE = 128
BUILD_IDS, HOST, RELEASE, MACHINE, EVENT_NAMES, CLOCK = 2, 3, 4, 6, 12, 29
ZSTD_FRAME_HEADER = bytes.fromhex("28b52ffd0038")


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def zstd_block(data, repeat=None):
    """A block that is not the last: DATA as it is, or its one byte REPEAT times."""
    header = len(data) << 3 if repeat is None else repeat << 3 | 2
    return header.to_bytes(3, "little") + data


@dataclass
class Event:
    name: str = "cpu-clock"
    fields: int = USUAL
    regs_mask: int = 0xFF0FFF
    sample_id_all: bool = True


@dataclass
class PerfData:
    """Each method that makes a record returns its bytes; `file` and `pipe` put them together."""

    events: list = field(default_factory=lambda: [Event()])
    order: str = "<"
    host: str = "elsewhere"
    machine: str = "x86_64"
    build_ids: dict = field(default_factory=dict)
    clock: tuple = ()  # one moment, as wall time and on the records' clock

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def _join(self, parts, event=0):
        return b"".join(data for flag, data in parts if self.events[event].fields & flag)

    def _stamped(self, kind, body, pid, time, misc=USER_MODE):
        one = self.pack("Q", 1)
        trailer = [(TID, self.pack("ii", pid, pid)), (TIME, self.pack("Q", time)), (ID, one)]
        trailer += [(STREAM_ID, one), (CPU, bytes(8)), (IDENTIFIER, one)]
        stamp = self._join(trailer) if self.events[0].sample_id_all else b""
        return self.record(kind, body + stamp, misc)

    def comm(self, time, name, pid=7):
        return self._stamped(3, self.pack("ii", pid, pid) + padded(name), pid, time, 1 << 13)

    def fork(self, time, pid, parent=7):
        return self._stamped(7, self.pack("iiiiQ", pid, parent, pid, parent, time), pid, time)

    def mmap(self, time, path, start, size, offset=0, pid=7):
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + padded(str(path))
        return self._stamped(1, body, pid, time, KERNEL_MODE if pid == -1 else USER_MODE)

    def lost(self, time, count):
        return self._stamped(2, self.pack("QQ", 1, count), 7, time)

    def lost_total(self, count):
        return self._stamped(13, self.pack("Q", count), 0, 0)

    def ksymbol(self, time, name, start, size):
        return self._stamped(17, self.pack("QIHH", start, size, 1, 0) + padded(name), 0, time)

    def cgroup(self, path):
        return self._stamped(19, self.pack("Q", 99) + padded(path), 0, 0)

    def build_id(self, path, hex_id):
        value = bytes.fromhex(hex_id)
        body = self.pack("i20sB3x", -1, value, len(value)) + padded(str(path))
        return self.record(67, body, 1 << 15 | USER_MODE)

    def round(self):
        return self.record(68)

    def sample(self, time, user=(), kernel=(), pid=7, event=0, stack=b"", room=64, raw=4):
        """USER and KERNEL are call chains, leaf first. STACK is copied into ROOM bytes."""
        chain = [*([KERNEL_MARK, *kernel] if kernel else []), *([USER_MARK, *user] if user else [])]
        address = [*kernel, *user, 0][0]
        n_regs = bin(self.events[event].regs_mask).count("1")
        regs = [0x7FFC0000 if number == 7 else address for number in range(n_regs)]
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
            (PERIOD, self.pack("Q", 1000)),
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
        return self.record(9, self._join(parts, event), KERNEL_MODE if kernel else USER_MODE)

    def compressed(self, stream, second_kind=False):
        """One piece of the zstd STREAM that all compressed records form together."""
        if not second_kind:
            return self.record(81, stream)
        return self.record(83, self.pack("Q", len(stream)) + stream + bytes(-len(stream) % 8))

    def _attr(self, event):
        # Bit fields start at the other end of the word on a big-endian machine.
        flags = event.sample_id_all << (18 if self.order == "<" else 63 - 18)
        start = self.pack("IIQQQQQ", 1, ATTR_SIZE, 0, 1000, event.fields, 0, flags)
        end = self.pack("32xQIiQ", event.regs_mask, 0, 0, 1)
        return (start + end).ljust(ATTR_SIZE, b"\0")

    def _text(self, text):
        return self.pack("I", len(padded(text))) + padded(text)

    def _features(self):
        names = self.pack("II", len(self.events), ATTR_SIZE)
        for number, event in enumerate(self.events, 1):
            names += self._attr(event) + self.pack("I", 1) + self._text(event.name)
            names += self.pack("Q", number)
        return {
            BUILD_IDS: b"".join(self.build_id(*pair) for pair in self.build_ids.items()),
            HOST: self._text(self.host),
            RELEASE: self._text("4.4.0"),
            MACHINE: self._text(self.machine),
            EVENT_NAMES: names,
            **({CLOCK: self.pack("IIQQ", 1, 1, *self.clock)} if self.clock else {}),
        }

    def _start(self, size):
        return self.pack("QQ", int.from_bytes(b"PERFILE2", "little"), size)

    def file(self, *records):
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

    def pipe(self, *records):
        attrs = [
            self.record(64, self._attr(event) + self.pack("Q", number))
            for number, event in enumerate(self.events, 1)
        ]
        features = [
            self.record(80, self.pack("Q", bit) + section)
            for bit, section in self._features().items()
        ]
        return b"".join([self._start(16), *attrs, *features, *records])
