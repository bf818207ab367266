"""`tacho push` following the history, through outages, kills and steps of the clock."""

import itertools
import os
import random
import shutil
import signal
import time

import known
import pytest
from bench.rig import wait_until
from harness import build
from pushing import (
    N_LONG_NAMES,
    PROTOCOLS,
    WAITS,
    dumped,
    refuse_large_after,
    stored,
    write_long_names,
)
from receiver import Answer, Cut, Hang, Receiver
from service import ALICE, Site, refused

FOREVER = "MaxAge=36500d\nFrequency=499\n"


@pytest.fixture
def site():
    with Site() as site:
        site.make_cgroup()
        site.history.mkdir()
        site.environment["XDG_STATE_HOME"] = str(site.folder / "state")
        yield site


@pytest.fixture
def receiver():
    with Receiver(max_age=None, max_future=None, rate=None) as receiver:
        yield receiver


def write_past(site, serial, first_minute, minutes=3):
    """A segment of 2023 with a sample every five seconds, each under a name of its own."""
    lines = []
    for second in range(60 * first_minute, 60 * (first_minute + minutes), 5):
        lines += [
            *known.samples(1000 * second, known.SERVER, ("main", f"f{serial}_{second}"), 1),
            "gap",
        ]
    known.write(site.history / f"{serial:010}-open.tacho", lines)


def follow(site, receiver, *arguments, protocol="pyroscope"):
    command = site.command(
        "push", "--to", receiver.url, "--protocol", protocol, "--interval", "100ms"
    )
    with open(site.folder / "push.log", "ab") as log:
        return site.spawn(*command, *arguments, stderr=log)


def status(site):
    return site.query_json("status").get("push", {})


def in_history(site, **options):
    return dumped("--history", "--no-inline", run=site.tacho, **options)


def await_all(site, receiver):
    """The programs must have ended. A query makes the daemon write, and so frees its last piece."""
    wait_until(lambda: stored(receiver).total() >= in_history(site).total(), 120)
    wait_until(lambda: not status(site)["catching_up"])
    assert stored(receiver) == in_history(site)


def sent_samples(site):
    """The receiver has a request before the state counts it."""
    wait_until(lambda: status(site)["sent_samples"] >= N_LONG_NAMES)
    return status(site)["sent_samples"]


def count_repeats(receiver):
    """The requests that were taken again. A profile that comes twice must be the very same."""
    bodies = {}
    for profile in receiver.profiles:
        assert bodies.setdefault(profile.id, profile.request.body) == profile.request.body
    requests = {id(profile.request): profile.request.body for profile in receiver.profiles}
    return len(requests) - len(set(requests.values()))


def burn(site, busy, unit="work.service"):
    assert site.work(busy, 60, unit=unit).wait() == 0


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_it_sends_what_ran_and_goes_on_after_restarts(site, receiver, busy, protocol):
    receiver.options.in_order = True
    burn(site.start(FOREVER), busy, "first.service")
    pusher = follow(site, receiver, protocol=protocol)
    site.stop()
    burn(site.start(FOREVER), busy, "second.service")
    await_all(site, receiver)
    wait_until(lambda: "sending to http://127.0.0.1" in site.tacho("status").stdout)
    assert "another 'tacho push'" in site.tacho("push", "--to", receiver.url, status=1).stderr
    pusher.terminate()
    assert pusher.wait(60) == 0 and not status(site)["running"]
    burn(site, busy, "third.service")
    follow(site, receiver, protocol=protocol)
    await_all(site, receiver)
    assert stored(receiver, service_name="third.service") and count_repeats(receiver) == 0


def test_the_present_flows_while_it_catches_up(site, receiver, busy):
    receiver.options.in_order = True
    write_past(site, 1, 0, 30)
    burn(site.start(FOREVER), busy)
    wanted = in_history(site)

    def hold_the_past(request):
        """Only the present lets the past go on at full speed."""
        if not stored(receiver, service_name="work.service"):
            time.sleep(0.5)

    receiver.script = hold_the_past
    follow(site, receiver, "--since", "2023-01-01")
    await_all(site, receiver)
    services = [profile.labels["service_name"] for profile in receiver.profiles]
    assert services[-1] == "web.service" and "work.service" in services and len(wanted) > 360


def test_a_first_start_leaves_out_what_a_receiver_would_refuse(site, receiver, busy):
    write_past(site, 1, 0)
    burn(site.start(FOREVER), busy)
    follow(site, receiver)
    wait_until(lambda: in_history(site) and stored(receiver))
    assert not status(site)["catching_up"] and not stored(receiver, service_name="web.service")


def test_steps_of_the_clock_lose_nothing(site, receiver):
    for serial, minute in enumerate([600, 0, 100_000, 300], 1):
        write_past(site, serial, minute)
    follow(site.start(FOREVER), receiver, "--since", "2023-01-01")
    await_all(site, receiver)
    assert count_repeats(receiver) == 0


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("n_kills", [6, pytest.param(50, marks=pytest.mark.long)])
def test_faults_and_kills_lose_nothing(site, receiver, busy, protocol, n_kills):
    rng, faults, unsure = random.Random(n_kills), random.Random(protocol), []
    kinds = [Answer(429), Answer(503), Answer(500), Cut(), Cut(True), Hang(), Hang(True)]

    def misbehave(request):
        fault = faults.choice(kinds) if faults.random() < 0.1 else None
        unsure.extend([fault] * getattr(fault, "after", False))
        return fault

    for serial in range(1, n_kills + 1):
        write_past(site, serial, 3 * serial * (-1) ** serial + 500)
    site.start(FOREVER)
    receiver.script = misbehave
    for _ in range(n_kills):
        seen = len(receiver.requests) + rng.randrange(1, 8)
        pusher = follow(
            site, receiver, "--since", "2023-01-01", "--timeout", "1s", protocol=protocol
        )
        while len(receiver.requests) < seen:
            assert pusher.poll() is None
            burn(site, busy)
        time.sleep(rng.uniform(0, 0.01))
        pusher.kill()
        pusher.wait()
    receiver.script = lambda request: None
    follow(site, receiver, protocol=protocol)
    await_all(site, receiver)

    # On a busy machine, the receiver can also be too slow for that timeout.
    n_timeouts = sum(b.time - a.time >= 1 for a, b in itertools.pairwise(receiver.requests))
    assert count_repeats(receiver) <= n_kills + len(unsure) + n_timeouts
    assert status(site)["refused_samples"] == 0


def test_a_kill_repeats_only_the_request_in_flight(site, receiver):
    write_past(site, 1, 0)
    receiver.script = lambda request: Hang(True) if len(receiver.requests) == 3 else None
    pusher = follow(site.start(FOREVER), receiver, "--since", "2023-01-01")
    wait_until(lambda: len(receiver.profiles) == 3)
    pusher.kill()
    pusher.wait()
    follow(site, receiver)
    await_all(site, receiver)
    assert count_repeats(receiver) == 1 and receiver.requests[3].body == receiver.requests[2].body
    wait_until(
        lambda: {path.name for path in (site.folder / "state/tacho-push").iterdir()}
        == {"lock", "state"}
    )


def test_status_shows_the_lag_the_error_and_what_was_given_up(site, busy):
    write_past(site, 1, 0)
    with Receiver() as receiver:
        receiver.script = lambda request: Answer(401, body="who?")
        follow(site.start(FOREVER), receiver, "--since", "2023-01-01")
        wait_until(lambda: status(site).get("failing"))
        assert status(site)["lag_ns"] == pytest.approx(
            time.time_ns() - known.START_SECONDS * 1e9, abs=300e9
        )
        assert "answered 401; check the credentials" in site.tacho("status").stdout
        receiver.script = lambda request: None
        wait_until(lambda: status(site)["refused_samples"] == 36)
        burn(site, busy)
        wait_until(lambda: in_history(site) and stored(receiver) and not status(site)["failing"])
    text = site.tacho("status").stdout
    assert "with up to 36 samples" in text and "too old" in text and "web.service" not in text
    assert "who?" in (site.folder / "push.log").read_text()


@pytest.mark.long
def test_a_request_that_breaks_the_receiver_blocks_nothing(site, receiver):
    write_past(site, 1, 0, 10)
    receiver.script = (
        lambda request: Answer(500) if request.body == receiver.requests[0].body else None
    )
    follow(site.start(FOREVER), receiver, "--since", "2023-01-01")
    wait_until(
        lambda: status(site).get("refused_samples") == 3 and stored(receiver).total() == 117e6
    )


def test_a_run_of_500_keeps_the_order(site, receiver):
    receiver.options.in_order = True
    receiver.script = lambda request: Answer(500) if len(receiver.requests) <= 6 else None
    write_past(site, 1, 0)
    follow(site.start(FOREVER), receiver, "--since", "2023-01-01")
    await_all(site, receiver)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("n_taken", [0, 1, 2, 4])
def test_a_413_makes_requests_smaller_and_repeats_nothing(site, receiver, protocol, n_taken):
    receiver.options.in_order = True
    write_long_names(site.history / "0000000001-open.tacho")
    refuse_large_after(receiver, n_taken)
    arguments = "--since", "2023-01-01", "--max-size", "256K"
    follow(site.start(FOREVER), receiver, *arguments, protocol=protocol)
    await_all(site, receiver)
    assert 413 in {request.status for request in receiver.requests}
    assert status(site)["refused_samples"] == 0
    assert sent_samples(site) == N_LONG_NAMES


@pytest.mark.parametrize("max_size", ["256K", "128K"])
def test_a_413_does_not_repeat_a_request_that_was_tried_early(site, receiver, max_size):
    write_long_names(site.history / "0000000001-open.tacho")
    answers = {1: Answer(500), 2: Answer(500), 3: Answer(500), 5: Answer(413)}
    receiver.script = lambda request: answers.get(len(receiver.requests))
    follow(site.start(FOREVER), receiver, "--since", "2023-01-01", "--max-size", max_size)
    await_all(site, receiver)
    assert sent_samples(site) == N_LONG_NAMES


def test_other_labels_lose_nothing_of_a_batch_that_was_partly_sent(site, receiver):
    write_long_names(site.history / "0000000001-open.tacho", [known.SERVER, known.BACKUP])
    receiver.script = lambda request: Answer(503) if len(receiver.requests) > 1 else None
    arguments = "--since", "2023-01-01", "--max-size", "256K"
    pusher = follow(site.start(FOREVER), receiver, *arguments)
    wait_until(lambda: len(receiver.requests) > 1)
    pusher.terminate()
    pusher.wait()
    receiver.script = lambda request: None
    follow(site, receiver, *arguments, "--label", "service_name=x", "--label", "process_name=x")
    wait_until(lambda: stored(receiver, service_name="x") == in_history(site))


def test_a_damaged_segment_is_counted(site, receiver):
    for serial in (1, 2, 3):
        write_past(site, serial, 3 * serial)
    site.start(FOREVER)
    sorted(site.history.iterdir())[1].write_bytes(bytes(9000))
    follow(site, receiver, "--since", "2023-01-01")
    await_all(site, receiver)
    assert status(site)["lost_segments"] == 1


def test_a_crash_that_loses_the_open_segment_repeats_nothing(site, receiver, busy):
    write_past(site, 1, 0)
    burn(site.start(FOREVER), busy, "first.service")
    follow(site, receiver)
    wait_until(lambda: in_history(site) and stored(receiver))
    site.kill()
    max(site.history.iterdir()).write_bytes(b"")
    burn(site.start(FOREVER), busy, "second.service")
    wait_until(lambda: in_history(site) and stored(receiver, service_name="second.service"))
    assert not stored(receiver, service_name="web.service")


def test_the_clock_steps_while_it_follows(site, receiver, busy):
    library = build(site.folder / "ahead.so", "clock-ahead.c", "-shared", "-fPIC")
    ahead = {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    follow(site.start(FOREVER), receiver)
    for variables in (ahead, {}):
        burn(site, busy)
        site.stop()
        site.start(FOREVER, **variables)
    burn(site, busy)
    await_all(site, receiver)
    times = [profile.time_ns for profile in receiver.profiles]
    assert max(times) - times[-1] > 29 * 86400e9 and count_repeats(receiver) == 0


def stop_after_a_refusal(site, receiver, *arguments):
    receiver.script = lambda request: Answer(404)
    pusher = follow(site, receiver, *arguments)
    wait_until(lambda: receiver.requests)
    pusher.send_signal(signal.SIGINT)
    assert pusher.wait(60) == 0
    receiver.script = lambda request: None


def test_the_wrong_protocol_at_first_loses_nothing(site, receiver):
    write_past(site, 1, 0)
    stop_after_a_refusal(site.start(FOREVER), receiver, "--since", "2023-01-01")
    follow(site, receiver, protocol="otlp")
    await_all(site, receiver)


def test_segments_that_expire_unsent_are_counted(site, receiver):
    for serial in (1, 2, 3):
        write_past(site, serial, 3 * serial)
    stop_after_a_refusal(site.start(FOREVER), receiver, "--since", "2023-01-01")
    for path in sorted(site.history.iterdir())[:2]:
        path.unlink()
    follow(site, receiver)
    wait_until(lambda: not status(site)["catching_up"])
    assert status(site)["lost_segments"] == 2
    wait_until(lambda: set(in_history(site)) <= set(stored(receiver)))


@pytest.mark.parametrize("n_earlier", [0, 3])
def test_a_history_that_was_emptied_is_followed_from_its_start(site, receiver, busy, n_earlier):
    for serial in range(1, n_earlier + 1):
        write_past(site, serial, 0)
    burn(site.start(FOREVER), busy, "first.service")
    follow(site, receiver)
    wait_until(lambda: in_history(site) and stored(receiver))
    site.stop()
    shutil.rmtree(site.history)
    burn(site.start(FOREVER), busy, "second.service")
    wait_until(lambda: stored(receiver, service_name="second.service") == in_history(site))


def test_waits_of_the_history(site, receiver):
    site.start(FOREVER + "Waits=yes\n")
    if site.query_json("status").get("sampler") != "bpf":
        pytest.skip("needs the BPF sampler")
    assert site.work("sleep", 0.2).wait() == 0
    wanted = dumped("--history", "--no-inline", "--time", "wait", kind="wait", run=site.tacho)
    follow(site, receiver)
    wait_until(lambda: stored(receiver, WAITS).total() >= wanted.total() > 0)
    assert any(stack[-1] == "[wait:sleep]" for stack in stored(receiver, WAITS))


def test_a_damaged_state_is_refused(site, receiver):
    (site.folder / "state/tacho-push").mkdir(parents=True)
    (site.folder / "state/tacho-push/state").write_text("(1, 'x'")
    assert "is damaged" in site.start(FOREVER).tacho("push", "--to", receiver.url, status=1).stderr


def test_following_needs_the_right_to_the_whole_history():
    with Site(system=True) as site:
        site.make_cgroup()
        site.start_polkit()
        client = site.start().connect(ALICE)
        with refused("AccessDenied", "all users' samples"):
            client.call("ListSegments")
        with refused("AccessDenied"), open(site.folder / "copy", "wb") as out:
            client.call("ReadSegment", "(uint64 1, handle 0)", fd=out.fileno())
        assert (site.folder / "copy").stat().st_size == 0
        assert [segment[:2] for segment in site.connect().call("ListSegments")] == [(1, False)]
