"""Commands, process trees, users, cgroups and pods, in captures where every figure is known."""

import json
import os
import random
from collections import Counter

import known
import pytest
from harness import events, tacho

ID = "0123456789abcdef" * 4
UID = "1544eb37-e4f7-49eb-8cc4-3d01c41be77b"
POD = (
    f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{UID.replace('-', '_')}.slice"
)
SELECT = "postgres: me shop [local] SELECT"
COMPILE = "/usr/lib/gcc/cc1 -quiet " + "-I/some/folder " * 30 + "../src/parse.c -o /tmp/x.s " * 4


def run_of(lines, pid, name, cgroup, count, **details):
    for key in ("command", "container", "pod", "user", "parents"):
        value = details.get(key, ())
        values = value if isinstance(value, tuple) else (value,)
        lines.append("\t".join([key, *map(known.field, values)]))
    lines += known.samples(len(lines), (pid, pid, name, name, cgroup), ("main",), count)


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    lines = []
    database = {"user": (105, "postgres"), "parents": (10, "postgres")}
    run_of(lines, 11, "postgres", "/system.slice/db.service", 10, command=SELECT, **database)
    run_of(lines, 12, "postgres", "/system.slice/db.service", 40, command=SELECT, **database)
    run_of(lines, 12, "postgres", "/system.slice/db.service", 5, **database)
    names = {"container": "shop/web-1/builder", "pod": "shop/web-1"}
    run_of(
        lines, 20, "cc1", f"{POD}/crio-{ID}.scope", 30, command=COMPILE, user=(0, "root"), **names
    )
    run_of(lines, 30, "old", "/system.slice/db.service2", 15)
    return known.write(tmp_path_factory.mktemp("groupings") / "a.tacho", lines)


def groups(*arguments):
    return json.loads(tacho("report", "--json", *arguments).stdout)["groups"]


@pytest.mark.parametrize(
    "by, expected",
    [
        ("command", {SELECT: 50, COMPILE: 30, "[old]": 15, "[postgres]": 5}),
        ("user", {"postgres": 55, "root": 30, "[unknown]": 15}),
        ("pod", {"[no pod]": 70, "shop/web-1": 30}),
        ("container", {"[no container]": 70, "shop/web-1/builder": 30}),
        (
            "cgroup",
            {
                "/system.slice/db.service": 55,
                f"{POD}/crio-{ID}.scope": 30,
                "/system.slice/db.service2": 15,
            },
        ),
    ],
)
def test_groups(capture, by, expected):
    found = [(row["name"], row["self"]["samples"]) for row in groups(capture, "--by", by)]
    assert found == list(expected.items())


@pytest.mark.parametrize(
    "option, value, count",
    [
        ("--command", SELECT, 50),
        ("--command", "*[local] SEL*", 50),
        ("--command", "*\\[local] SEL*", 50),
        ("--command", "*[local]", 0),
        ("--command", "cc1 *parse.c*", 30),
        ("--command", "[postgres]", 5),
        ("--command", "postgres", 0),
        ("--uid", "105", 55),
        ("--uid", "root, postgres", 85),
        ("--uid", "0", 30),
        ("--cgroup", "system.slice/db.service", 55),
        ("--cgroup", "/sys/fs/cgroup/system.slice/", 70),
        ("--cgroup", "/system.slice/db*", 70),
        ("--cgroup", "/system", 0),
        ("--cgroup", "/", 100),
        ("--pod", "web-1", 30),
        ("--pod", "shop/*", 30),
        ("--pod", UID, 30),
        ("--pod", UID[:8], 30),
        ("--pod", "15", 0),
        ("--pod", "web", 0),
        ("--container", "builder", 30),
        ("--container", "web-1/builder", 30),
        ("--container", ID[:5], 30),
    ],
)
def test_filters(capture, option, value, count):
    assert json.loads(tacho("report", capture, "--json", option, value).stdout)["samples"] == count


def test_a_command_names_its_busiest_process_and_keeps_its_source_in_view(capture):
    first = groups(capture, "--by", "command")[0]
    assert (first["pid"], first["processes"]) == (12, 2)
    for width in range(20, 130, 9):
        env = {**os.environ, "COLUMNS": str(width + 30)}
        lines = tacho("report", capture, "--by", "command", env=env).stdout.splitlines()
        assert max(map(len, lines)) <= width + 30
        if width > 45:
            assert any(f"12 +1  {SELECT}" in line for line in lines)
            assert any("cc1 ... ../src/parse.c" in line for line in lines)


@pytest.mark.parametrize(
    "cgroup, pod",
    [
        (f"{POD}/cri-containerd-{ID}.scope", UID),
        (f"/kubepods/besteffort/pod{UID}/{ID}", UID),
        (f"/kubepods.slice/kubepods-pod{ID[:32]}.slice/crio-{ID}.scope/container", ID[:32]),
        (f"/system.slice/containerd.service/{POD.split('/')[-1]}:cri-containerd:{ID}", UID),
        (f"/machine.slice/machine-libpod_pod_{ID}.slice/libpod-{'5' * 64}.scope", ID[:12]),
        (f"/libpod_parent/{ID}/libpod-{'5' * 64}", ID[:12]),
        (f"/libpod_parent/libpod-{ID}", None),
        ("/system.slice/podcast.service/pod", None),
    ],
)
def test_the_pod_in_a_path(tmp_path, cgroup, pod):
    capture = known.write(tmp_path / "a", known.samples(0, (1, 1, "a", "a", cgroup), ("f",), 1))
    assert events(capture)[0]["pod"] == pod


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_adds_children_to_their_parents(tmp_path, seed):
    chance, lines, chains, totals = random.Random(seed), [], {}, Counter()
    for pid in chance.sample(range(1, 999), 40):
        chains[pid] = [*chance.choice([[], *chains.values()]), pid]
        count = chance.choice([0, 0, 1, 3, 20])
        parents = tuple(word for parent in chains[pid][:-1] for word in (parent, f"p{parent}"))
        run_of(lines, pid, f"p{pid}", "/", count, parents=parents)
        totals.update({ancestor: count for ancestor in chains[pid] if count})
    capture = known.write(tmp_path / "a", lines)
    for limit in (0, 7):
        rows, path = groups(capture, "--by", "tree", "-n", limit), []
        for row in rows:
            path[row["depth"] :] = [row["pid"]]
            assert path == chains[row["pid"]] and row["total"]["samples"] == totals[row["pid"]]
        heaviest = sorted(totals.values(), reverse=True)[: limit or None]
        assert sorted((totals[row["pid"]] for row in rows), reverse=True) == heaviest


def test_a_filtered_export_names_no_parent(tmp_path):
    lines = []
    run_of(lines, 2, "child", "/", 5, parents=(1, "private"))
    capture, part = known.write(tmp_path / "a", lines), tmp_path / "part.tacho"
    for options, names in [([], ["private", "child"]), (["--pid", 2], ["child"])]:
        tacho("export", capture, "-o", part, *options)
        assert [row["name"] for row in groups(part, "--by", "tree")] == names


def test_a_command_line_stays_text(tmp_path):
    lines = []
    for pid, name in enumerate(known.HOSTILE, 1):
        run_of(lines, pid, "a", "/", 1, command=b" ".join([name] * 20))
    capture = known.write(tmp_path / "a", lines)
    for options in ([], ["--wide"]):
        table = tacho("report", capture, "--by", "command", *options).stdout
        assert "\x1b" not in table and table.count("20.0%") == len(known.HOSTILE)
