"""The exports, read by the programs that they are for."""

import gzip
import json
import re
from collections import Counter
from xml.etree import ElementTree

import known
import pytest
from harness import build, info, record, tacho
from readers import SVG, export, firefox, npm_file, pprof, pprof_stacks, svg_titles, sysprof

FORMATS = ["html", "svg", "pprof", "speedscope", "firefox", "syscap"]
SHOWN_NAMES = set(known.HOSTILE.values())
JSON_NAMES = {name.decode(errors="backslashreplace") for name in known.HOSTILE}


@pytest.fixture
def service(tmp_path):
    return known.service(tmp_path)


@pytest.fixture
def hostile(tmp_path):
    return known.hostile(tmp_path)


def test_pprof_has_the_stacks_lines_mappings_and_labels(service):
    assert gzip.decompress(export(service, "pprof").read_bytes())
    assert pprof_stacks(service) == known.stacks_of_service()
    raw = pprof(service, "-raw")
    assert re.search(r"0x\w+ M=1 next_token demo.c:10 .*\n +parse demo.c:5 ", raw)
    assert f"/usr/bin/server {known.BUILD_ID}" in raw
    assert "Comment: 25 samples" in raw
    for label, share in [("pid=200", "33.33"), ("unit=web.service", "66.67")]:
        assert f"{share}% of 3000ms total" in pprof(service, "-top", "-unit=ms", "-tagfocus", label)


def test_speedscope_shows_each_thread(tab, service):
    tab("goto", npm_file("speedscope/dist/release/index.html").as_uri())
    tab("setInputFiles", "#file", str(export(service, "speedscope")))
    tab("waitForSelector", "text=server (pid 100, tid 100)")
    tab.press("3")
    tab("waitForSelector", "text=next_token")
    assert re.search(r"600.00ms \(60%\)\s+600.00ms \(60%\)\s+next_token", tab.text("body"))
    tab.press("n", "n")
    tab("waitForSelector", "text=compress")
    assert re.search(r"900.00ms \(90%\)\s+compress", tab.text("body"))


def test_speedscope_file_has_every_sample(service):
    data, counts = json.loads(export(service, "speedscope").read_text()), Counter()
    for profile in data["profiles"]:
        assert profile["endValue"] == sum(profile["weights"]) == 1e6 * len(profile["samples"])
        for stack in profile["samples"]:
            names = (data["shared"]["frames"][frame]["name"] for frame in stack)
            counts[(profile["name"].split()[0], *names)] += 1
    assert counts == known.stacks_of_service()


def test_the_firefox_profiler_agrees_on_every_function(spawn, service):
    found, expected = Counter(), Counter()
    with firefox(spawn, service) as ask:
        answers = [ask("thread", "functions", "--thread", f"t-{number}") for number in range(3)]
    for answer in answers:
        for function in answer["functions"]:
            found[answer["friendlyThreadName"], function["name"]] = function["totalSamples"]
    for (thread, *frames), count in known.stacks_of_service().items():
        expected.update({(thread, name): count for name in frames})
    assert found == expected


def test_sysprof_reads_the_stacks_and_the_length(service):
    length_ns, counts = sysprof(service)
    assert length_ns == pytest.approx(4e9, rel=0.001)
    assert counts == {
        (task[2], *(frame.removesuffix("_[i]") for frame in frames)): count
        for _, task, frames, count in known.PHASES
    }


def test_sysprof_keeps_apart_two_programs_of_one_pid(tmp_path):
    lines = known.samples(0, (7, 7, "sh", "sh", "/"), ("main",), 2)
    lines += known.samples(2, (7, 7, "cc", "cc", "/"), ("main",), 3)
    _, counts = sysprof(known.write(tmp_path / "exec.tacho", lines))
    assert counts == {("sh", "main"): 2, ("cc", "main"): 3}


@pytest.mark.parametrize("depth", [1023, 1024, 9000])
def test_a_stack_is_cut_to_the_depth_that_sysprof_takes(tmp_path, depth):
    """Its call graph drops a sample of over 1,024 addresses, and one of them is not a frame."""
    frames = tuple(f"f{number}" for number in range(depth))
    capture = known.write(tmp_path / "deep.tacho", known.samples(0, known.SERVER, frames, 3))
    kept = frames if depth < 1024 else ("[truncated]", *frames[-1022:])
    assert sysprof(capture)[1] == {("server", *kept): 3}


def test_svg_boxes_are_as_wide_as_their_shares(service):
    path = export(service, "svg")
    boxes = {
        group.findtext(f"{SVG}title"): float(group.find(f"{SVG}rect").get("width"))
        for group in ElementTree.parse(path).iter(f"{SVG}g")
    }
    whole = boxes["all (3000 samples, 100.00%)"]
    assert boxes["compress (900 samples, 30.00%)"] == pytest.approx(0.3 * whole, abs=1)
    assert "[truncated] (100 samples, 3.33%)" in boxes
    assert re.search("25 samples .*lost", path.read_text())


def test_a_differential_svg_sets_noise_apart(tmp_path):
    tacho("diff", *known.regression(tmp_path), "--shares", "-o", tmp_path / "diff.svg")
    assert svg_titles(tmp_path / "diff.svg")[2:] == [
        "write in server (50.00% → 51.00%, within sampling noise)",
        "parse in server (20.00% → 49.00%, grew)",
        "cache in server (30.00% → 0.00%, shrank)",
    ]


def test_hostile_names_stay_text_in_svg(hostile):
    path = export(hostile, "svg")
    assert {title.rsplit(" (", 1)[0] for title in svg_titles(path)} == SHOWN_NAMES | {"all", "main"}
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.parse(path).iter()}
    assert tags == {"svg", "g", "title", "rect", "text"}


@pytest.mark.parametrize("read", [pprof_stacks, lambda capture: sysprof(capture)[1]])
def test_hostile_names_stay_text_in_binary_formats(hostile, read):
    assert read(hostile) == {(name, "main", name): 100 for name in SHOWN_NAMES}


def test_hostile_names_stay_text_in_json(hostile):
    frames = json.loads(export(hostile, "speedscope").read_text())["shared"]["frames"]
    assert {frame["name"] for frame in frames} >= JSON_NAMES
    profile = json.loads(export(hostile, "firefox").read_text())
    assert {thread["name"] for thread in profile["threads"]} == JSON_NAMES
    assert set(profile["shared"]["stringArray"]) >= JSON_NAMES


@pytest.mark.parametrize("name", FORMATS)
def test_no_samples_and_no_frames_can_be_exported(tmp_path, service, name):
    assert export(service, name, "--pid", "1").stat().st_size > 0
    (tmp_path / "bare.folded").write_text("idle 5\napp;main 3\n")
    assert export(tmp_path / "bare.folded", name).stat().st_size > 0


@pytest.mark.parametrize(
    "name, ending",
    zip(FORMATS, [".html", ".svg", ".pb.gz", ".speedscope.json", ".json", ".syscap"]),
)
def test_the_ending_picks_the_format(tmp_path, service, name, ending):
    expected = export(service, name).read_bytes()
    tacho("export", service, "-o", tmp_path / f"out{ending}")
    assert (tmp_path / f"out{ending}").read_bytes() == expected


def test_a_refused_export_leaves_no_file(tmp_path):
    (tmp_path / "huge.folded").write_text("app;main 9000000000\n")
    result = tacho("export", "huge.folded", "-o", "huge.syscap", cwd=tmp_path, status=1)
    assert "syscap" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["huge.folded"]


def test_readers_agree_on_a_real_recording(tmp_path):
    capture = record(tmp_path, build(tmp_path / "shares", "shares.c", "-g"), 300)
    total = info(capture)["samples"]
    assert sum(pprof_stacks(capture).values()) == total
    assert sum(sysprof(capture)[1].values()) == total
    assert re.search(r"M=1 sixty \S*shares.c:\d+| sixty \S*shares.c:\d+", pprof(capture, "-raw"))
