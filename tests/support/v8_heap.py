"""A small heap of V8 13.6's, with a stack of every kind of frame, in the space of fuzz-v8.c."""

import struct

BASE = 0x10000
ROW = 6  # of layouts.inc
ARM64 = 0x80  # the first row of layouts-arm64.inc
SHARED, WRAPPER, SCOPE, BYTECODE, CODE, STREAM, BYTES, SCRIPT = (
    282,
    195,
    280,
    186,
    187,
    192,
    196,
    167,
)
ARRAY, ONE_BYTE, JOINED, SLICED, THIN, EXTERNAL = 193, 8, 41, 43, 45, 34
MODULE = b"\0asm\1\0\0\0\7\5\1\1f\0\1\0\x0b\4name\1\4\1\2\1g"


def integer(value: int) -> int:
    return value << 32


def hash_block(block: bytes) -> int:
    low, high = (word ^ word >> 32 for word in struct.unpack("<2Q", block))
    return int((low * 0x9E3779B97F4A7C15 + high * 0xBF58476D1CE4E5B9) % 2**64 >> 32)


class Heap:
    def __init__(self) -> None:
        self.space = bytearray(320)
        self.maps: dict[int, int] = {}

    def put(self, *parts: int | bytes) -> int:
        """Returns the address of these words and bytes."""
        self.space += bytes(-len(self.space) % 16)
        address = BASE + len(self.space)
        for part in parts:
            self.space += part if isinstance(part, bytes) else struct.pack("<Q", part)
        return address

    def patch(self, address: int, word: int) -> None:
        struct.pack_into("<Q", self.space, address - BASE, word)

    def new(self, kind: int, *parts: int | bytes) -> int:
        if kind not in self.maps:
            self.maps[kind] = self.put(0, kind << 32) + 1
        return self.put(self.maps[kind], *parts) + 1

    def text(self, content: bytes) -> int:
        return self.new(ONE_BYTE, integer(len(content)), content)

    def array(self, content: bytes) -> int:
        return self.new(BYTES, integer(len(content)), content)

    def function(self, script: int, number: int, name: int) -> tuple[int, int]:
        """Its SharedFunctionInfo and its bytecode."""
        table = self.array(b"\1\4\7\x10")
        bytecode = self.new(BYTECODE, integer(8), 0, table, 0, 0, 0, 0, b"\x0b\1\0\x0b\1\1\x0e\x0e")
        scope = self.new(SCOPE, 7 << 12, 0, 0, integer(3), 0, self.text(b""), 0, name)
        return self.new(SHARED, bytecode, 0, scope, 0, script, 0, integer(number)), bytecode

    def code(self, kind: int, data: int, table: bytes) -> tuple[int, int]:
        """Its Code, and an address in it."""
        stream = self.new(STREAM, 0, 0, 0, bytes(range(32)))
        code = self.new(CODE, data, self.array(table), 0, stream, 0, integer(kind), 32)
        self.patch(stream + 7, code)
        return code, stream + 31 + 20

    def wasm(self) -> tuple[int, int]:
        """An instance, and an address in its second code, which is not in the tree yet."""
        module, start = self.put(bytes(376)), self.put(bytes(32))
        old, new = (self.put(module, start + 16 * n, 0, 0, 16, 0, 0, n + 1) for n in range(2))
        vector = self.put(new)
        self.patch(module + 240, self.put(self.put(MODULE), len(MODULE)))
        self.patch(module + 328, self.put(0, 0, 0, 0, start, old))
        self.patch(module + 360, vector)
        self.patch(module + 368, vector + 8)
        return self.put(bytes(264), self.put(0, self.put(0, 0, 0, self.put(module)))), start + 20


def make() -> bytes:
    heap = Heap()
    source = heap.new(EXTERNAL, integer(8), 0, heap.put("a\r\nb\u2028c\nd".encode("utf-16-le")))
    path = heap.new(SLICED, integer(12), heap.text(b"xfile:///a.js?b"), integer(1))
    script = heap.new(SCRIPT, source, heap.new(THIN, integer(12), path), 0, 0, 0, 0, 0, integer(9))
    joined = heap.new(JOINED, integer(3), heap.text(b"a."), heap.text(b"b"))
    outer, bytecode = heap.function(script, 1, joined)
    inner, _ = heap.function(script, 2, heap.text(b"inner"))

    members = [0, 0, 0, heap.new(ARRAY, integer(1), inner | 2), 0, 0, 0, heap.new(WRAPPER, outer)]
    data = heap.new(ARRAY, integer(9), *members, heap.array(struct.pack("<2Q", 8, 0)))
    _, optimised = heap.code(12, data, b"\1\4\x09\x80\x80\x80\x80\x10")
    code, baseline = heap.code(10, bytecode, b"\4\4\4\4\4")
    heap.patch(outer + 7, code)
    _, pattern = heap.code(3, 0, b"")
    instance, wasm = heap.wasm()

    key = (9 + 8 * 0x9E3779B1) % 2**31 + 1
    native, taken = b"", b""
    for pc, shared, script_key, number in (
        (pattern, 0, 0, 0),
        (optimised, outer, key, 1),
        (baseline, outer, key, 1),
        (wasm, instance, 2**32 - 1, 0),
        (BASE, inner, key, 2),
    ):
        context = 8 if shared == instance else script if shared else 2
        fp = heap.put(integer(66), bytecode, 0, script, context, 0, 0) + 40
        block = hash_block(heap.space[(pc - BASE) & -16 :][:16])
        native += struct.pack("<2H", pc - BASE, fp - BASE)
        taken += struct.pack("<2Q4I", fp, shared, script_key, number, pc, block)
    start = bytes([ROW]) + native.ljust(24, b"\0") + taken
    return start + heap.space[len(start) :]


def make_for_arm64() -> bytes:
    """A leaf in its prologue, and frames that go on in each of the ways to leave."""
    heap = Heap()
    stp_record, ldp_record, mov_fp_sp, mov_sp_fp = 0xA9BF7BFD, 0xA8C17BFD, 0x910003FD, 0x910003BF
    ldp_link, drop, cbz, bl, br, ret = (
        0xA8C17BFF,
        0x910043FF,
        0xB4000040,
        0x94000000,
        0xD61F0220,
        0xD65F03C0,
    )
    native = b""
    for words in (
        (cbz, br, stp_record, mov_fp_sp, bl),
        (mov_sp_fp, ldp_record, drop, ret),
        (drop, ldp_link, br),
        (cbz, bl, br),
    ):
        pc = heap.put(struct.pack(f"<{len(words)}I", *words))
        native += struct.pack("<2H", pc - BASE, heap.put(0, 2, 0, pc) + 16 - BASE)
    start = bytes([ARM64]) + native
    return start + heap.space[len(start) :]
