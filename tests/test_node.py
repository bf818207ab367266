"""The functions of a Node that was given no flag. `--long` adds the majors from conda-forge."""

import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import conda_forge
import pytest
from harness import PROGRAMS, ROOT, build, need, need_sampler, record, run, tacho, warnings_of
from interpreters import (
    MAX_CUT_IN_GENERATED,
    assert_whole,
    attach,
    fraction,
    legible,
    names,
    samples,
    under,
    versions,
)
from service import Site

MAJORS = ["18", "20", "22", "24", "25", "26"]
SCENES = PROGRAMS / "scenes.js"
TIERS = {
    "interpreted": ["--no-opt", "--no-sparkplug"],
    "baseline": ["--no-opt", "--sparkplug", "--always-sparkplug"],
    "optimised": [],
}
MAGLEV = ["--maglev", "--no-opt"]
CHURN = ["--expose-gc", "--stress-compaction"]
FAST = ["-F", "5003"]


def find_node(version):
    need_sampler("bpf")
    if version == "debian":
        need("node")
        return shutil.which("node")
    return conda_forge.install(f"nodejs={version}") / "bin" / "node"


@pytest.fixture(params=versions(*MAJORS))
def node(request):
    return find_node(request.param)


def at_tier(node, tier):
    has_maglev = run(node, "--version").stdout >= "v20."
    return [node, *TIERS[tier], *["--no-maglev"] * has_maglev]


def play(folder, command, scene, seconds=0.5, *arguments, **options):
    with open(folder / "output", "w") as output:
        streams = {"capture_output": False, "stdout": output, "stderr": subprocess.PIPE}
        return record(folder, *command, SCENES, scene, seconds, *arguments, **streams, **options)


def own_frames(sample):
    return [frame for frame in sample.frames if frame.source == str(SCENES)]


def own_names(sample):
    """Those of the scene and its callees."""
    return [name for frame in own_frames(sample) if (name := frame.function) != "(top level)"]


def assert_split(capture):
    """In 5,000 samples, 3 points are four standard deviations. A timer that is late on a busy
    machine adds up to 2."""
    work = under(samples(capture), "spin", at_least=1500)
    assert_whole(work)
    for function, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        measured = fraction(work, lambda sample: own_names(sample) == ["split", function, "spin"])
        assert measured == pytest.approx(share, abs=0.05)


def assert_three_lines(capture, least_share):
    first = SCENES.read_text().splitlines().index("function threeLines(rounds) {") + 1
    lines = [own_frames(sample)[-1].line for sample in under(samples(capture), "threeLines")]
    assert all(line == 0 or first <= line <= first + 8 for line in lines)
    for line in range(first + 3, first + 6):
        assert lines.count(line) > least_share * len(lines)


@pytest.mark.long
@pytest.mark.parametrize("version", MAJORS)
def test_the_layout_is_that_of_the_symbols(version):
    library = next(find_node(version).parents[1].glob("lib/libnode.so.*"))
    row = run(ROOT / "tools/layouts/print-row", "v8", library).stdout
    assert row in (ROOT / "symbolizer/runtimes/v8/layouts.inc").read_text()


@pytest.mark.once
@pytest.mark.parametrize("tier", TIERS)
def test_a_known_split(node, tier, tmp_path):
    capture = play(tmp_path, at_tier(node, tier), "split", 1.5, flags=FAST)
    assert_split(capture)
    assert "jit-node" not in warnings_of(capture)


@pytest.mark.parametrize("tier", TIERS)
def test_attaching(node, tier, tmp_path, spawn):
    command = [*at_tier(node, tier), SCENES, "split", 600]
    assert_split(attach(tmp_path, spawn, command, *FAST))


@pytest.mark.long
@pytest.mark.parametrize("version", ["24", "25", "26"])
def test_maglev(version, tmp_path, spawn):
    """Node 24's does not record which functions it has inlined."""
    command = [find_node(version), *MAGLEV]
    apart = [*command, "--no-maglev-inlining"] if version == "24" else command
    assert_split(play(tmp_path, apart, "split", 1.5, flags=FAST))
    process = spawn(*apart, SCENES, "split", 2, stdout=subprocess.PIPE)
    process.stdout.readline()
    tacho("record", *FAST, "-p", process.pid, cwd=tmp_path)
    assert_split(tmp_path / "capture.tacho")

    found = under(samples(play(tmp_path, command, "split", 1.5, flags=FAST)), "split")
    for function, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        assert fraction(found, lambda sample: function in names(sample)) < share + 0.03
    if version != "24":
        assert_three_lines(play(tmp_path, [*command, "--no-maglev-osr"], "loop", flags=FAST), 0)


@pytest.mark.parametrize("tier", ["interpreted", "baseline"])
def test_lines_are_those_of_the_stack_trace(node, tier, tmp_path):
    capture = play(tmp_path, at_tier(node, tier), "lines")
    told = json.loads((tmp_path / "output").read_text().splitlines()[1])
    expected = [(name.removeprefix("file://"), line) for name, line in told if name[:5] != "node:"]
    for sample in legible(under(samples(capture), "spinToEnd"), MAX_CUT_IN_GENERATED):
        own = [f for f in sample.frames if f.language and (f.source or "").startswith("/")]
        assert [(f.source, f.line) for f in own[: len(expected)]] == expected
        assert [f.function.split(" (")[0] for f in own[1:7]] == [
            "lines",
            "get total",
            "helpers.inferred",
            "(anonymous)",
            "größe\U0001d465",
            "tell",
        ]


@pytest.mark.parametrize("tier", TIERS)
def test_a_loop_has_each_of_its_lines(node, tier, tmp_path):
    capture = play(tmp_path, at_tier(node, tier), "loop", flags=FAST)
    assert_three_lines(capture, 0 if tier == "optimised" else 0.1)


@pytest.mark.parametrize("tier", TIERS)
def test_tiny_functions_make_no_impossible_stack(node, tier, tmp_path):
    command = [*at_tier(node, tier), "--no-turbo-inlining"]
    found = under(samples(play(tmp_path, command, "tiny", flags=FAST)), "even")
    assert_whole(found)
    chain = ["tiny", *["even", "odd"] * 4, "even"]
    for sample in found:
        assert not sample.is_whole or own_names(sample) == chain[: len(own_names(sample))]


def test_recursion_is_whole_up_to_the_limit(node, tmp_path):
    found = under(samples(play(tmp_path, at_tier(node, "optimised"), "deep", 0.3, 900)), "spin")
    for sample in legible(found, MAX_CUT_IN_GENERATED):
        assert sample.is_whole
        assert own_names(sample) == ["deep", *["recurse"] * 900, "spinToEnd", "spin"]
    found = under(samples(play(tmp_path, at_tier(node, "baseline"), "deep", 0.3, 4000)), "spin")
    assert fraction(found, lambda sample: sample.end == "too-deep") > 0.9
    assert not [sample for sample in found if sample.is_whole]


def test_a_deoptimised_frame_keeps_its_callers(node, tmp_path):
    command = [*at_tier(node, "optimised"), "--allow-natives-syntax"]
    found = under(samples(play(tmp_path, command, "deoptimised", 0.3)), "spin")
    assert_whole(found)
    for sample in filter(lambda sample: sample.is_whole, found):
        assert own_names(sample) == ["deoptimised", "outer", "inner", "spinToEnd", "spin"]


def test_each_worker_thread_has_its_own_functions(node, tmp_path):
    found = samples(play(tmp_path, at_tier(node, "optimised"), "workers", 0.2))
    jobs = [(s.comm, f) for s in found for f in s.frames if re.match(r"job\d", f.function)]
    assert all(frame.function == comm for comm, frame in jobs)
    assert len({comm for comm, frame in jobs if frame.line == 3}) > 1


def test_large_scripts_cost_only_lines(node, tmp_path):
    found = under(samples(play(tmp_path, [node], "large", 1)), "spin")
    assert fraction(found, lambda sample: names(sample).count("throughLarge") == 20) > 0.9


def test_a_class_at_the_start_of_a_script(node, tmp_path):
    found = under(samples(play(tmp_path, at_tier(node, "interpreted"), "classes", 0.3)), "spin")
    stacks = {
        tuple(
            f.function.split(" (a.js")[0] for f in s.frames if f.source == "webpack:///@scope/a.js"
        )
        for s in found
        if s.is_whole
    }
    assert stacks == {("(top level)", "First", "(class initializer)")}


@pytest.mark.parametrize("flag", ["--no-wasm-tier-up", "--no-liftoff", "--liftoff"])
def test_webassembly_after_an_await(node, flag, tmp_path):
    found = samples(play(tmp_path, [node, flag], "wasm"))
    assert_whole(under(found, "wasm"))
    for sample in under(under(found, "wasm"), "exported"):
        callees = names(sample)[names(sample).index("wasm") + 1 :]
        callees = [name for name in callees if name != "wasm-function[0]"]  # the import's wrapper
        assert callees[0] == "exported"
        assert callees[1:] in ([], ["count_down"], ["spin"], ["[unknown]"])
    assert under(found, "spin", at_least=10)
    assert {f.language for s in found for f in s.frames if f.function == "exported"} == {
        "webassembly"
    }
    if flag == "--no-wasm-tier-up":
        assert under(found, "count_down", at_least=10)


def test_calls_through_an_addon_are_in_order(node, tmp_path):
    library = build(tmp_path / "addon.node", "addon.c", "-shared", "-fPIC", "-fomit-frame-pointer")
    found = under(samples(play(tmp_path, [node], "addon", 0.4, library)), "spin")
    expected = ["addon", "in_c", "spinToEnd", "spin"]
    assert_whole(found)
    for sample in filter(lambda sample: sample.is_whole, found):
        assert [f.function for f in sample.frames if f.function in expected] == expected


def test_the_collector_and_the_compiler_stand_apart(node, tmp_path):
    capture = play(tmp_path, [node], "garbage", 0.8)
    folded = tacho(
        "export", capture, "--format", "folded", "--frames", "language", "-o", "-"
    ).stdout
    assert re.search(r";garbage;\[garbage collector\] \d", folded)
    assert re.search(r";garbage;\[compiler\] \d", folded)
    every = tacho("export", capture, "--format", "folded", "--frames", "all", "-o", "-").stdout
    assert "[compiler]" not in every


def test_no_value_comes_as_a_name_or_a_path(node, tmp_path):
    capture = play(tmp_path, [node], "secrets", 0.3)
    found = under(samples(capture), "fromUrl")
    assert {"data:", "https:"} <= {frame.source for sample in found for frame in sample.frames}
    assert "hunter2" not in tacho("dump", capture, "--json").stdout
    text = tacho("dump", play(tmp_path, [node], "patterns", 0.3), "--json").stdout
    assert "regular expression" in text and "hunter2" not in text


def test_coverage_keeps_the_names(node, tmp_path):
    capture = play(tmp_path, ["env", f"NODE_V8_COVERAGE={tmp_path}", node], "split")
    assert under(samples(capture), "sixty")


@pytest.mark.long
def test_real_programs_are_whole(node, tmp_path):
    compiler = ROOT / "tests/node_modules/typescript/lib/tsc.js"
    if not compiler.exists():
        pytest.skip("TypeScript is not installed; run 'npm ci' in tests/")
    for function, make in (
        ("executeCommandLine", lambda: record(tmp_path, node, compiler, "-p", ROOT / "viewer")),
        ("answer", lambda: play(tmp_path, [node], "server", 1)),
    ):
        found = list(itertools.dropwhile(lambda sample: not names(sample), samples(make())))
        assert under(found, function, at_least=10)
        assert_whole(found)


def count_churned(found):
    """Checks the samples of the scene `churn`, and counts those that show a witness."""
    count = 0
    for sample in found:
        own = [frame for frame in sample.frames if frame.language]
        for frame, callee in zip(own, [*own[1:], None]):
            if made := re.fullmatch(r"made(\d+)", frame.function):
                number = int(made[1])
                assert frame.source == f"file{number}.js"
                if callee is not None and callee.function.startswith("witness"):
                    assert callee.function == f"witness{number % 100}"
                    assert frame.line in (0, number % 7 + 2)
                    count += 1
    return count


def test_no_name_is_wrong_while_functions_come_and_go(node, tmp_path):
    """How many functions are gone before a worker reads them depends on the machine's load."""
    count = 0
    while count < 50:
        count += count_churned(samples(play(tmp_path, [node, *CHURN], "churn", 1.5, flags=FAST)))


@pytest.mark.long
def test_no_name_is_wrong_in_100000_samples_or_in_the_history(node, tmp_path):
    with Site() as site:
        site.make_cgroup()
        site.start("Frequency=1000\n")
        assert site.work(node, *CHURN, SCENES, "churn", 4).wait() == 0
        found = samples(site.connect().query(site.folder / "history.tacho"))
    count_churned(found)
    assert under(found, "churn", at_least=500)
    count = n_named = 0
    while count < 100_000 or n_named < 100:
        found = samples(play(tmp_path, [node, *CHURN], "churn", 4, flags=["-F", "15000"]))
        n_named += count_churned(found)
        count += len(found)


@pytest.mark.long
def test_the_history_names_a_short_job(tmp_path):
    node = find_node("debian")
    with Site() as site:
        site.make_cgroup()
        site.start()
        for _ in range(10):
            assert site.work(node, SCENES, "loop", 0.5).wait() == 0
        found = samples(site.connect().query(site.folder / "history.tacho"))
    assert fraction([s for s in found if names(s)], lambda s: "threeLines" in names(s)) > 0.6


def test_two_equal_runs_have_the_same_functions(node, tmp_path_factory):
    runs = [play(tmp_path_factory.mktemp("run"), [node], "split") for _ in range(2)]
    rows = json.loads(tacho("diff", "--json", "--shares", *runs).stdout)["functions"]
    (spin,) = [row for row in rows if row["name"] == "spin"]
    assert spin["self"]["before"]["samples"] > 100 and spin["self"]["after"]["samples"] > 100


def copy_hiding_version(folder):
    """A command for a stripped copy of Node 24 under other names, which does not export its
    version."""
    prefix, copy = find_node("24").parents[1], folder / "libserver.so"
    run("strip", "-o", copy, next(prefix.glob("lib/libnode.so.*")))
    listing = run("readelf", "-W", "--sections", "--dyn-syms", copy).stdout
    table = int(re.search(r"\.dynsym +DYNSYM +\w+ (\w+)", listing)[1], 16)
    index = int(re.search(r"(\d+): .*Version6major_E", listing)[1])
    content = bytearray(copy.read_bytes().replace(b"Version6major_E", b"Version6mijor_E"))
    content[table + 24 * index + 5] = 2  # STV_HIDDEN, so that ld.so does not seek it
    copy.write_bytes(content)
    shutil.copy(prefix / "bin/node", folder / "server")
    return ["env", f"LD_LIBRARY_PATH={prefix}/lib", f"LD_PRELOAD={copy}", folder / "server"]


@pytest.mark.long
def test_a_stripped_and_renamed_node_that_hides_its_version(tmp_path):
    command = [*copy_hiding_version(tmp_path), *TIERS["baseline"], "--no-maglev"]
    assert_split(play(tmp_path, command, "split", 1.5, flags=FAST))


def test_the_readers_know_a_function(tmp_path):
    capture = play(tmp_path, at_tier(find_node("debian"), "optimised"), "split")
    rows = json.loads(tacho("report", "--json", capture).stdout)["functions"]
    assert [rows[0][key] for key in ("name", "library", "language")] == [
        "spin",
        Path(SCENES).name,
        "javascript",
    ]
    text = tacho("annotate", "spin", capture).stdout
    assert re.search(r"function spin\(.*\n.*\n +\d+\.\d%.* for \(let i", text)
