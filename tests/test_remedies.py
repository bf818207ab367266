"""Truncated stacks and missing names: each test follows the remedy, and sees the warning go."""

import os
import re
import shutil

import capture_file
import pytest
from harness import (
    ROOT,
    TACHO,
    build,
    need,
    need_root,
    need_sampler,
    record,
    run,
    tacho,
    warnings_of,
)
from naming import build_id_path, split_debug
from service import Site

FORMAT = (ROOT / "docs" / "reference" / "capture-format.md").read_text()
ENDS = re.findall(r"`(.*?)`", re.search(r"\| a walk's end \|.*", FORMAT)[0])
QUICK = ["--no-inline"]


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    return build(tmp_path_factory.mktemp("remedies") / "hard-stacks", "hard-stacks.c")


def truncation(capture):
    """A sample in the loader or in exit is over 1% of these short runs, so only `work` counts."""
    found = warnings_of(capture, "--focus", "^work$")
    assert "no-samples" not in found
    return found.get("truncated")


@pytest.mark.parametrize("mode", ["deep 100", "untouched", "signal"])
def test_what_the_perf_sampler_cannot_copy(tmp_path, hard, mode):
    need_sampler("bpf")
    capture = record(tmp_path, hard, *mode.split(), flags=QUICK, sampler="perf")
    assert "record without --sampler perf" in truncation(capture)
    assert not truncation(record(tmp_path, hard, *mode.split(), flags=QUICK))


def test_a_stack_deeper_than_the_limit(tmp_path, hard, sampler):
    flags = [*QUICK, "-F", 299, "--stack-limit"]
    said = truncation(record(tmp_path, hard, "deep", 40, flags=[*flags, "16K"], sampler=sampler))
    limit = re.search(r"record with --stack-limit (\w+)", said)[1]
    assert not truncation(
        record(tmp_path, hard, "deep", 40, flags=[*flags, limit], sampler=sampler)
    )


def test_frame_pointers_that_are_not_there(tmp_path, hard):
    said = truncation(record(tmp_path, hard, "deep", 1, flags=[*QUICK, "--unwind", "fp"]))
    assert said.endswith("record without --unwind fp")
    assert not truncation(record(tmp_path, hard, "deep", 1, flags=QUICK))


def test_code_without_tables(tmp_path):
    def attempt(*flags):
        program = build(
            tmp_path / "bare", "hard-stacks.c", "-fno-asynchronous-unwind-tables", *flags
        )
        return truncation(record(tmp_path, program, "threaded", flags=QUICK))

    said = attempt()
    assert "in bare" in said and "or frame pointers" in said
    assert not attempt(re.search(r"build it with (\S+)", said)[1])
    assert not attempt("-fno-omit-frame-pointer")


def test_perfs_own_options(tmp_path, hard):
    need("perf")
    need_sampler("bpf")

    def perf(options, kib):
        flags = ["-q", "-N", "-F", 499, "--no-bpf-event", "-m", "4M", *options.split()]
        run("perf", "record", *flags, "-o", tmp_path / "data", hard, "deep", kib)
        return truncation(tmp_path / "data")

    better = re.search(r"use '(--call-graph dwarf)'", perf("-g", 1))[1]
    assert not perf(better, 1)
    best = re.search(r"use 'perf record (--call-graph dwarf,\d+)'", perf(better, 40))[1]
    assert not perf(best, 40)
    said = perf(best, 100)
    assert "--call-graph" not in said and said.endswith("'sudo tacho record'")
    assert not truncation(record(tmp_path, hard, "deep", 100, flags=QUICK))


def test_a_perf_data_without_stacks_or_build_ids(tmp_path, hard):
    need("perf")

    def perf(*options):
        flags = ["-q", "-N", "-B", "-F", 499, "--no-bpf-event", "--all-user", *options]
        run("perf", "record", *flags, "-o", tmp_path / "data", hard, "deep", 1)
        return warnings_of(tmp_path / "data")

    found = perf()
    options = [
        re.search("'perf record (.*)'", found[key])[1] for key in ("no-stacks", "unverified")
    ]
    assert not {"no-stacks", "unverified"} & set(perf(*" ".join(options).split()))


def test_a_perf_data_whose_program_is_gone(tmp_path, hard):
    need("perf")
    program, data = shutil.copy(hard, tmp_path / "gone"), tmp_path / "data"
    flags = ["-q", "-N", "-F", 499, "--no-bpf-event", "--buildid-mmap", "--call-graph", "dwarf"]
    run("perf", "record", *flags, "-o", data, program, "deep", 1)
    (tmp_path / "kept").mkdir()
    shutil.move(program, tmp_path / "kept")
    found = warnings_of(data)
    assert "give --symfs" in found["truncated"] and "give --symfs" in found["unknown-frames"]
    assert "in gone" not in str(warnings_of(data, "--symfs", tmp_path / "kept"))


def test_a_stack_that_is_too_deep_for_the_history(tmp_path, hard):
    need_sampler("bpf")
    with Site() as site:
        site.make_cgroup()
        assert site.start("Frequency=199").work(hard, "deep", 700).wait() == 0
        report = site.query_json("report", "--history", "--focus", "^work$")
    [said] = [warning["text"] for warning in report["warnings"] if warning["key"] == "truncated"]
    flags = [*QUICK, "-F", 199, *re.search("'tacho record (.*)'", said)[1].split()]
    assert not truncation(record(tmp_path, hard, "deep", 700, flags=flags))


@pytest.mark.parametrize(
    "description, unfit",
    [
        ({"sampler": "bpf", "stack_limit": "1048576"}, "BPF|perf|Frequency=|sudo"),
        ({"sampler": "bpf", "stack_limit": "8388608"}, "BPF|perf|--stack-limit"),
        ({"sampler": "perf", "stack_limit": "65528"}, "'perf|--stack-limit|Frequency="),
        ({"sampler": "bpf", "stack_limit": "655360", "history": "yes"}, "BPF| -F|with --"),
        ({"sampler": "perf", "stack_limit": "65528", "history": "yes"}, " -F|record with"),
        ({"source": "perf.data", "stack_limit": "65528"}, "--call-graph|rate with -|--unwind"),
    ],
)
def test_no_reason_gets_the_remedy_of_another_recorder(tmp_path, description, unfit):
    for end in range(ENDS.index("copy-limit"), len(ENDS)):
        samples = [capture_file.Sample(0, ("work",), end=end)]
        said = warnings_of(capture_file.write(tmp_path / "c", samples, **description))["truncated"]
        assert "does not know" not in said
        assert not re.search(unfit, said.partition("); ")[2]), ENDS[end]


def test_inputs_that_need_different_remedies(tmp_path):
    samples = [capture_file.Sample(0, ("work",), end=ENDS.index("backlog"))]
    live = capture_file.write(tmp_path / "live", samples, sampler="bpf", host="a")
    samples = [capture_file.Sample(1, ("work",), end=ENDS.index("backlog"))]
    past = capture_file.write(tmp_path / "past", samples, history="yes", host="b")
    assert "read each alone" in warnings_of(live, past)["truncated"]
    assert warnings_of(live)["truncated"].endswith("with -F")
    assert warnings_of(past)["truncated"].endswith("Frequency= in tachod.conf")


def test_a_stripped_program_of_ones_own(tmp_path, hard):
    program = shutil.copy(hard, tmp_path / "own")
    split_debug(program, tmp_path / "symbols" / "own.debug")
    capture = record(tmp_path, program, "deep", 1)
    said = warnings_of(capture)["unknown-frames"]
    assert "in own" in said and "--debug-dir" in said and "package" not in said
    assert "unknown-frames" not in warnings_of(capture, "--debug-dir", tmp_path / "symbols")


def test_a_stripped_program_without_a_build_id(tmp_path):
    def attempt(*flags):
        program = build(tmp_path / "own", "hard-stacks.c", "-Wl,--build-id=none", *flags)
        return warnings_of(record(tmp_path, program, "deep", 1)).get("unknown-frames")

    assert attempt("-s").endswith("record a build that is not stripped")
    assert not attempt()


@pytest.mark.parametrize(
    "distribution, way", [("debian", "server"), ("fedora", "package"), ("homemade", "server")]
)
def test_a_stripped_program_of_the_distribution(tmp_path, hard, distribution, way):
    """The program, the package and os-release are mounted, and a folder stands for the server."""
    need_root("to mount")
    program = shutil.copy(hard, tmp_path / "packaged")
    debug_file = split_debug(program, build_id_path(tmp_path / "package", program))
    (tmp_path / "os-release").write_text(f"ID={distribution}\n")

    def inside(mounts, *arguments, **options):
        script = "".join(f"mount --bind {mount}; " for mount in mounts) + 'exec "$@"'
        command = ["unshare", "--mount", "sh", "-ec", script, "sh", TACHO, *arguments]
        run(*command, cwd=tmp_path, **options)

    mounts = ["packaged /usr/bin/yes", "os-release /etc/os-release"]
    inside(mounts, "record", *QUICK, "--", "/usr/bin/yes", "deep", 1)
    said = warnings_of(cwd=tmp_path)["unknown-frames"]
    setting = "DEBUGINFOD_URLS=https://debuginfod." + distribution
    assert (setting in said) == (distribution != "homemade") and "DEBUGINFOD_URLS" in said
    assert said.endswith("install its debug package, then run 'tacho symbolize'")

    if way == "package":
        inside(["package /usr/lib/debug"], "symbolize")
    else:
        folder = tmp_path / "server" / "buildid" / (debug_file.parent.name + debug_file.stem)
        folder.mkdir(parents=True)
        debug_file.rename(folder / "debuginfo")
        settings = {
            "DEBUGINFOD_URLS": f"file://{tmp_path}/server",
            "DEBUGINFOD_CACHE_PATH": f"{tmp_path}/cache",
        }
        tacho("symbolize", cwd=tmp_path, env=os.environ | settings)
    assert "unknown-frames" not in warnings_of(cwd=tmp_path)
