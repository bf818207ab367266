"""perf.data from other machines and times, damaged, or hostile. None of this needs perf."""

import gzip
import json
import os
import re
import struct

import perf_data
import pytest
from harness import build, events, info, parse_folded, run, stacks, tacho, tacho_capped
from perf_data import EVERY_FIELD, USUAL, ZSTD_FRAME_HEADER, Event, PerfData, zstd_block

BASE = 0x555500000000
KERNEL = 0xFFFFFFFF81000000
OTHER_ID = 20 * "5a"


class Program:
    """The program `shares`, as if mapped at BASE."""

    def __init__(self, path):
        self.path = build(path, "shares.c", "-pie", "-fPIE", "-Wl,--build-id")
        self.build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]
        symbols = [line.split() for line in run("nm", "--defined-only", path).stdout.splitlines()]
        self.at = {name: BASE + int(value, 16) + 4 for value, _, name in symbols}
        self.chain = [self.at["sixty"], self.at["main"]]

    def start(self, data, path=None):
        return data.comm(1, "app") + data.mmap(2, path or self.path, BASE, 0x10000)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program") / "shares")


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes a perf.data, on a machine whose build-ID cache is TMP_PATH/cache."""
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))

    def write(data):
        (tmp_path / "input").write_bytes(data)
        return tmp_path / "input"

    return write


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def cached(folder, build_id, leaf):
    return folder / "cache" / ".build-id" / build_id[:2] / build_id[2:] / leaf


def folded(path, *flags):
    result = tacho("export", path, "--format", "folded", *flags)
    return result.stdout, result.stderr


def times(path):
    return [event["time_ns"] for event in events(path) if event["type"] == "sample"]


@pytest.mark.parametrize("mode", ["file", "pipe"])
@pytest.mark.parametrize("order", ["<", ">"], ids=["little", "big"])
@pytest.mark.parametrize("fields", [USUAL, EVERY_FIELD], ids=["usual", "every-field"])
def test_layout(mode, order, fields, program, save):
    kinds = [Event("cycles:u", fields), Event("page-faults", fields)]
    data = PerfData(kinds, order, machine="s390x", build_ids={program.path: program.build_id})
    first = [data.sample(10 + n, program.chain) for n in range(3)]
    second = data.sample(20, [program.at["ten"]], event=1)
    path = save(getattr(data, mode)(program.start(data), *first, second))
    assert folded(path, "--event", "cycles")[0] == "app;main;sixty 3\n"
    assert folded(path, "--event", "page-faults")[0] == "app;ten 1\n"
    assert re.search("cycles:u.*page-faults", tacho("info", path).stdout, re.DOTALL)


@pytest.mark.parametrize("raw", [4, 4100], ids=["dump-early", "dump-late"])
def test_fields_around_a_large_dump(raw, program, save):
    data = PerfData([Event(fields=EVERY_FIELD)], build_ids={program.path: program.build_id})
    samples = [data.sample(10 + n, program.chain, room=32768, raw=raw) for n in range(20)]
    path = save(data.file(data.cgroup("/db.service"), program.start(data), *samples))
    assert stacks(path, "--unit", "db", "--cpu", "3", "--focus", "sixty").total() == 20


def test_other_registers_are_not_unwound_as_x86(program, save):
    fields = USUAL | perf_data.REGS_USER | perf_data.STACK_USER
    data = PerfData([Event(fields=fields, regs_mask=2**33 - 1)], machine="ppc64le")
    data.build_ids = {program.path: program.build_id}
    sample = data.sample(10, [program.at["sixty"]], stack=8 * struct.pack("<Q", program.at["ten"]))
    text, warnings = folded(save(data.file(program.start(data), sample)))
    assert "sixty" in text and "ten" not in text and "ppc64le" in warnings


def test_rounds_overlap(program, save):
    """A mapping from one CPU's ring comes a round after the sample on another that needs it."""
    data = PerfData(build_ids={program.path: program.build_id}, clock=(10**18, 0))
    late = [program.start(data), data.sample(5, program.chain), data.round()]
    path = save(data.pipe(data.sample(9, program.chain), data.round(), *late))
    assert folded(path)[0] == "app;main;sixty 2\n"
    assert times(path) == [10**18 + 5, 10**18 + 9]


def test_old_kernels_keep_the_order_of_the_file(program, save):
    data = PerfData([Event(sample_id_all=False)], build_ids={program.path: program.build_id})
    again = [data.comm(0, "next"), data.mmap(0, program.path, BASE, 0x10000)]
    records = [program.start(data), data.sample(9, program.chain), *again]
    path = save(data.file(*records, data.sample(8, program.chain)))
    assert folded(path)[0] == "app;main;sixty 1\nnext;main;sixty 1\n"


@pytest.mark.parametrize("second_kind", [False, True])
def test_records_span_compressed_records(second_kind, program, save):
    data = PerfData(build_ids={program.path: program.build_id})
    plain = program.start(data) + b"".join(data.sample(9 + n, program.chain) for n in range(50))
    stream = ZSTD_FRAME_HEADER + zstd_block(plain[:1001]) + zstd_block(plain[1001:])
    pieces = [data.compressed(stream[at:][:333], second_kind) for at in range(0, len(stream), 333)]
    text, warnings = folded(save(data.file(data.round().join(pieces))))
    assert text == "app;main;sixty 50\n" and "cut" not in warnings


def test_payloads_are_stepped_over(save):
    data = PerfData()
    decoy = data.sample(1, [1])
    tracing = data.record(66, data.pack("II", len(decoy), 0)) + decoy
    auxiliary = data.record(71, data.pack("Q32x", len(decoy))) + decoy
    assert info(save(data.pipe(tracing, data.sample(2, [1]), auxiliary)))["samples"] == 1


def test_file_mode_through_gzip_and_a_pipe(program):
    data = PerfData(build_ids={program.path: program.build_id})
    packed = gzip.compress(data.file(program.start(data), data.sample(9, program.chain)))
    result = tacho("export", "-", "--format", "folded", input=packed, text=False)
    assert result.stdout == b"app;main;sixty 1\n"


def test_losses_are_counted_once(save):
    data = PerfData()
    assert info(save(data.file(data.sample(1), data.lost(2, 5), data.lost_total(7))))["lost"] == 7


@pytest.mark.parametrize("late", [False, True], ids=["header", "injected"])
def test_another_build_gives_no_name(late, program, save):
    data = PerfData(build_ids={} if late else {program.path: OTHER_ID}, host=os.uname().nodename)
    rounds = [data.comm(3, "x", pid=9), data.round(), data.round()]
    injected = data.build_id(program.path, OTHER_ID) if late else b""
    path = save(data.pipe(program.start(data), *rounds, injected, data.sample(9, program.chain)))
    assert stacks(path).total() == 1 and "sixty" not in folded(path)[0]


@pytest.mark.parametrize("place", ["cache", "symfs"])
def test_moved_program_is_found(place, program, save, tmp_path):
    data = PerfData(build_ids={"/opt/gone/app": program.build_id})
    path = save(data.file(program.start(data, "/opt/gone/app"), data.sample(9, program.chain)))
    assert "sixty" not in folded(path)[0]
    copy = (
        cached(tmp_path, program.build_id, "elf") if place == "cache" else tmp_path / "opt/gone/app"
    )
    put(copy, program.path.read_bytes())
    text, warnings = folded(path, *(["--symfs", tmp_path] if place == "symfs" else []))
    assert text == "app;main;sixty 1\n" and "unverified" not in warnings


@pytest.mark.parametrize(
    "host, flags, named",
    [(os.uname().nodename, [], True), ("other", [], False), ("other", ["--symfs", "/"], True)],
    ids=["here", "elsewhere", "symfs"],
)
def test_no_build_id_is_unverified(host, flags, named, program, save):
    data = PerfData(host=host, machine=os.uname().machine)
    path = save(data.file(program.start(data), data.sample(9, program.chain)))
    text, warnings = folded(path, *flags)
    assert ("sixty" in text) == named
    assert ("unverified" if named else "were not used") in warnings


def test_the_vdso_is_unverified_only_after_a_boot(save):
    system = os.uname()
    data = PerfData(host=system.nodename, machine=system.machine, release=system.release)
    start = data.comm(1, "app") + data.mmap(2, "[vdso]", BASE, 0x2000)
    path = save(data.file(start, data.sample(9, [BASE + 0x900])))
    assert info(path)["unverified"] == []
    os.utime(path, (10**9, 10**9))
    assert info(path)["unverified"] == ["[vdso]"]


def test_a_path_that_is_no_file_is_left_alone(save, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    data = PerfData(build_ids={tmp_path / "fifo": OTHER_ID})
    path = save(data.file(data.mmap(1, tmp_path / "fifo", BASE, 4096), data.sample(9, [BASE])))
    assert info(path)["samples"] == 1


def test_kernel_is_named_only_from_its_own_symbols(save, tmp_path):
    """The cached symbols are from another boot: the kernel can be moved back, a module cannot."""
    data = PerfData(build_ids={"[kernel.kallsyms]": OTHER_ID})
    module, program = KERNEL + 0x3F000000, KERNEL + 0x3F100000
    path = save(
        data.file(
            data.mmap(0, "[kernel.kallsyms]_text", KERNEL, 0x1000000, KERNEL, pid=-1),
            data.mmap(0, "/lib/modules/snd-pcm.ko.xz", module, 0x1000, pid=-1),
            data.ksymbol(1, "bpf_prog_filter", program, 64),
            data.sample(9, kernel=[program + 8, module + 0x100, KERNEL + 0x400100], pid=0),
        )
    )
    text, warnings = folded(path)
    assert re.fullmatch(r"swapper;(\[\w+\]_\[k\];){2}bpf_prog_filter_\[k\] 1\n", text)
    assert "perf archive" in warnings and "snd_pcm" in tacho("dump", path, "--json").stdout

    moved = KERNEL + 0x2000000
    symbols = f"{moved:x} T _text\n{moved + 0x400000:x} t theirs.isra.0\n"
    symbols += f"{moved + 0x500000:x} T _etext\n"
    symbols += f"{module:x} t reloaded\t[snd_pcm]\n{module + 0x800:x} t last\t[snd_pcm]\n"
    put(cached(tmp_path, OTHER_ID, "kallsyms"), symbols.encode())
    assert re.fullmatch(r"swapper;theirs_\[k\];\[\w+\]_\[k\];bpf_prog.*\n", folded(path)[0])


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_cut_anywhere(mode, save):
    data = PerfData()
    samples = [data.sample(n + 1, [BASE]) for n in range(10)]
    whole = getattr(data, mode)(*samples)
    start, size = whole.index(samples[0]), len(samples[0])
    for kept in (start + 1, start + 3 * size + 8, start + 9 * size - 1, len(whole) - 1):
        text, warnings = folded(save(whole[:kept]))
        assert parse_folded(text).total() == min((kept - start) // size, 10)
        assert "cut short" in warnings
    for kept in (8, 50):
        assert "cut short" in tacho("info", save(whole[:kept]), status=1).stderr


@pytest.mark.parametrize("rubbish", [b"\0", b"\xff"])
def test_damage_costs_only_its_records(rubbish, save):
    data = PerfData()
    samples = [data.sample(n + 1, [BASE]) for n in range(10)]
    samples[3] = rubbish * 1001
    text, warnings = folded(save(data.file(*samples)))
    assert parse_folded(text).total() == 9 and "1001 bytes" in warnings


def test_file_larger_than_memory(save):
    """With no rounds, nothing says when a record may leave the window."""
    data = PerfData([Event(fields=USUAL | perf_data.RAW)])
    head = data.sample(1, [BASE], raw=60004)[:-60004]
    block = zstd_block(head) + zstd_block(b"\0", repeat=60004)
    pieces = [data.compressed(ZSTD_FRAME_HEADER), *100 * [data.compressed(100 * block)]]
    assert re.search(r"10,?000", tacho_capped("info", save(data.file(*pieces))).stdout)


def test_past_a_limit_is_refused(save):
    data = PerfData()
    many_events = bytearray(data.file())
    struct.pack_into("<Q", many_events, 32, 2**50)
    many_ids = bytearray(data.file())
    struct.pack_into("<Q", many_ids, 104 + 8 + perf_data.ATTR_SIZE + 8, 2**60)
    for hostile in (many_events, many_ids):
        assert "limit" in tacho_capped("info", save(hostile), status=1).stderr


def test_too_many_files_are_refused(save):
    data = PerfData()
    long_path = data.mmap(1, "/0000" + 60000 * "a", BASE, 4096)
    start, end = long_path.split(60000 * b"a")
    blocks = [
        zstd_block(start[:-4] + b"%04d" % n) + zstd_block(b"a", repeat=60000) + zstd_block(end)
        for n in range(5000)
    ]
    path = save(data.file(*map(data.compressed, [ZSTD_FRAME_HEADER, *blocks])))
    assert "limit" in tacho_capped("info", path, status=1).stderr


def test_forks_do_not_multiply_memory(save):
    data = PerfData()
    mappings = [data.mmap(1, "//anon", BASE + 8192 * n, 4096) for n in range(16000)]
    forks = [data.fork(2, pid) for pid in range(100, 1100)]
    path = save(data.file(*mappings, *forks, data.sample(3, [BASE])))
    assert json.loads(tacho_capped("info", path, "--json").stdout)["samples"] == 1


def test_folder_is_merged_by_time(program, tmp_path):
    data = PerfData(build_ids={program.path: program.build_id})
    kernel = data.mmap(0, "[kernel.kallsyms]_text", KERNEL, 0x1000, KERNEL, pid=-1)
    samples = [data.sample(10 + n, program.chain, [KERNEL + 0x100]) for n in range(6)]
    symbols = f"{KERNEL:x} T _text\n{KERNEL + 8:x} T theirs\n{KERNEL + 0x1000:x} T _etext\n"
    put(tmp_path / "data", data.file(kernel))
    put(tmp_path / "data.0", b"".join(samples[0::2]))
    put(tmp_path / "data.11", program.start(data) + b"".join(samples[1::2]))
    put(tmp_path / "kcore_dir" / "kallsyms", symbols.encode())
    assert folded(tmp_path)[0] == "app;main;sixty;theirs_[k] 6\n"
    assert times(tmp_path) == list(range(10, 16))


def test_own_folded_text_differs_in_nothing(program, save, tmp_path):
    data = PerfData(build_ids={program.path: program.build_id})
    samples = [data.sample(9 + n, program.chain) for n in range(200)]
    path = save(data.file(program.start(data), *samples))
    (tmp_path / "text").write_text(folded(path)[0])
    result = json.loads(tacho("diff", tmp_path / "text", path, "--format", "json").stdout)
    assert {function["name"] for function in result["functions"]} == {"main", "sixty"}
