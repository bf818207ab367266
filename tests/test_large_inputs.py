# SPDX-License-Identifier: GPL-2.0-or-later
"""Inputs with very many stacks or files are read in bounded memory, or refused in words."""

import json
import random
import re
import resource
from collections import Counter

import pytest
from harness import BUILD, TACHO, need_root, run, tacho

MIB = 2**20
SANITIZED = "-fsanitize=" in (BUILD / "compile_commands.json").read_text()
unsanitized = pytest.mark.skipif(SANITIZED, reason="a sanitizer takes memory of its own")


def varied(path, samples, start):
    with open(path, "wb") as out:
        run(BUILD / "tests/varied-capture", samples, 19, start, capture_output=False, stdout=out)
    return path


@pytest.fixture(scope="module")
def segments(tmp_path_factory):
    """300,000 samples, with about 2.4 million distinct frames."""
    folder = tmp_path_factory.mktemp("segments")
    return [varied(folder / f"{i}.tacho", 60000, 1790000000 + 400 * i) for i in range(5)]


@unsanitized
@pytest.mark.parametrize(
    "verb, mib",
    [("report", 150), ("report --by library", 150), ("view --no-open -o page.html", 230)],
)
def test_varied_stacks_fit_in_little_memory(segments, tmp_path, verb, mib):
    run("prlimit", f"--data={mib * MIB}", TACHO, *verb.split(), *segments, cwd=tmp_path)


@unsanitized
@pytest.mark.parametrize("verb", ["report", "info"])
def test_past_the_limit_it_says_so(segments, verb):
    result = run("prlimit", f"--rss={30 * MIB}", TACHO, verb, *segments, status=1)
    assert re.search(r"more than 15(.0)? MiB", result.stderr)
    assert "--since" in result.stderr


def test_the_limit_of_a_container_counts(segments):
    need_root("to mount")
    script = f"""mount -t tmpfs none /sys/fs/cgroup && echo {40 * MIB} >/sys/fs/cgroup/memory.max &&
        exec "$@" """
    result = run("unshare", "-m", "sh", "-c", script, "sh", TACHO, "report", *segments, status=1)
    assert re.search(r"more than 20(.0)? MiB", result.stderr)


@unsanitized
@pytest.mark.parametrize("verb", ["report", "info", "view --no-open -o page.html"])
@pytest.mark.parametrize("mib", [12, 24])
def test_no_memory_is_an_error_and_leaves_no_file(segments, tmp_path, verb, mib):
    command = ["prlimit", f"--data={mib * MIB}", TACHO, *verb.split(), *segments]
    assert "out of memory" in run(*command, status=1, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture
def many_files(tmp_path):
    for i in range(1100):
        (tmp_path / f"{i}.folded").write_text(f"main;f{i} 1\n")
    return list(tmp_path.iterdir())


def test_more_inputs_than_the_soft_limit_of_descriptors(many_files):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2048:
        pytest.skip("the hard limit of descriptors is too low")
    result = run("prlimit", "--nofile=1024:", TACHO, "report", "--json", *many_files)
    assert json.loads(result.stdout)["samples"] == 1100


def test_the_hard_limit_of_descriptors_is_named(tmp_path):
    capture = varied(tmp_path / "capture", 1, 1790000000).read_bytes()
    for i in range(40):
        (tmp_path / f"{i}.tacho").write_bytes(capture)
    result = run("prlimit", "--nofile=32", TACHO, "report", *tmp_path.iterdir(), status=1)
    assert "Too many open files" in result.stderr


def test_a_picture_of_deep_varied_stacks_keeps_its_widest_boxes(tmp_path):
    tail = ";".join(f"f{depth}" for depth in range(400))
    lines = [f"p;thin{i};{tail} 1\n" for i in range(400)] + [f"p;wide;{tail};last 100\n"]
    (tmp_path / "in").write_text("".join(lines))
    picture = tacho("export", "--format", "svg", tmp_path / "in").stdout
    assert len(picture) < 10**7
    assert re.search(rf"Only the widest {picture.count('<g>')} of \d+ boxes", picture)
    assert "<title>last (100 samples" in picture and "<title>thin399 " in picture


@pytest.mark.parametrize("seed", range(4))
def test_totals_and_a_pruned_tree_agree_with_counting(tmp_path, seed):
    chance = random.Random(seed)
    totals, nodes, paths = Counter(), Counter(), [tmp_path / "a", tmp_path / "b"]
    for path in paths:
        lines = []
        for _ in range(1500):
            depth = chance.randint(1, 12)
            stack = (chance.choice("pq"), *chance.choices("abcde", (9, 3, 1, 1, 1), k=depth))
            count = chance.randint(1, 9)
            lines.append(f"{';'.join(stack)} {count}\n")
            totals.update(dict.fromkeys(stack, count))
            nodes.update({stack[: i + 1]: count for i in range(len(stack))})
        path.write_text("".join(lines))

    report = json.loads(tacho("report", "--json", *paths).stdout)
    assert {row["name"]: row["total"]["weight"] for row in report["functions"]} == totals
    found, stack = {}, ()
    for node in json.loads(tacho("report", "--json", "--tree", *paths).stdout)["tree"]:
        stack = (*stack[: node["depth"]], node["name"])
        found[stack] = node["total"]["weight"]
    assert found == {stack: n for stack, n in nodes.items() if n >= 0.005 * report["weight"]}
