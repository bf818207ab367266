"""Makes the inputs that each fuzz target starts from. Usage: seeds.py TARGET FOLDER"""

import ctypes
import gzip
import itertools
import os
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import perf_data
import v8_heap
from perf_data import EVERY_FIELD, ZSTD_FRAME_HEADER, Event, PerfData, zstd_block
from pprof_file import Profile

ROOT = Path(__file__).resolve().parents[2]
TACHO = Path(os.environ.get("TACHO_BUILD", ROOT / "build")) / "tacho"
Seeds = Iterator[bytes]
KERNEL = 0xFFFFFFFF81000000
FOLDED = (
    "\ufeff# a comment\r\n\r\nsh;main;parse line;peek_[i];read;vfs_read_[k] 12\r\n"
    "node;[truncated];JS:*run_[j];[u8\\x3b 4]\t3.5\nno count\nidle 7"
)


def folded() -> Seeds:
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        yield (FOLDED + "\n\U0001f525;a 1 2\n").encode(encoding)
    yield 2 * gzip.compress(FOLDED.encode(), mtime=0)


def perf_scripts() -> Seeds:
    chains = (
        "# captured on : now\n# hostname : a\n# os release : 6.1\n"
        "a b   812/813   [003] U  2026-03-29 03:10:00.000001 12.000001:        250 cycles:u: \n"
        "\tffffffff81000010 f.isra.0+0x10 ([kernel.kallsyms])\n  ??:0\n"
        "\t              20 g+0x1\n  a.c:7 (discriminator 2) (inlined)\n"
        "\t              20 h@@V1+0x1 (/a (deleted))\n\t              30 j (/tmp/perf-1.map)\n\n"
        "a   812 12.000000002: PERF_RECORD_LOST lost 7\n"
    )
    yield from (chains.encode(), chains.encode("utf-16"))
    yield b"               a   812          1 cpu-clock:      7f206bb2eba0 f (/a)\n|1 f ();\n"


def pprof_profiles() -> Seeds:
    profile = Profile(("samples", "count"), ("cpu", "nanoseconds"), ("space", "bytes"))
    for number, value in ((9, 10**18), (10, 10**9), (12, 10**7)):
        profile.add(number, value)
    profile.add(14, "cpu")
    profile.add(11, profile.message("cpu", "microseconds"))
    ids = [
        profile.location("inner", "outer", mapping=profile.mapping(0, 99, 0, "/a", "ab12")),
        profile.location(mapping=profile.mapping(4096, 8192, 0, "/b", "cd34"), address=5000),
        profile.location("[truncated]"),
    ]
    profile.sample(ids, [1, 10**7, 5], {"pid": 7, "thread id": "8", "unit": "a", "job": "b"})
    profile.sample(ids[:2], [2, 0, 5], {"thread": "t", "host": "h"}, packed=False)
    yield from (bytes(profile), gzip.compress(bytes(profile), mtime=0))


def records(data: PerfData) -> list[bytes]:
    """One of each kind, slightly out of order."""
    last = len(data.events) - 1
    return [
        data.mmap(0, "[kernel.kallsyms]_text", KERNEL, 0x1000, KERNEL, pid=-1),
        data.mmap(0, "/lib/snd-pcm.ko", KERNEL + 0x2000, 0x1000, pid=-1),
        data.cgroup("/a.service"),
        data.comm(10, "shell"),
        data.mmap(11, "/none/shell", 0x1000, 0x3000),
        data.sample(15, [0x1100, 0x2200], [KERNEL + 8, KERNEL + 0x2008], stack=b"stack"),
        data.mmap(12, "//anon", 0x2000, 0x100),
        data.fork(13, 8),
        data.round(),
        data.ksymbol(16, "bpf_prog", KERNEL + 0x4000, 64),
        data.sample(17, [0x2010], [KERNEL + 0x4001], pid=8, event=last),
        data.sample(17, kernel=[KERNEL + 8], cookie=5),
        data.user_chain(18, 5, [0x1100, 0x2200]),
        data.lost(18, 2),
        data.round(),
        data.lost_total(3),
    ]


def perf_files() -> Seeds:
    for order in "<>":
        for events in ([Event()], [Event(fields=EVERY_FIELD), Event("faults", EVERY_FIELD)]):
            data = PerfData(
                events, order, build_ids={"/none/shell": 20 * "ab"}, clock=(10**18, 5)
            )
            yield data.file(*records(data))
            yield data.pipe(*records(data))
    data = PerfData([Event(fields=EVERY_FIELD)])
    yield data.file(data.sample(1, [0x1100], stack=b"stack", room=16384))
    plain = b"".join(records(data))
    first = data.compressed(ZSTD_FRAME_HEADER + zstd_block(plain[:100]))
    yield data.file(first, data.round(), data.compressed(zstd_block(plain[100:]), True))


def perf_files_with_real() -> Seeds:
    yield from perf_files()
    command = "perf record -q -N -B -z -g --no-bpf-event -o - true".split()
    try:
        recording = subprocess.run(command, capture_output=True).stdout
    except FileNotFoundError:
        return
    if recording:
        yield recording


def decompress_chunks(capture: bytes) -> bytes:
    zstd = ctypes.CDLL("libzstd.so.1")
    result, at = capture[:24], 24
    while at < len(capture):
        flags, stored_size, plain_size = struct.unpack_from("<HII", capture, at + 6)
        payload = capture[at + 52 :][:stored_size]
        if flags & 1:
            plain = ctypes.create_string_buffer(plain_size)
            sizes = ctypes.c_size_t(plain_size), ctypes.c_size_t(stored_size)
            zstd.ZSTD_decompress(plain, sizes[0], payload, sizes[1])
            payload = plain.raw
        header = bytearray(capture[at:][:52])
        struct.pack_into("<HI", header, 6, 0, plain_size)
        result += header + payload
        at += 52 + stored_size
    return result


def captures() -> Seeds:
    made = [
        subprocess.run(
            [TACHO, "import", "-", "-o", "-"], input=source, capture_output=True, check=True
        ).stdout
        for source in (FOLDED.encode(), next(perf_files()))
    ]
    made.append((ROOT / "tests" / "fixtures" / "waits.tacho").read_bytes())
    yield from made
    yield from map(decompress_chunks, made)
    yield decompress_chunks(made[0]) + decompress_chunks(made[1])


def rings() -> Seeds:
    for kind, fields in enumerate((perf_data.USUAL, EVERY_FIELD)):
        data = PerfData([Event(fields=fields)])
        start = struct.pack("<9Q", kind, 3800, 0, fields, 0, 0, 0xFF0FFF, 1, 1)
        yield start + b"".join(records(data))
    yield struct.pack("<9Q", 2, 4088, 4088, 0, 0, 0, 0, 0, 0) + struct.pack("<II16x", 13, 9)


def perf_maps() -> Seeds:
    yield b"100 200 JS:*first one\r\n0x200 0x1000 second\nbad\n100 200 again\n1100 ffffffff x\n"


def jitdumps() -> Seeds:
    def record(kind: int, time: int, body: bytes) -> bytes:
        return struct.pack("<IIQ", kind, 16 + len(body), time) + body

    lines = struct.pack("<QQQII", 0x100, 2, 0x110, 7, 0) + b"a.js\0"
    lines += struct.pack("<QII", 0x220, 9, 0) + b"\xff\0"
    load = struct.pack("<IIQQQQ", 7, 7, 0x100, 0x100, 0x400, 1) + b"first\0code"
    move = struct.pack("<IIQQQQQ", 7, 7, 0x100, 0x100, 0x1000, 0x400, 1)
    body = (
        record(2, 1, lines) + record(0, 2, load) + record(1, 0x800, move) + record(0, 0x900, load)
    )
    for padding, flags in ((0, 0), (0xDEADBEEF, 1)):
        yield struct.pack("<6IQQ", 0x4A695444, 1, 40, 62, padding, 7, 1, flags) + body


def go_table(magic: int, word: str) -> bytes:
    """One function at 0x1000, with a call inlined into its second half."""
    is_old, has_offsets = magic == 0xFFFFFFFB, magic < 0xFFFFFFFA
    entry, start = ("I", 0) if has_offsets else (word, 0x1000)
    names, units, values, tree, index, record = 160, 192, 208, 224, 256, 320
    name, base, values_base = (names, 0, values) if is_old else (0, index, 0)
    rows = struct.pack(f"<3{entry}", start, record - base, start + 0x100)
    header = struct.pack(f"<IHBB{word}", magic, 0, 1, struct.calcsize(word), 1)
    if is_old:
        header += rows + struct.pack("<I", units)
    else:
        words = [1, *([0x1000] if has_offsets else []), names, units, names, values, index]
        header += struct.pack(f"<{len(words)}{word}", *words)
    function = struct.pack(f"<{entry}I8x4I", start, name, *3 * [values_base + 1], 3)
    function += bytes(8 if magic == 0xFFFFFFF1 else 4) + bytes([0, 0, 0, 4])
    function += struct.pack("<7I", 0, 0, 8, 0, 0, 0, tree)
    parts = {
        0: header,
        names: b"main.outer\0main.inner\0a.go\0",
        units: struct.pack("<2I", 22, 22),
        values: bytes([0, 4, 0x80, 2, 0, 0, 0, 0, 0, 0x40, 2, 0x7F, 0]),
        tree: struct.pack("<5I", 0, 11, 4, 11, 4),
        index: rows,
        record: function,
    }
    table = b""
    for offset, part in parts.items():
        table = table.ljust(offset, b"\0") + part
    return table


def go_tables() -> Seeds:
    for magic in (0xFFFFFFFB, 0xFFFFFFFA, 0xFFFFFFF0, 0xFFFFFFF1):
        yield from (go_table(magic, word) for word in "IQ")


def language_stacks() -> Seeds:
    """Three frames of each language in two runs, placed by count and by address."""
    texts = [(b"name", 0), ("größe.py".encode("utf-32-le"), 4), (b"\x80\0\xe9\2\xf0\x42\1", 0)]
    heap = bytes(8) + b"".join(struct.pack("<IHH32s", len(b), width, 0, b) for b, width in texts)
    for choice in range(16):
        head = struct.pack("<4Q3IHBB", 1, 1, 0, 8, 3, 4, len(heap), 3, choice & 1, 0)
        places = [(0, 8), (70 * (choice & 4 > 0), 1), (200 * (choice & 4 > 0), 1)]
        frames = b"".join(struct.pack("<Q6I", at, 8, 48, 88, 5, 1, flags) for at, flags in places)
        yield struct.pack("<Q", 0xF2130103 << 8 | choice) + head + frames + heap


def jvms() -> Seeds:
    """An interpreted method that a compiled one has called, in the space of fuzz-hotspot.c."""
    folder = ROOT / "symbolizer/runtimes/hotspot"
    header = (folder / "layout.h").read_text()
    n_variables = len(re.findall(r"^  TACHO_JVM_\w+,", (folder / "jvm.h").read_text(), re.M)) - 1
    members = re.findall(r"\w+", " ".join(re.findall(r"^  TachoJvmField ([^;]*);", header, re.M)))
    given = """vm_version 0 1  block_is_used 0 1  blob_name 0 2  blob_size 2 2  blob_code_offset 4 1
        blob_frame_size 5 1  method 6 2  compile_id 8 1  stubs_offset 10 2  metadata_offset 12 1
        scopes_offset 13 1  calls_offset 14 1  dependencies_offset 15 1  call_offset 0 1
        call_scope 1 1  const_method 0 2  pool 0 2  method_flags 2 1  n_method_words 3 1
        code_size 4 1  name_index 5 1  pool_tags 0 2  pool_class 2 2  pool_length 4 1
        pool_source_index 5 1  class_name 0 2  symbol_length 0 1  symbol_bytes 1 1  block_type 0 7
        nmethod_type 0 31  call_type 0 1  const_method_type 0 7  pool_type 0 7"""
    fields = {name: (int(a), int(b)) for name, a, b in re.findall(r"(\w+) (\d+) (\d+)", given)}
    layout = b"".join(bytes(fields.get(name, (0, 0))) for name in members)
    places = (1032, 512, 0), (1032, 512, 1), (1234, 608, 1), (1230, 608, 0), (1240, 608, 0)
    for (ip, sp, in_call), is_arm64 in itertools.product(places, (False, True)):
        regs = [0] * 6 + [592, sp] + [0] * 5 + [361, 0, 0, ip]
        if is_arm64:
            regs = [0] * 22 + [361, 0, 616, 0, 0, 0, 0, 592, 1400, sp, ip]
        rest = struct.pack(f"<{n_variables}xHBHB{len(regs)}HB", 300, 100, 1400, 1, *regs, in_call)
        start = (b"\x87" if is_arm64 else b"\x09") + layout + rest
        space = bytearray(start.ljust(1600, b"\0"))
        for at, part in {
            300: b"\0\0\1\2\3",
            320: b"nmethod",
            336: struct.pack("<H14xH4B10x4B", 352, 400, 1, 4, 8, 1, 9, 0xFF, 2, 2),
            400: struct.pack("<2H2B10x2Q", 440, 448, 3, 2, 456, 472),
            440: struct.pack("<3B5xH6x16s16s", 0, 1, 1, 488, b"\3run", b"\6A.java"),
            488: b"\x0fp/A$$Lambda$1+0x",
            520: struct.pack(
                "<2Q32x5Q24xQ", 361, 616 if is_arm64 else 361, 336, 0, 608, 0, 1234, 1400
            ),
            # cbz, then on one path bl, ldp x29, x30, add sp and ret
            1240: struct.pack("<5I", 0xB4000040, 0x94000010, 0xA9417BFD, 0x910083FF, 0xD65F03C0),
            1152: struct.pack(
                "<B7x2H2BH2BH4B", 1, 320, 380, 64, 4, 336, 7, 0, 370, 200, 208, 220, 228
            ),
            1360: struct.pack("<Q4B8x2B", 336, 0, 0, 1, 2, 10, 1),
        }.items():
            space[at : at + len(part)] = part
        yield bytes(space)


def proc_maps() -> Seeds:
    yield Path("/proc/self/maps").read_bytes()[:1500]
    yield b"1000-2000 rwxp 00000000 00:00 0 \n3000-4000 r-xs 00001000 00:01 7  /a\\012b (deleted)\n"


def replies() -> Seeds:
    """A right answer to each request of fuzz-replies.c."""
    frames = struct.pack("<" + 4 * "QII", 1, 0, 3, 2, 1, 0, 3, 2, 1, 4, 9, 2)
    answers = [
        (0, struct.pack("<Q", 3)),
        (1, struct.pack("<IB", 1, 1) + b"00ff\0"),
        (2, struct.pack("<QI", 3, 0) + frames),
        (3, struct.pack("<QIQ", 4, 0, 0) + b"in\0a.c\0\7\0\0\0time:1\0()\0\0\0out" + bytes(10)),
        (3, struct.pack("<QIQ", 5, 4, 0x100)),
        (5, bytes(88) + struct.pack("<II40s", 1, 0, b"Python 3.7")),
        (6, struct.pack("<IIB", 1, 7, 3) + b"main\0a.py\0"),
        (2, struct.pack("<QI", 7, 3) + frames[32:] + struct.pack("<QII", 8, 1, 4)),
        (2, struct.pack("<QI", 9, 8) + frames[:16]),
        (0, struct.pack("<Q", 10)),
        (8, struct.pack("<QBQB", 10, 0, 0x100, 5) + b"call 0x0\0" + bytes(8) + b"f\0"),
    ]
    stream = b"".join(struct.pack("<II", kind, len(body)) + body for kind, body in answers)
    yield from (first + stream for first in (b"\2", b"\xff"))


def line_tables() -> Seeds:
    """DWARF 5 headers in the 32-bit and 64-bit formats, with one folder and two files."""
    for length, offset in (bytes(4), bytes(4)), (b"\xff" * 4 + bytes(8), bytes(8)):
        program = b"\1\1\1\xfb\x0e\x0d" + bytes(12)
        folders = b"\1\1\x08\1/src\0"
        files = b"\3\1\x1f\2\x0f\5\x1e\2" + (offset + b"\0" + bytes(range(16))) * 2
        yield length + b"\5\0\x08\0" + offset + program + folders + files


def btf_files() -> Seeds:
    """A type of a future kind, a union, and a struct that has the union as a nameless member."""
    types = [0, 20 << 24 | 1, 0, 0, 0, 5 << 24 | 1, 8, 9, 0, 0]
    types += [1, 4 << 24 | 2, 16, 6, 0, 0, 0, 2, 64]
    header = [0x1EB9F, 32, 0, 76, 160, 13, 76, 84]
    yield struct.pack("<48I", *header, *types, *21 * [4 << 8]) + b"\0task\0mm\0pid\0"


def functions() -> Seeds:
    """Each makes a frame, calls, loops and returns. The length modulo 4 picks the processor."""
    arm64 = [0xD503233F, 0xA9BE7BFD, 0x910003FD, 0xD10103FF, 0x94000006, 0xB5FFFFE0, 0x910003BF]
    arm64 += [0xA8C27BFD, 0xD50323BF, 0xD65F03C0, 0x90000010, 0xF9400211, 0xD61F0220]
    yield struct.pack(f"<{len(arm64)}I", *arm64)
    x86 = bytes.fromhex("55 4889e5 4883ec40 e806000000 85c0 75f7 c9 c3 ffe0")
    yield x86
    yield x86 + b"\x90"


def libraries() -> Seeds:
    """Small ones, whose code lies in the first kilobyte."""
    command = "gcc -xc - -O2 -fPIC -shared -nostdlib -Wl,-z,noseparate-code,-z,norelro".split()
    source = b"int far (void); int near (void) { return far () + 1; }"
    for flags in (
        "",
        "-m32 -Wl,--hash-style=sysv",
        "-Wl,--no-eh-frame-hdr,-z,ibtplt",
        "-g1 -fno-asynchronous-unwind-tables",
    ):
        with tempfile.NamedTemporaryFile() as library:
            subprocess.run([*command, *flags.split(), "-o", library.name], input=source, check=True)
            yield Path(library.name).read_bytes()


def settings() -> Seeds:
    shipped = (ROOT / "data" / "tachod.conf").read_bytes()
    yield re.sub(rb"(?m)^#(?=\w+=)|^# .*\n", b"", shipped)
    yield '\ufeffDirectory = "/a b" ; why\r\n'.encode()


def symbols() -> Seeds:
    yield from b"scan.isra.0.cold __solver_MOD_relax camlM__$2b_83 eqX5B___app_u3@V1".split()
    yield from b"base_GHCziBase_zpzp_info Main_ZC_con_info solve._omp_fn.1".split()


def task_names() -> Seeds:
    yield b"/lxc/105/ns/user.slice/user@1.service/_cpu.service/a.slice:crio:" + 64 * b"a"
    yield b"/machine.slice/machine-a\\x2db.scope/payload/lxc.payload.c/init.scope"
    yield b"/bin/sh\0-e\0./payment-service-worker\0"
    yield b"/kubepods.slice/kubepods-pod" + 36 * b"a" + b".slice/libpod_pod_" + 64 * b"b"
    yield b" 0/lib/cc1\0" + 900 * b"-I/x\0" + b"--token\0x\0src/a.c\0"
    yield b'[{"id": "a\\"", "names": ["web"], "more": {"n": [1, null]}}]'


def timestamps() -> Seeds:
    spellings = (
        "now|today|yesterday|tomorrow|-5min|+1h 30m|1 hour ago|03:10|2026-03-29 02:30:15.5|"
        "2026-10-25T02:30:00+02:00|Fri 2026-12-25 03:10 UTC|@1700000000.25|1.5 GiB|2 weeks left"
    )
    yield from (text.encode() for text in spellings.split("|"))


def command_lines() -> Seeds:
    yield b"env\nDB_PASSWORD=a b\napp\n--api-key\nx\npostgres://me:p@ss@db:5432/x?token=1&a=2"
    yield b"sh\n-c\nKEY='a b' mysql -px; curl -u a:b -H \"Authorization: Bearer $(cat x)\""
    yield b'sshpass\n-p\nx\n{\\"secret\\" : \\"a\\"}\nPASSWORD \'x\'\n--user=a:b'
    yield b"sshd-auth: a@auth:b --key 'c' --db x://u:1/p@h\nu[pass][0]=x\nauth:1\nPASSWORD E'x'"


def answers() -> Seeds:
    yield b"\xef\xbb\xbf# ours\r\nme:secret\r\napi-key: a b\nBearer token\n"
    yield b"\x0a\x07\x08\x02\x12\x03old\x12\x04busy"


MAKERS: dict[str, Callable[[], Seeds]] = {
    "btf": btf_files,
    "capture": captures,
    "dwarf-md5": line_tables,
    "elf-tables": libraries,
    "folded": folded,
    "go-table": go_tables,
    "hotspot": jvms,
    "machine-code": functions,
    "jitdump": jitdumps,
    "language-stack": language_stacks,
    "perf-data": perf_files_with_real,
    "perf-map": perf_maps,
    "perf-script": perf_scripts,
    "pprof": pprof_profiles,
    "proc-maps": proc_maps,
    "push": answers,
    "replies": replies,
    "ring": rings,
    "secrets": command_lines,
    "settings": settings,
    "symbol": symbols,
    "task-names": task_names,
    "timestamp": timestamps,
    "v8": lambda: iter([v8_heap.make(), v8_heap.make_for_arm64()]),
}


def write(target: str, folder: Path) -> list[Path]:
    """Writes the seeds of a target, and the inputs that once made it fail."""
    inputs = {f"seed-{number}": seed for number, seed in enumerate(MAKERS[target]())}
    for finding in (ROOT / "tests" / "fuzz" / "findings" / target).glob("*"):
        inputs[finding.name] = finding.read_bytes()
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in inputs.items():
        (folder / name).write_bytes(data)
    return [folder / name for name in inputs]


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
