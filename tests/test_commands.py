"""Command lines and titles, as they are recorded, and who gets to see them."""

import json
import os
import signal
import subprocess
import sys
import uuid
from collections import Counter
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE

import pytest
from advice import folder_for_all
from bench.rig import wait_until
from harness import MAX_CUT_BY_CHANCE, TACHO, build, events, need, need_sampler, record, tacho
from readers import contents
from service import ADMIN, ALICE, BOB, Site, refused

READ = "db: me [local] READ"
WRITE = (
    "db: me [local] WRITE of a row whose name is longer than the arguments were, and "
    "so runs into the environment"
)
ROOMY = {"ROOM": "x" * 300, **os.environ}


@pytest.fixture(scope="module")
def titles():
    with folder_for_all() as folder:
        yield build(folder / "titles", "titles.c", "-pthread")


def samples(capture, *filters):
    return [event for event in events(capture, *filters) if event["type"] == "sample"]


def samples_so_far(capture):
    lines = tacho("dump", capture, "--json", status=None).stdout.splitlines()
    return [event for event in map(json.loads, lines) if event["type"] == "sample"]


def commands_in(capture, function):
    return Counter(sample["command"] for sample in samples(capture, "--focus", f"^{function}$"))


def groups(*arguments):
    return json.loads(tacho("report", "--json", *arguments).stdout)["groups"]


@contextmanager
def recording(spawn, capture, *arguments, **options):
    recorder = spawn(TACHO, "record", "-q", "-o", capture, *arguments, env=ROOMY, **options)
    yield recorder
    recorder.send_signal(signal.SIGINT)
    recorder.wait()


def record_staying(spawn, folder, sampler, command, condition):
    """The command ends only once its samples satisfy CONDITION."""
    capture = folder / "capture.tacho"
    words = ["record", "-q", "-o", capture, "--sampler", sampler, "--", *command]
    recorder = spawn(TACHO, *words, stdin=PIPE, env=ROOMY)
    wait_until(lambda: condition(samples_so_far(capture)))
    recorder.stdin.close()
    assert recorder.wait() == 0
    return capture


@pytest.mark.parametrize("mode", ["turns", "thread"])
def test_no_sample_stands_under_a_title_of_another_moment(tmp_path, spawn, sampler, titles, mode):
    has_titles = (sampler, mode) != ("perf", "thread")

    def has_enough(seen):
        counts = Counter(sample["command"] for sample in seen)
        return min(counts[READ], counts[WRITE]) > 50 if has_titles else len(seen) > 100

    capture = record_staying(spawn, tmp_path, sampler, [titles, mode, 1], has_enough)
    for function, title in [("in_reading", READ), ("in_writing", WRITE)]:
        found = commands_in(capture, function)
        assert found and set(found) <= {title, None}
        assert sampler == "perf" or found[None] <= MAX_CUT_BY_CHANCE


def test_every_thread_has_the_masked_arguments(tmp_path, spawn, sampler, titles):
    secrets = ["--password", "hunter2", "postgres://me:hunter2@db/shop", "API_KEY=hunter2"]
    line = f"{titles} plain 100 --password *** postgres://me:***@db/shop API_KEY=***"

    def has_both(seen):
        return len({sample["tid"] for sample in seen if sample["command"] == line}) == 2

    capture = record_staying(spawn, tmp_path, sampler, [titles, "plain", 100, *secrets], has_both)
    assert groups(capture, "--by", "command")[0]["name"] == line
    assert "hunter2" not in tacho("dump", capture, "--json").stdout


@pytest.mark.parametrize("shift", [0, 11, 23])
def test_long_arguments_keep_both_ends_and_no_part_of_a_secret(
    tmp_path, spawn, sampler, titles, shift
):
    middle = ["--token", "hunter2hunter2", "a://me:hunter2hunter2@db"] * 200
    command = [titles, "plain", 20, "x" * shift, *middle, "x" * shift, "last.c"]
    capture = record_staying(
        spawn, tmp_path, sampler, command, lambda seen: sum(bool(s["command"]) for s in seen) > 5
    )
    [line] = {sample["command"] for sample in samples(capture)} - {None}
    assert line.startswith(f"{titles} plain 20") and line.endswith(" last.c")
    assert "hunter" not in line and "2@" not in line and len(line) < 4100


def test_a_slow_exec_does_not_cost_a_process_its_line(tmp_path, spawn, sampler, titles):
    # An exec with this many arguments takes milliseconds, so some are in the middle of a batch.
    script = (
        "import subprocess, sys\n"
        "for _ in range(40): subprocess.Popen([sys.argv[1], 'plain', '10'] + ['a'] * 150000)\n"
        "sys.stdin.read()"
    )

    def has_most(seen):
        second_threads = [sample for sample in seen if sample["tid"] != sample["pid"]]
        pids = {sample["pid"] for sample in second_threads}
        assert pids == {sample["pid"] for sample in second_threads if sample["command"]}
        return len(pids) >= 30

    record_staying(spawn, tmp_path, sampler, [sys.executable, "-c", script, titles], has_most)


def test_a_title_that_never_repeats_takes_little_room(tmp_path, titles):
    need_sampler("bpf")
    capture = record(tmp_path, titles, "counter", 600, env=ROOMY, stdin=DEVNULL)
    counts = Counter(sample["command"] for sample in samples(capture))
    stored = sum(len(line) for line in counts if line and line.startswith("job "))
    assert 2000 < stored < 8192 + 4 * counts.total()
    assert counts.most_common(1)[0][0] == "[titles: too many command lines]"


def test_the_costliest_file_of_a_parallel_build(tmp_path, sampler):
    need("make", "gcc")
    function = "int f{0} (int n) {{ int s = 0; while (n--) s += n * n % {0}; return s; }}\n"
    sizes = {"small": 1, "large": 80, "tiny": 0, "slight": 3}
    for name, size in sizes.items():
        (tmp_path / f"{name}.c").write_text("".join(function.format(i + 2) for i in range(size)))
    flags = " ".join(["CFLAGS=-O2", *(f"-I/no/such/folder/{i}" for i in range(20))])
    make = ["make", "-j2", flags, *(f"{name}.o" for name in sizes)]
    capture = record(tmp_path, *make, sampler=sampler, flags=["--no-inline"], cwd=tmp_path)

    table = tacho("report", capture, "--by", "command").stdout.split("Hottest function\n")[1]
    assert "cc1 ... large.c" in table.splitlines()[0]
    rows = groups(capture, "--by", "tree")
    make, *_ = (row for row in rows if row["name"] == "make")
    compiler = max(rows, key=lambda row: row["self"]["weight"])
    driver = rows[rows.index(compiler) - 1]
    assert (make["depth"], driver["depth"], compiler["depth"]) == (0, 1, 2)
    assert (driver["parent_pid"], compiler["parent_pid"]) == (make["pid"], driver["pid"])
    assert make["total"]["weight"] >= driver["total"]["weight"] >= compiler["total"]["weight"]


def test_only_command_lines_hands_arguments_on(tmp_path, titles):
    need_sampler("bpf")
    capture = record(tmp_path, titles, "plain", 30, "private-word", stdin=DEVNULL)

    def export(name, *options):
        tacho("export", capture, "-o", tmp_path / name, *options)
        return contents(tmp_path / name)

    for name in ["a.tacho", "a.pb.gz", "a.html", "a.svg", "a.json", "a.speedscope", "a.folded"]:
        assert "private-word" not in export(name)
        assert "private-word" not in export(name, "--command", "*private-word")
    for name in ["b.pb.gz", "b.html"]:
        assert "private-word" in export(name, "--command-lines")
    export("b.tacho", "--command-lines")
    assert groups(tmp_path / "b.tacho", "--by", "command")[0]["name"].endswith("private-word")
    export("a.tacho")
    assert len(samples(capture, tmp_path / "a.tacho")) == len(samples(capture))


def test_a_wait_that_has_not_ended_has_the_title(tmp_path, spawn, server):
    need_sampler("bpf")
    capture = tmp_path / "capture.tacho"
    tacho("record", "--wall", "-p", server.pid, "-d", "100ms", "-o", capture)
    assert groups(capture, "--by", "command")[0]["name"] == "web: master"


@pytest.fixture
def server(titles, spawn):
    """Its name is new, so that no other process on this machine can be sampled."""
    program = titles.with_name(f"web-{uuid.uuid4().hex}")
    program.symlink_to(titles)
    master = spawn(program, "workers", 2, stdout=PIPE, env=ROOMY)
    master.name = program.name
    master.children = {int(master.stdout.readline()) for _ in range(4)}
    return master


@pytest.mark.parametrize("by", ["name", "children"])
def test_all_workers_of_a_running_server_are_recorded(tmp_path, sampler, spawn, server, by):
    target = ["-p", server.name] if by == "name" else ["-p", server.pid, "--children"]
    capture = tmp_path / "capture.tacho"
    with recording(spawn, capture, "--sampler", sampler, *target):
        wait_until(
            lambda: {s["pid"] for s in samples_so_far(capture) if s["command"]} >= server.children
        )
    found = {row["name"]: row["processes"] for row in groups(capture, "--by", "command")}
    assert found["web: worker"] == found["web: helper"] == 2
    tree = groups(capture, "--by", "tree", "--ignore", "not sampled")
    assert [row["depth"] for row in tree] == [0, 1, 2, 1, 2] and tree[0]["pid"] == server.pid


def test_top_lists_titles(spawn, server):
    words = ["top", "-p", server.name, "--by", "command", "--command", "web: h*", "-i", "100ms"]
    top = spawn(TACHO, *words, stdout=PIPE, text=True)
    row = next(line for line in top.stdout if "web: " in line)
    assert "100.0%" in row and "web: helper" in row


def test_a_wrong_target_is_refused(tmp_path, server):
    for words, status, cause in [
        (["-p", server.name[:14]], 1, f"no process is called '{server.name[:14]}'"),
        (["--children", "--", "true"], 2, "--children goes with -p"),
    ]:
        assert cause in tacho("record", *words, status=status, cwd=tmp_path).stderr


@pytest.fixture(scope="module")
def site():
    need_sampler("bpf")
    with Site(system=True) as site:
        site.make_cgroup()
        site.start_polkit()
        yield site.start("Frequency=499")


def test_a_user_of_the_history_sees_only_her_own_arguments_and_parents(site, titles):
    drop = "setpriv --reuid={0} --regid={0} --clear-groups"
    script = f"{drop.format(ALICE)} $0 plain 60 of-alice; {drop.format(BOB)} $0 plain 60 of-bob; :"
    assert site.work("sh", "-c", script, titles, stdin=DEVNULL).wait() == 0

    def ask(*words, uid=None):
        reply = site.tacho("report", "--history", "--json", *words, uid=uid)
        return [row["name"] for row in json.loads(reply.stdout)["groups"]]

    assert {"nobody", "daemon"} <= set(ask("--by", "user"))
    assert ask("--by", "command", "--uid", "daemon")[0].endswith("of-bob")
    assert ask("--by", "tree")[0] == "sh"
    assert ask("--by", "command", uid=ALICE)[0].endswith("of-alice")
    assert ask("--by", "command", "--command", "*of-bob", uid=ALICE) == []
    assert "sh" not in ask("--by", "tree", uid=ALICE)
    assert "of-alice" in site.tacho("history", "--by", "command", "--json", "--uid", ALICE).stdout

    file = site.folder / "query.tacho"
    assert "of-bob" not in str(events(site.connect(ALICE).query(file)))
    for keys in [
        "'command': <'titles *of-bob'>",
        f"'user': <'daemon'>, 'cgroup': <'{site.cgroup}'>",
    ]:
        assert {s["uid"] for s in samples(site.connect().query(file, keys))} == {BOB}
    assert not samples(site.connect().query(file, "'pod': <'web'>"))


def test_the_daemon_takes_children_that_are_the_callers(site, titles):
    alice = site.connect(ALICE)
    master = site.spawn(titles, "workers", 1, uid=ALICE, stdout=subprocess.PIPE, env=ROOMY)
    children = {int(master.stdout.readline()) for _ in range(2)}
    path = alice.start(f"'pids': <[{master.pid}]>, 'children': <true>")
    file = site.folder / "children.tacho"
    wait_until(lambda: {sample["pid"] for sample in samples(alice.save(path, file))} >= children)
    alice.call("Discard", path=path)
    master.kill()

    hiding = """import ctypes, os, sys
if os.fork() == 0: ctypes.CDLL(None).prctl(4, 0); print(flush=True)  # PR_SET_DUMPABLE
sys.stdin.read()"""
    parent = site.spawn("/usr/bin/python3", "-c", hiding, uid=ALICE, stdin=PIPE, stdout=PIPE)
    parent.stdout.readline()
    with refused("AccessDenied", "not dumpable"):
        alice.start(f"'pids': <[{parent.pid}]>, 'children': <true>")
    with refused("InvalidArgs", "children needs pids"):
        alice.start(f"'cgroup': <'{site.cgroup}'>, 'children': <true>")


def test_a_chain_of_forks_stays_within_the_limit(tmp_path, busy):
    need_sampler("bpf")
    script = 'down() { if [ $1 = 0 ]; then "$0" 30; else (down $(($1 - 1))); fi; :; }; down 80'
    rows = groups(record(tmp_path, "sh", "-c", script, busy), "--by", "tree")
    assert max(row["depth"] for row in rows) == 64
    assert [row["depth"] for row in rows if row["name"] == "busy"] == [64]


@pytest.mark.long
def test_many_long_command_lines_do_not_fill_the_history(site):
    spin = "i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done"
    script = f"for n in $(seq 200); do sh -c '{spin}' $(seq -f $n.%g 480); done"
    assert site.work("sh", "-c", script, uid=ADMIN).wait() == 0
    seen = samples(site.connect(ADMIN).query(site.folder / "many.tacho", f"'uid': <{ADMIN}>"))
    lines = {sample["command"] for sample in seen} - {None}
    assert "[sh: too many command lines]" in lines
    assert 200_000 < sum(map(len, lines)) < 270_000 + 64 * len(seen)
