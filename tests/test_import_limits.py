"""Inputs that are compressed or in another encoding, and small ones that grow without end."""

import gzip

import pytest
from harness import TACHO, run, stacks, tacho
from perf_data import ZSTD_FRAME_HEADER, PerfData, zstd_block

MIB = 2**20


def refusal(path):
    """The message of a tacho that may neither write nor compute much."""
    limits = [f"--fsize={64 * MIB}", "--cpu=30"]
    return run("prlimit", *limits, TACHO, "info", path, status=1).stderr


@pytest.mark.parametrize("kind", ["capture", "perf-file", "perf-pipe", "folded"])
def test_gzip_that_grows_without_end_is_refused(kind, tmp_path):
    data = PerfData()
    start, filler = {
        "capture": (tacho("import", "-", "-o", "-", input=b"a;b 1\n", text=False).stdout, b"\0"),
        "perf-file": (data.file(data.sample(1)), b"\0"),
        "perf-pipe": (data.pipe(data.sample(1)), data.round()),
        "folded": (b"a;b 1\n", b"\n"),
    }[kind]
    packed = gzip.compress(start) + 2000 * gzip.compress(filler * (4 * MIB // len(filler)))
    (tmp_path / "input").write_bytes(packed)
    assert "limit of 16 MiB and 250 times its size" in refusal(tmp_path / "input")


@pytest.mark.parametrize("kind", ["large records", "small records inside gzip"])
def test_zstd_that_grows_without_end_is_refused(kind, tmp_path):
    data = PerfData()
    if kind == "large records":
        unused = zstd_block(data.pack("IHH", 72, 0, 65528)) + zstd_block(b"\0", repeat=65520)
        blocks, wrap = 4000 * unused, bytes
    else:
        blocks, wrap = zstd_block(8000 * data.round()), gzip.compress
    packed = data.file(data.compressed(ZSTD_FRAME_HEADER), 100 * data.compressed(blocks))
    (tmp_path / "input").write_bytes(wrap(packed))
    assert "limit of 64 MiB and 4000 times their size" in refusal(tmp_path / "input")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_half_a_surrogate_pair_costs_one_character(encoding, tmp_path):
    text = "\ufeffa;x\ud83dy 1\n" + 30000 * "a;\U0001f525 1\n" + "a;z 1\ud83d"
    (tmp_path / "input").write_bytes(text.encode(encoding, "surrogatepass"))
    assert stacks(tmp_path / "input") == {("a", "x\ufffdy"): 1, ("a", "\U0001f525"): 30000}
