"""pprof profiles as input, with `go tool pprof` as the judge."""

import gzip
import json
import random
import re
import struct
from collections import Counter

import known
import pytest
from harness import PROGRAMS, ROOT, build, events, need, run, stacks, tacho, warnings_of
from pprof_file import Profile
from readers import export

CPU = (("samples", "count"), ("cpu", "nanoseconds"))


def report(*arguments):
    return json.loads(tacho("report", "--json", *arguments).stdout)


def totals(*arguments, of="weight"):
    functions = report(*arguments)["functions"]
    return sorted((f["name"], f["self"][of], f["total"][of]) for f in functions)


def totals_of_pprof(path, *options):
    whole = ["-top", "-nodefraction=0", "-nodecount=100000", "-symbolize=none"]
    text = run("go", "tool", "pprof", *whole, *options, path).stdout
    rows = re.findall(r"(?m)^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)", text)
    names = (re.sub(r" \((partial-)?inline\)$", "", name) for *_, name in rows)
    return sorted((name, int(flat), int(cum)) for name, (flat, cum, _) in zip(names, rows))


def write(folder, profile):
    (folder / "profile").write_bytes(bytes(profile))
    return folder / "profile"


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    need("go")
    folder = tmp_path_factory.mktemp("go")
    run("go", "build", "-ldflags=-B 0x0123456789abcdef", PROGRAMS / "profiles.go", cwd=folder)
    run(folder / "profiles", cwd=folder)
    return folder


@pytest.mark.parametrize(
    "name, kind, unit",
    [
        ("cpu", None, "ns"),
        ("heap", None, "B"),
        ("allocs", None, "B"),
        ("heap", "alloc_objects", "count"),
        ("block", None, "ns"),
        ("block", "contentions", "count"),
        ("goroutine", None, "count"),
    ],
)
def test_the_profiles_of_go(go, name, kind, unit):
    path = go / f"{name}.pprof"
    theirs = totals_of_pprof(path, f"-unit={unit}", *([f"-sample_index={kind}"] if kind else []))
    assert len(theirs) > 1 and totals(path, *(["--event", kind] if kind else [])) == theirs


def test_samples_labels_and_instructions_of_go(go, tmp_path):
    path = go / "cpu.pprof"
    assert totals(path, of="samples") == totals_of_pprof(path, "-sample_index=samples")
    sorting = totals_of_pprof(path, "-unit=ns", "-tagfocus=job=sort")
    assert sorting and totals(path, "--comm", "job=sort") == sorting
    code = json.loads(tacho("annotate", "--asm", "--json", "main.fibonacci", path).stdout)
    (function,) = code["functions"]
    assert sum(i["self"]["weight"] for i in function["instructions"]) >= function["self"]["weight"]
    assert "main.fibonacci" in {each["target"] for each in function["instructions"]}

    (tmp_path / "plain").write_bytes(gzip.decompress(path.read_bytes()))
    tacho("import", tmp_path / "plain", "-o", tmp_path / "saved")
    assert stacks(tmp_path / "saved") == stacks(path)
    assert "without 'debug=1'" in tacho("report", go / "text.pprof", status=1).stderr


@pytest.mark.parametrize("name", ["version-1.tacho", "languages.tacho", "waits.tacho", None])
def test_an_export_reads_back(tmp_path, name):
    capture = known.service(tmp_path)
    if name:
        capture.write_bytes((ROOT / "tests" / "fixtures" / name).read_bytes())
    copy = export(capture, "pprof")
    for of in ("weight", "samples"):
        assert totals(copy, of=of) == totals(capture, of=of)
    for key in ("samples", "weight", "truncated", "start_ns", "recorded_ns"):
        assert report(copy)[key] == report(capture)[key]
    for by in ("thread", "process", "unit"):
        groups = [report(path, "--by", by)["groups"] for path in (copy, capture)]
        ours, theirs = (sorted((g["name"], g["self"]["weight"]) for g in of) for of in groups)
        assert ours == theirs


@pytest.mark.parametrize("seed", range(6))
def test_fields_in_any_order(tmp_path, seed):
    rng = random.Random(seed)
    profile, expected = Profile(*CPU), Counter()
    chains = [rng.choices("abcdef", k=rng.randint(1, 3)) for _ in range(20)]
    ids = [profile.location(*chain) for chain in chains]
    for _ in range(50):
        picks, count = rng.choices(range(20), k=rng.randrange(6)), rng.randint(1, 9)
        labels = {"thread name": "main"}
        profile.sample(
            [ids[i] for i in picks], [count, count * 10**7], labels, rng.random() < 0.5
        )
        frames = [
            (n + "_[i]" * (j > 0)) for i in picks[::-1] for j, n in enumerate(chains[i][::-1])
        ]
        expected["main", *frames] += count
    types, rest = profile.fields[:2], profile.fields[2:]
    rng.shuffle(rest)
    profile.fields = types + rest if seed % 2 else rest + types
    assert stacks(write(tmp_path, profile)) == expected


@pytest.mark.parametrize(
    "types, values, expected",
    [
        ([("cpu", "nanoseconds")], [30 * 10**6], ("cpu-clock", 3, 30 * 10**6)),
        ([("cpu", "microseconds")], [30000], ("cpu-clock", 3, 30 * 10**6)),
        ([("samples", "count")], [3], ("cpu-clock", 3, 30 * 10**6)),
        ([("samples", "count"), ("wall", "nanoseconds")], [3, 77], ("wall", 3, 77)),
        ([("size", "count"), ("size", "bytes")], [3, 77], ("type-2", 3, 77)),
    ],
)
def test_the_types_of_other_profilers(tmp_path, types, values, expected):
    """Those of Java and Rust write no mappings and no addresses."""
    profile = Profile(*types)
    profile.add(11, profile.message("cpu", "nanoseconds"))
    profile.add(12, 10**7)
    profile.sample([profile.location("java/lang/Thread.run")], values, {"thread_id": "12"})
    result = report(write(tmp_path, profile), "--tid", 12)
    assert (result["event"], result["samples"], result["weight"]) == expected


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-fuse-ld=lld",)], ids=str)
def test_locations_without_names(tmp_path, flags):
    """In the last two, a file offset is not the ELF address."""
    need("readelf", *(["ld.lld"] if "-fuse-ld=lld" in flags else []))
    program = build(tmp_path / "numeric", "numeric.c", "-g", "-Wl,--build-id=sha1", *flags)
    headers = run("readelf", "-Wlns", program).stdout
    build_id = re.search(r"Build ID: (\w+)", headers)[1]
    offset, start = (int(n, 16) for n in re.search(r"LOAD +(\S+) (\S+).* R E", headers).groups())
    roots = int(re.search(r": (\w+) .* roots\n", headers)[1], 16)

    def profile_with(build_id):
        profile, base = Profile(*CPU), 0x7F0000000000
        mapping = profile.mapping(base, base + 0x2000, offset & ~4095, str(program), build_id)
        place = profile.location(mapping=mapping, address=base + roots - (start & ~4095))
        profile.sample([place], [200, 2 * 10**9])
        return write(tmp_path, profile)

    (frame,) = events(profile_with(build_id))[0]["stack"]
    assert (frame["function"], int(frame["address"], 16)) == ("roots", roots) and frame["line"]
    for other, remedy in (("ab" * 20, "--debug-dir"), ("", "pprof -proto")):
        assert totals(profile_with(other))[0][0] == "[unknown]"
        assert remedy in warnings_of(profile_with(other))["unknown-frames"]
    (tmp_path / "kept").mkdir()
    program.rename(tmp_path / "kept" / "numeric")
    assert totals(profile_with(build_id), "--debug-dir", tmp_path / "kept")[0][0] == "roots"


def test_a_heap_profile_has_a_sample_for_each_period(tmp_path):
    profile = Profile(("objects", "count"), ("space", "bytes"))
    profile.add(11, profile.message("space", "bytes"))
    profile.add(12, 2**19)
    profile.sample([profile.location("f")], [3 * 2**15, 3 * 2**19])
    for kind, weight in (("objects", 3 * 2**15), ("space", 3 * 2**19)):
        result = report(write(tmp_path, profile), "--event", kind)
        assert (result["samples"], result["weight"]) == (3, weight)


def test_a_range_of_time_gets_a_warning(tmp_path):
    copy = export(known.service(tmp_path), "pprof")
    assert "untimed" in warnings_of(copy, "--until", "start+1s")
    assert "untimed" not in warnings_of(copy)


def test_refusals(tmp_path):
    def refusal(data):
        return tacho("report", write(tmp_path, data), status=1).stderr

    def with_sample(make_ids, values):
        profile = Profile(*CPU)
        profile.sample(make_ids(profile.location("f")), values)
        return bytes(profile)

    whole = with_sample(lambda place: [place], [1, 1])
    assert "damaged or cut short" in refusal(whole[:-5])
    assert "profile: " in refusal(gzip.compress(whole)[:-12])
    assert "damaged" in refusal(with_sample(lambda place: [place + 1], [1, 1]))
    assert "damaged" in refusal(with_sample(lambda place: [place], [1]))
    assert "tacho diff" in refusal(with_sample(lambda place: [place], [-1, -1]))
    assert "2^62" in refusal(with_sample(lambda place: [place], [1, 2**63 - 1]))
    assert "65536 frames" in refusal(with_sample(lambda place: [place] * 70000, [1, 1]))
    assert "gperftools, which" in refusal(struct.pack("<8Q", 0, 3, 0, 10000, 0, 0, 1, 0))
    assert "Flight Recorder" in refusal(b"FLR\0\0\2\0\1" + bytes(60))
    assert "Callgrind" in refusal(b"# callgrind format\nevents: Ir\nfn=main\n1 9\n2 8\n3 7\n")
