"""What the reading verbs make of waits, from captures in which every figure is known."""

import json
import random
import re
import subprocess
from collections import Counter

import known
import pytest
from advice import QUICK
from harness import (
    PROGRAMS,
    ROOT,
    events,
    info,
    need,
    need_sampler,
    record,
    stacks,
    tacho,
    warnings_of,
)
from readers import export, pprof, svg_titles, sysprof

MS = 10**6
START_NS = known.START_SECONDS * 10**9
REQUEST = (100, 101, "shop", "request", "/shop")
BUILDER = (100, 102, "shop", "builder", "/shop")
OUTSIDER = (300, 300, "cron", "cron", "/cron")
INTERRUPT = (0, 0, "[interrupt]", "[interrupt]", "")
RECEIVING = ("serve", "checkout", "db_query", "recv", "tcp_recvmsg_[k]")
LOCKING = ("serve", "cache_get", "pthread_mutex_lock", "futex_wait_[k]")
UNLOCKING = ("rebuild", "cache_rebuild", "pthread_mutex_unlock", "futex_wake_[k]")
POOLED = ("pool_main", "pthread_cond_wait", "futex_wait_[k]")


def fields(*values):
    return "\t".join(known.field(value) for value in values)


def wait(start_ms, end_ms, task, state, frames, waker=None, waker_frames=()):
    """An entry for `write`."""
    lines = [f"weight\t{end_ms - start_ms}", fields("wait", end_ms, *task, state, *frames)]
    if waker:
        lines.append(fields("waker", end_ms, *waker, "whole", *waker_frames))
    return end_ms, lines


def running(start_ms, end_ms, task, frames):
    lines = known.samples(start_ms, task, frames, end_ms - start_ms)
    return [(start_ms + i, ["weight\t1", line]) for i, line in enumerate(lines)]


def write(path, entries):
    ordered = sorted(entries, key=lambda entry: entry[0])
    return known.write(path, [line for _, lines in ordered for line in lines])


def request(lock_ms=210):
    return [
        *running(0, 170, REQUEST, ("serve", "render")),
        wait(170, 790, REQUEST, "network", RECEIVING, INTERRUPT),
        wait(790, 790 + lock_ms, REQUEST, "lock", LOCKING, BUILDER, UNLOCKING),
    ]


def pool(size=20):
    return [
        wait(0, 1000, (100, 200 + i, "shop", "pool", "/shop"), "lock", POOLED) for i in range(size)
    ]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A second of one request, beside twenty idle threads."""
    return write(tmp_path_factory.mktemp("waits") / "shop.tacho", request() + pool())


@pytest.fixture
def plain(tmp_path):
    return write(tmp_path / "plain.tacho", running(0, 200, REQUEST, ("serve", "render")))


def report(*arguments):
    return json.loads(tacho("report", "--json", *arguments).stdout)


def text(*arguments):
    """What a verb prints, with single spaces between its words."""
    return " ".join(tacho(*arguments).stdout.split())


def ms(amount):
    return amount["weight"] / MS


def calls(site):
    return tuple(function["name"] for function in site["calls"])


def test_the_report_starts_with_the_waits_that_hold_work_up(shop):
    said = text("report", shop)
    assert "21 s of thread time" in said and "of CPU" not in said
    assert (
        "By state: 62.0% network, 21.0% lock, 17.0% running Waits "
        "62.0% 620 ms request (101), waiting for the network "
        "serve > checkout > db_query > recv ended by an interrupt "
        "21.0% 210 ms request (101), waiting for a lock serve > cache_get > pthread_mutex_lock "
        "ended by builder (102) in rebuild > cache_rebuild > pthread_mutex_unlock "
        "Running: 170 ms, most of all in render; see --time cpu Idle: 20 s is set aside"
    ) in said
    assert "20 s pool (200) and 19 more in pool_main > pthread_cond_wait" in said
    assert "0.0% 62.0% 62.0% db_query" in said and "17.0% 0.0% 17.0% render" in said
    assert "db_query > recv > [wait:network]" in said and "_recvmsg" not in said
    assert len(tacho("report", shop).stdout.splitlines()) <= 30


def test_the_way_to_the_idle_waits(shop):
    states = re.search(r"--state (\S+) shows it", text("report", shop))[1]
    said = text("report", shop, "--state", states)
    assert "99.0% 20 s pool (200) and 19 more, waiting for a condition" in said
    assert "set aside" not in said


def test_nothing_is_set_aside_for_one_thread_or_if_all_is_idle(tmp_path):
    napper = [*running(0, 10, REQUEST, ("main",)), wait(10, 100, REQUEST, "sleep", ("main", "nap"))]
    for entries, line in [(napper, "90.0% 90 ms request (101), sleeping"), (pool(), "100.0% 20 s")]:
        said = text("report", write(tmp_path / "capture", entries))
        assert line in said and "set aside" not in said


def test_json_sets_nothing_aside(shop):
    found = report(shop)
    assert (found["time"], ms(found), ms(found["idle"])) == ("wall", 21000, 20000)
    states = {state: ms(amount) for state, amount in found["states"].items()}
    assert states == {"running": 170, "network": 620, "lock": 20210}
    assert [(w["state"], w["idle"], w["threads"], ms(w["total"])) for w in found["waits"]] == [
        ("lock", True, 20, 20000),
        ("network", False, 1, 620),
        ("lock", False, 1, 210),
    ]
    assert calls(found["waits"][2]["wakers"][0]) == UNLOCKING[:-1]
    groups = report(shop, "--by", "state")["groups"]
    assert {group["name"]: ms(group["self"]) for group in groups} == states
    assert [group["hottest"] for group in groups] == ["pool_main", "db_query", "render"]
    assert [ms(report(shop, "--time", time)) for time in ("cpu", "wait")] == [170, 20830]


PARKED = "java.util.concurrent.locks.LockSupport.park Unsafe_Park Parker::park pthread_cond_wait"
SYNCHRONIZER = "java.util.concurrent.locks.AbstractQueuedSynchronizer"
PYTHON_LOCK = "PyThread_acquire_lock_timed sem_wait"
LATCH = "WaitEventSetWait epoll_wait"
WAITS = [
    (False, "lock", "join_tables pthread_mutex_lock __lll_lock_wait"),
    (False, "lock", "main syscall"),
    (False, "lock", f"transfer {PYTHON_LOCK}"),
    (False, "lock", "take_gil pthread_cond_timedwait"),
    (False, "lock", "Shop.buy ObjectMonitor::enter PlatformEvent::park pthread_cond_wait"),
    (False, "lock", f"ReentrantLock.lock {SYNCHRONIZER}.acquire {PARKED}"),
    (False, "lock", "std::sys::sync::mutex::futex::Mutex::lock_contended syscall"),
    (False, "poll", f"LockAcquireExtended ProcSleep WaitLatch {LATCH}"),
    (False, "poll", "main PQexec PQgetResult poll"),
    (False, "poll", "SocketIO.readinto poll"),
    (False, "poll", "node::SyncProcessRunner::Run uv_run uv__io_poll epoll_pwait"),
    (False, "sleep", "LWLockAcquire pg_usleep nanosleep"),
    (False, "network", "accept_loop recv"),
    (False, "disk", "pthread_cond_wait"),
    (False, "pipe", "read"),
    (False, "cpu", "epoll_wait"),
    (True, "lock", "block_reader pthread_cond_wait"),
    (True, "lock", "main pthread_join"),
    (True, "lock", f"ThreadPoolExecutor.getTask {SYNCHRONIZER}$ConditionObject.await {PARKED}"),
    (True, "lock", f"CountDownLatch.await {SYNCHRONIZER}.acquire {PARKED}"),
    (True, "lock", "VMThread::loop Monitor::wait_without_safepoint_check pthread_cond_timedwait"),
    (True, "lock", f"Queue.get Condition.wait {PYTHON_LOCK}"),
    (True, "lock", "runtime.notesleep runtime.futexsleep runtime.futex"),
    (True, "lock", "Receiver<T>::recv std::sync::Condvar::wait syscall"),
    (True, "lock", "std::condition_variable::wait(std::unique_lock<std::mutex>&) syscall"),
    (True, "lock", "worker uv_cond_wait pthread_cond_wait"),
    (True, "network", "serve accept4"),
    (True, "poll", "uv_run uv__io_poll epoll_pwait"),
    (True, "poll", "sun.nio.ch.SelectorImpl.select sun.nio.ch.SelectorImpl.lockAndDoSelect poll"),
    (True, "poll", f"pq_getbyte pq_recvbuf secure_read {LATCH}"),
    (True, "sleep", "clock_nanosleep"),
    (True, "child", "system wait4"),
]


@pytest.mark.parametrize("is_idle, state, frames", WAITS)
def test_which_waits_are_idle(tmp_path, is_idle, state, frames):
    stack = (*frames.split(), "mutex_lock_[k]")
    found = report(write(tmp_path / "capture", [wait(0, 10, REQUEST, state, stack)]))
    assert [entry["idle"] for entry in found["waits"]] == [is_idle]


@pytest.fixture
def convoy(tmp_path):
    """The last wait is stored in two pieces, and goes on when the recording ends."""
    entries = [
        wait(0, 400, REQUEST, "lock", LOCKING, BUILDER, UNLOCKING),
        wait(400, 600, REQUEST, "lock", LOCKING, OUTSIDER),
        wait(600, 700, REQUEST, "lock", LOCKING, INTERRUPT),
        wait(700, 750, REQUEST, "lock", LOCKING),
        wait(750, 1000, REQUEST, "network", RECEIVING, BUILDER, ("reply", "send")),
        wait(1000, 1100, REQUEST, "lock", LOCKING),
        wait(1100, 1250, REQUEST, "lock", LOCKING),
    ]
    return write(tmp_path / "convoy.tacho", entries)


def test_wakers_divide_the_time_of_a_function(convoy):
    found = report(convoy, "--wakers", "cache_get")
    assert [(w["kind"], w["comm"], calls(w), ms(w["total"])) for w in found["wakers"]] == [
        ("thread", "builder", UNLOCKING[:-1], 400),
        ("outside", "cron", (), 200),
        ("interrupt", "[interrupt]", (), 100),
    ]
    assert [ms(found[key]) for key in ("waited", "unended", "unknown_waker")] == [1000, 250, 50]
    assert (
        "40.0% 400 ms builder (102) rebuild > cache_rebuild > pthread_mutex_unlock "
        "20.0% 200 ms cron (300), which was not recorded 10.0% 100 ms an interrupt "
        "25.0% 250 ms nobody: it had not ended 5.0% 50 ms not known"
    ) in text("report", convoy, "--wakers", "cache_get")
    assert "no function 'absent'" in tacho("report", convoy, "--wakers", "absent", status=1).stderr


def test_a_wait_that_never_ends(convoy):
    said = text("report", convoy, "--since", "start+1s")
    assert "cache_get > pthread_mutex_lock had not ended" in said


@pytest.mark.parametrize(
    "asking", ["--time wait", "--time wall", "--state lock", "--wakers render", "--by state"]
)
def test_asking_for_waits_that_were_not_recorded(plain, asking):
    said = tacho("report", plain, *asking.split(), status=1).stderr
    assert asking.split()[0] in said and "record with --wall" in said


def test_inputs_with_and_without_waits(shop, plain):
    assert report(plain, "--state", "running")["time"] == "cpu"
    assert "--time cpu" in warnings_of(shop, plain)["partial-waits"]
    assert "partial-waits" not in warnings_of(shop, plain, "--time", "cpu")
    for sides in [(shop, plain), (plain, shop)]:
        result = tacho("diff", "--json", *sides)
        found = json.loads(result.stdout)
        assert "so this compares CPU time" in result.stderr
        assert sorted(ms(found[side]) for side in ("before", "after")) == [170, 200]
    assert "cannot compare wall" in tacho("diff", export(shop, "folded"), plain, status=1).stderr


def test_diff_names_the_function_that_waited_longer(tmp_path):
    sides = [write(tmp_path / str(length), request(length)) for length in (210, 1210)]
    said = text("diff", "--absolute", *sides)
    assert "Comparing thread time: 1 s before, 2 s after" in said and "CPU" not in said
    assert re.search(
        r"Waited more or less [A-Za-z ]+ \+1 s 210 ms 1.21 s cache_get shop Grew", said
    )
    assert "1.000 threads before" in text("diff", *sides)


def test_the_other_verbs(shop):
    wake = [event for event in events(shop) if event["type"] == "wake"][-1]
    assert (wake["state"], wake["start_ns"], ms(wake)) == ("lock", START_NS + 790 * MS, 210)
    assert [frame["function"] for frame in wake["waker"]["stack"]][1:] == [*UNLOCKING[-2::-1]]
    assert re.search(
        r"wake request 100/101 210000000 lock .* by builder 100/102", text("dump", shop)
    )
    assert [event["samples"] for event in info(shop)["events"]] == [170]
    assert "620 of waits in the state network, standing for 620 ms" in text("info", shop)
    assert "62.0% demo.c:8" in text("annotate", "db_query", shop, "--tid", 101)


def test_history_spreads_a_wait_over_its_intervals(tmp_path):
    entries = [*running(0, 500, REQUEST, ("main",)), wait(500, 3000, REQUEST, "disk", ("fsync",))]
    arguments = ["history", write(tmp_path / "capture", entries), "--interval", "1s"]
    intervals = json.loads(tacho(*arguments, "--json").stdout)["intervals"]
    assert [(entry["cpus"], entry["threads"]) for entry in intervals] == [(0.5, 1), (0, 1), (0, 1)]
    assert "CPU" not in text(*arguments)


def test_names_stay_text(tmp_path):
    for name, shown in known.HOSTILE.items():
        task = (1, 1, name, name, "/")
        capture = write(tmp_path / "capture", [wait(0, 9, task, "pipe", (name,), task, (name,))])
        for verb in (
            ["report", "--wide"],
            ["report", "--wide", "--wakers", "[wait:pipe]"],
            ["dump"],
        ):
            said = tacho(*verb, capture).stdout
            assert said.count(shown) >= 2 and not re.search("[\x1b\x07\u202e]", said)


def test_a_capture_keeps_waits_and_wakers(convoy, shop):
    assert events(export(convoy, "capture")) == events(convoy)
    assert report(export(shop, "capture", "--time", "cpu"))["time"] == "cpu"
    assert "--time 'wait'" in warnings_of(export(shop, "capture", "--time", "wait"))["filtered"]


@pytest.mark.parametrize(
    "options, wakers",
    [
        ("--state lock", {"builder", "cron", "[interrupt]"}),
        ("--pid 100 --state lock", {"builder", "[interrupt]"}),
        ("--tid 101", {"[interrupt]"}),
        ("--ignore cache_rebuild|recv", {"cron", "[interrupt]"}),
        ("--focus cache_get", {"[interrupt]"}),
        ("--since start+450ms --until start+800ms", {"cron", "[interrupt]"}),
    ],
)
def test_a_filtered_capture_names_no_waker_that_was_left_out(convoy, options, wakers):
    part = export(convoy, "capture", *options.split())
    assert {event["waker"]["comm"] for event in events(part) if "waker" in event} == wakers
    assert report(part)["states"] == report(convoy, *options.split())["states"]


def make_lives(folder, seed):
    """The capture of three threads that run and wait at random, and their every millisecond."""
    rng, entries, truth = random.Random(seed), [], []
    for tid in (1, 2, 3):
        task, now = (1, tid, "app", "app", "/"), 0
        while now < 1000:
            state, function = rng.choice(["running", "lock", "disk", "poll"]), rng.choice("fgh")
            end = now + rng.choice([1, 2, 7] if state == "running" else [1, 5, 40, 300])
            if state == "running":
                entries += running(now, end, task, (function,))
            else:
                entries.append(wait(now, end, task, state, (function,)))
            truth += [(at, state, function) for at in range(now, end)]
            now = end
    return write(folder / "lives.tacho", entries), truth


def leaf_of(state, function):
    return function if state == "running" else f"[wait:{state}]"


def by_speedscope(capture, *options):
    found, weights = json.loads(export(capture, "speedscope", *options).read_text()), Counter()
    for thread in found["profiles"]:
        for stack, weight in zip(thread["samples"], thread["weights"]):
            weights[found["shared"]["frames"][stack[-1]]["name"]] += weight / MS
    return weights


def by_firefox(capture, *options):
    """Weights by time and leaf, and the milliseconds of CPU."""
    found, weights, cpu_ms = (
        json.loads(export(capture, "firefox", *options).read_text()),
        Counter(),
        0,
    )
    shared = found["shared"]
    for samples in (thread["samples"] for thread in found["threads"]):
        assert samples["time"] == sorted(samples["time"])
        cpu_ms += sum(samples["threadCPUDelta"]) / 1000
        for stack, time, weight in zip(samples["stack"], samples["time"], samples["weight"]):
            function = shared["frameTable"]["func"][shared["stackTable"]["frame"][stack]]
            weights[
                round(time), shared["stringArray"][shared["funcTable"]["name"][function]]
            ] += weight
    return weights, cpu_ms


@pytest.mark.parametrize("seed", range(5))
def test_a_range_cuts_waits_exactly_in_reports_and_exports(tmp_path, seed):
    capture, truth = make_lives(tmp_path, seed)
    since, until = sorted(random.Random(seed).sample(range(1000), 2))
    options = ["--since", f"start+{since}ms", "--until", f"start+{until}ms"]
    kept = [entry for entry in truth if since <= entry[0] < until]
    states = Counter(state for _, state, _ in kept)
    leaves = Counter(leaf_of(*entry[1:]) for entry in kept)

    found = report(capture, *options)
    assert {state: ms(amount) for state, amount in found["states"].items()} == states
    assert {f["name"]: ms(f["self"]) for f in found["functions"] if ms(f["self"])} == leaves
    assert {(w["state"], *calls(w)): ms(w["total"]) for w in found["waits"]} == Counter(
        entry[1:] for entry in kept if entry[1] != "running"
    )
    assert report(export(capture, "capture", *options))["states"] == found["states"]
    assert stacks(capture, *options) == Counter(
        ("app", function, *[f"[wait:{state}]"] * (state != "running"))
        for _, state, function in kept
    )
    assert by_speedscope(capture, *options) == leaves
    placed = Counter((at - since, leaf_of(state, function)) for at, state, function in kept)
    assert by_firefox(capture, *options) == (placed, states["running"])


def test_svg_and_sysprof_have_the_shares_of_the_report(shop):
    assert "[wait:network] (620 samples, 2.95%)" in svg_titles(export(shop, "svg"))
    leaves = Counter()
    for stack, count in sysprof(shop)[1].items():
        leaves[stack[-1]] += count
    assert leaves == {"render": 170, "[wait:network]": 620, "[wait:lock]": 20210}


@pytest.mark.long
def test_pprof_has_wall_time_and_states(shop):
    said = pprof(shop, "-top", "-tagfocus", "state=network")
    assert "Type: wall" in said and re.search(r"2\.95%  \[wait:network\]", said)


@pytest.mark.long
def test_a_plain_recording_of_a_command_that_waits_names_the_way(tmp_path):
    need_sampler("bpf")
    said = " ".join(warnings_of(record(tmp_path, "sleep", 0.5, flags=QUICK)).values())
    option = re.search(r"off the CPU for .* 'tacho record (\S+)' shows where", said)[1]
    found = report(record(tmp_path, "sleep", 0.5, flags=[*QUICK, option]))
    assert ms(found["states"]["sleep"]) > 400 and "off the CPU" not in str(found["warnings"])


@pytest.mark.long
@pytest.mark.parametrize("frames", ["auto", "all", "language"])
def test_python_threads_that_fight_for_the_gil(fighting, frames):
    waits = report(fighting, "--frames", frames, "--state", "lock")["waits"]
    assert {w["idle"] for w in waits if w["gil"]} == {False}
    assert any(w["gil"] and "count" in calls(w) for w in waits)
    assert any(w["idle"] and "_worker" in calls(w) for w in waits)
    assert "waiting for the GIL" in text("report", fighting, "--frames", frames, "--limit", 0)


@pytest.fixture(scope="module")
def fighting(tmp_path_factory):
    need("/usr/bin/python3")
    need_sampler("bpf")
    folder = tmp_path_factory.mktemp("gil")
    return record(folder, "/usr/bin/python3", PROGRAMS / "gil.py", flags=[*QUICK, "--wall"])


@pytest.mark.long
def test_top_sets_idle_threads_aside(spawn):
    need_sampler("bpf")
    reader, sleeper = spawn("cat", stdin=subprocess.PIPE), spawn("sleep", 100)
    top = ["top", "-p", f"{reader.pid},{sleeper.pid}", "-n", 2, "--by", "state", *QUICK]
    said = text(*top, "--wall")
    assert "idle threads are set aside; --state sleep shows them" in said and " pipe " in said
    assert re.search(r"100.0% [\d.]+ m?s sleep", text(*top, "--wall", "--state", "sleep"))
    assert "record with --wall" in tacho(*top, "--time", "wait", status=1).stderr


def test_a_stored_capture_with_waits_opens_whole():
    fixture = ROOT / "tests" / "fixtures" / "waits.tacho"
    assert (
        tacho("export", "-f", "folded", fixture).stdout
        == fixture.with_suffix(".folded").read_text()
    )
    assert "cache_rebuild" in tacho("report", "--wakers", "cache_get", fixture).stdout


def test_a_heartbeat_is_not_made_the_whole(tmp_path):
    beat = [wait(0, 4, REQUEST, "cpu", ("beat",))]
    assert "set aside" not in tacho("report", write(tmp_path / "c", beat + pool())).stdout


def test_a_wait_for_a_future_is_not_idle(tmp_path):
    frames = ("serve", "Future.result", "Condition.wait", "sem_wait")
    found = report(write(tmp_path / "c", [wait(0, 1000, REQUEST, "lock", frames), *pool()]))
    assert sorted(entry["idle"] for entry in found["waits"]) == [False, True]


def test_go_is_told_that_goroutines_are_not_seen(tmp_path, shop):
    parked = [wait(0, 1000, REQUEST, "lock", ("runtime.park_m", "runtime.futexsleep"))]
    assert "goroutines" in warnings_of(write(tmp_path / "c", parked))
    assert "goroutines" not in warnings_of(shop)
