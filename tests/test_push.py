"""`tacho push` with files: what arrives, the receivers' limits, and the way there."""

import gzip
import json
import os
import random
import socket
import time
from collections import Counter

import capture_file
import known
import pytest
from harness import PROGRAMS, need, need_sampler, record, tacho
from pushing import (
    CPU,
    N_LONG_NAMES,
    PROTOCOLS,
    WAITS,
    dumped,
    refuse_large_after,
    stored,
    write_long_names,
)
from receiver import Answer, Cut, Hang, Receiver, Redirect, make_certificates, schemas

SECRET = "s3cr3t-t0ken"
ID = "ab" * 32


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return request.param


@pytest.fixture
def receiver():
    with Receiver(max_age=None, in_order=True) as receiver:
        yield receiver


@pytest.fixture
def capture(tmp_path):
    return known.service(tmp_path)


def push(receiver, *arguments, protocol="pyroscope", **options):
    return tacho("push", "--to", receiver.url, "--protocol", protocol, *arguments, **options)


def assert_equal_to_report(receiver, *inputs):
    weights, report = stored(receiver), json.loads(
        tacho("report", "--json", "-n", 0, *inputs).stdout
    )
    assert weights == dumped(*inputs)
    assert weights.total() == report["weight"]
    own = Counter()
    for function in report["functions"]:
        own[function["name"]] += function["self"]["weight"]
    leaves = Counter()
    for stack, weight in weights.items():
        leaves[stack[-1]] += weight
    assert leaves == +own


def test_stacks_and_totals_are_those_of_the_report(receiver, capture, protocol):
    said = push(receiver, capture, protocol=protocol).stderr
    assert f"sent {known.TOTAL} samples" in said
    assert_equal_to_report(receiver, capture)
    assert stored(receiver, service_name="backup.service").total() == 10**9
    for profile in receiver.profiles:
        assert "process_cpu:cpu:nanoseconds:cpu:nanoseconds" in profile.type_ids


def test_filters_and_a_range(receiver, capture, protocol):
    filters = "--unit", "web", "--since", "start+0.5s", "--until", "start+1.5s", "--ignore", "walk"
    push(receiver, capture, *filters, protocol=protocol)
    assert_equal_to_report(receiver, capture, *filters)


def record_python(folder):
    need_sampler("bpf")
    return record(folder, "/usr/bin/python3", PROGRAMS / "scenes.py", "split", 0.3, sampler="bpf")


def record_compiler(folder):
    need("g++")
    (folder / "a.cc").write_text('#include <regex>\nint main() { std::regex r("a+"); }')
    return record(
        folder, "g++", "-O2", "-c", folder / "a.cc", "-o", "/dev/null", flags=["-F", 10000]
    )


@pytest.mark.parametrize(
    "make", [record_python, pytest.param(record_compiler, marks=pytest.mark.long)]
)
def test_real_programs_with_every_limit_in_force(tmp_path, make):
    capture = make(tmp_path)
    for protocol in PROTOCOLS:
        with Receiver(in_order=True) as receiver:
            push(receiver, capture, protocol=protocol)
            assert_equal_to_report(receiver, capture)


def test_an_otlp_collector_gets_counts_with_a_period(capture):
    with Receiver(collector=True) as receiver:
        tacho("push", capture, "--to", f"{receiver.url}/v1development/profiles")
    assert {(p.period, p.period_type) for p in receiver.profiles} == {(10**6, CPU)}
    assert sum(p.stacks["samples", "count"].total() for p in receiver.profiles) == known.TOTAL


@pytest.mark.parametrize("seed", range(4))
def test_random_profiles_are_split_to_fit_and_lose_nothing(tmp_path, protocol, seed):
    rng, samples, now = random.Random(seed), [], 0
    names = [f"f{i}" + "x" * rng.choice([0, 0, 30, 900]) for i in range(400)]
    for _ in range(500):
        now += rng.choice([0, 1, 10**6, 10**8] if seed % 2 else [0, 1])
        frames = tuple(rng.choices(names, k=rng.randrange(12)))
        weight, unit = rng.choice([10**6, 10**6, 3 * 10**6, 999_983]), rng.randrange(3)
        task = {"cgroup": f"/system.slice/{unit}.service", "pid": rng.randrange(1, 9)}
        samples.append(capture_file.Sample(now, frames, weight, end=rng.choice([0, 0, 3]), **task))
    capture = capture_file.write(tmp_path / "c", samples)
    limits = {"max_profile_size": 65536, "burst": 65536, "rate": 1e12, "max_otlp_body": 65536}
    with Receiver(max_age=None, in_order=True, **limits) as receiver:
        push(receiver, capture, "--max-size", "64K", protocol=protocol)
    assert len(receiver.requests) > 2 and {request.status for request in receiver.requests} == {200}
    assert stored(receiver) == dumped(capture)
    assert len({profile.id for profile in receiver.profiles}) == len(receiver.profiles)


@pytest.mark.parametrize("n_taken", [0, 1, 2, 4])
def test_a_413_makes_requests_smaller_and_repeats_nothing(receiver, tmp_path, protocol, n_taken):
    capture = write_long_names(tmp_path / "c")
    refuse_large_after(receiver, n_taken)
    said = push(receiver, capture, "--max-size", "256K", protocol=protocol).stderr
    assert 413 in {request.status for request in receiver.requests}
    assert f"sent {N_LONG_NAMES} samples" in said and stored(receiver) == dumped(capture)


def test_a_receiver_that_finds_every_request_too_large(receiver, capture):
    receiver.script = lambda request: Answer(413)
    assert f"gave up {known.TOTAL} samples" in push(receiver, capture, status=1).stderr


def test_more_stacks_than_a_profile_may_have(receiver, tmp_path):
    (tmp_path / "f").write_text("".join(f"app;a{i // 130};b{i % 130} 2\n" for i in range(16_900)))
    push(receiver, tmp_path / "f")
    assert len(receiver.profiles) == 2
    assert Counter(stored(receiver, ("samples", "count")).values()) == {2: 16_900}
    assert abs(receiver.profiles[0].time_ns - time.time_ns()) < 600e9


@pytest.mark.parametrize("depth, limit", [(999, 1000), (1000, 1000), (1001, 1000), (300, 200)])
def test_a_deep_stack_keeps_its_leaf_and_is_marked(tmp_path, protocol, depth, limit):
    frames = tuple(f"f{i}" for i in range(depth))
    capture = known.write(tmp_path / "c", known.samples(0, known.SERVER, frames, 1))
    with Receiver(max_age=None, max_depth=limit) as receiver:
        push(receiver, capture, *["--max-depth", limit] * (limit != 1000), protocol=protocol)
    wanted = frames if depth <= limit else ("[truncated]", *frames[1 - limit :])
    assert stored(receiver) == {wanted: 10**6}


def test_a_stack_of_huge_names_is_cut_to_fit(receiver, tmp_path, protocol):
    frames = tuple(f"{i}" + "é" * 40_000 for i in range(60))
    capture = capture_file.write(tmp_path / "c", [capture_file.Sample(0, frames)])
    push(receiver, capture, protocol=protocol)
    ((stack, weight),) = stored(receiver).items()
    assert (stack[0], stack[-1][:3], stack[-1][-4:], weight) == (
        "[truncated]",
        "59é",
        "é...",
        10**6,
    )


def test_hostile_names_stay_text(receiver, tmp_path, protocol):
    push(receiver, known.hostile(tmp_path), protocol=protocol)
    assert {stack[-1] for stack in stored(receiver)} == set(known.HOSTILE.values())
    assert {profile.labels["service_name"] for profile in receiver.profiles} >= {
        r"two\x0alines\x1b[2J\x07"
    }


def test_waits_and_other_events_are_types_of_their_own(receiver, tmp_path, protocol):
    task = "\t".join(map(str, known.SERVER))
    lines = [
        *known.samples(0, known.SERVER, ("main", "run"), 5),
        "weight\t70",
        f"wait\t80\t{task}\tlock\tmain\tget",
    ]
    lines += ["event\tpage-faults", *known.samples(90, known.SERVER, ("main", "touch"), 2)]
    push(receiver, known.write(tmp_path / "c", lines), protocol=protocol)
    assert stored(receiver) == {("main", "run"): 5 * 10**6}
    assert stored(receiver, WAITS, __name__="off_cpu") == {
        ("main", "get", "[wait:lock]"): 70 * 10**6
    }
    assert list(stored(receiver, ("page_faults", "count"))) == [("main", "touch")]


def write_tasks(path, *tasks):
    """Each is a process, a cgroup, and lines that go before."""
    lines = ["host\tdb1"]
    for i, (process, cgroup, *before) in enumerate(tasks):
        lines += [*before, *known.samples(i, (i + 1, i + 1, process, process, cgroup), ("f",), 1)]
    return known.write(path, lines)


def test_labels_follow_each_receivers_conventions(tmp_path):
    pod = "/kubepods.slice/kubepods-pod12345678_1234_1234_1234_123456789012.slice"
    pod += f"/cri-containerd-{ID}.scope"
    capture = write_tasks(
        tmp_path / "c", ("java", pod, "container\tapi", "pod\tshop/api-7", "command\tjava -jar x")
    )
    with Receiver(max_age=None) as receiver:
        push(receiver, capture, "--label", "env=prod")
    (profile,) = receiver.profiles
    assert {key: value for key, value in profile.labels.items() if key[:2] != "__"} == {
        "service_name": "shop/api",
        "hostname": "db1",
        "container": "api",
        "pod": "api-7",
        "namespace": "shop",
        "process_name": "java",
        "env": "prod",
    }
    with Receiver(collector=True) as receiver:
        given = "--label", "hostname=mine", "--label", "a.b=c=d", "--command-lines"
        push(receiver, capture, *given, protocol="otlp")
    assert receiver.profiles[0].labels == {
        "service.name": "shop/api",
        "host.name": "mine",
        "container.name": "api",
        "k8s.pod.name": "api-7",
        "k8s.namespace.name": "shop",
        "process.executable.name": "java",
        "process.command_line": "java -jar x",
        "a.b": "c=d",
    }


@pytest.mark.parametrize(
    "cgroup, service",
    [
        ("/system.slice/postgresql@15-main.service", "postgresql@15-main.service"),
        ("/system.slice/dry-run-2.service", "dry-run-2.service"),
        ("/system.slice/sshd@12-10.0.0.1:22-10.0.0.2:40000.service", "sshd@.service"),
        ("/system.slice/run-u42.service", "run.service"),
        ("/user.slice/user-1000.slice/session-c12.scope", "session.scope"),
        (f"/system.slice/docker-{ID}.scope", "app"),
        ("/", "app"),
    ],
)
def test_a_service_has_no_number_that_changes(receiver, tmp_path, cgroup, service):
    push(receiver, write_tasks(tmp_path / "c", ("app", cgroup)))
    assert receiver.profiles[0].labels["service_name"] == service


def test_the_number_of_series_is_bounded(receiver, tmp_path):
    tasks = [(f"p{i}", f"/system.slice/u{i // 2}.service") for i in range(1000)]
    push(receiver, write_tasks(tmp_path / "c", *tasks))
    assert len(receiver.profiles) == 301 and stored(receiver).total() == 10**9
    assert stored(receiver, service_name="other").total() == 500 * 10**6


def test_the_export_has_ids_without_gaps(receiver, capture, tmp_path):
    tacho("export", capture, "--unit", "backup", "-o", tmp_path / "p.pb.gz")
    pprof = schemas.pprof.Profile.FromString(gzip.decompress((tmp_path / "p.pb.gz").read_bytes()))
    for table in (pprof.mapping, pprof.location, pprof.function):
        assert table and [entry.id for entry in table] == list(range(1, len(table) + 1))


def script(*faults):
    left = list(faults)
    return lambda request: left.pop(0) if left else None


@pytest.mark.parametrize(
    "fault",
    [
        Answer(429),
        Answer(503),
        Answer(502, {"Content-Type": "text/html"}),
        Answer(500),
        Cut(),
        Cut(True),
        Hang(True),
    ],
    ids=str,
)
def test_what_may_be_retried_is_sent_again_as_it_was(receiver, capture, fault):
    receiver.script = script(fault)
    push(receiver, capture, "--timeout", "1s" if isinstance(fault, Hang) else "1min")
    assert len({request.body for request in receiver.requests}) == 1 < len(receiver.requests)
    assert stored(receiver) == dumped(capture)


def test_retry_after_is_honoured(receiver, capture):
    receiver.script = script(Answer(429, {"Retry-After": "1"}))
    push(receiver, capture)
    assert receiver.requests[1].time - receiver.requests[0].time >= 1


def test_what_is_too_old_is_counted_and_blocks_nothing(tmp_path, protocol):
    lines = [
        *known.samples(0, known.SERVER, ("old",), 3),
        *known.samples(7_200_000, known.SERVER, ("new",), 2),
    ]
    with Receiver(clock=lambda: known.START_SECONDS + 7200) as receiver:
        said = push(
            receiver, known.write(tmp_path / "c", lines), protocol=protocol, status=1
        ).stderr
    assert "sent 2 samples" in said and "gave up 3 samples" in said and "ingestion window" in said
    assert list(stored(receiver)) == [("new",)] and len(receiver.requests) == 2


def test_a_partial_success_is_said_and_not_sent_again(capture):
    with Receiver(collector=True, reject_profiles=1) as receiver:
        assert "gave up" in push(receiver, capture, protocol="otlp", status=1).stderr
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    "answer, words",
    [
        (
            Answer(401, body=f"bad token {SECRET}\x1b[2J"),
            r"401: bad token ***\x1b[2J; check the credentials",
        ),
        (Answer(400, body="Client sent an HTTP request to an HTTPS server."), "check the URL"),
        (Answer(404), "check the URL and the protocol"),
        (Answer(200, {"Content-Type": "text/html"}, "<p>Log in"), "200 with a web page"),
    ],
)
def test_a_wrong_setup_is_said_at_once_and_without_the_secret(
    receiver, capture, tmp_path, answer, words
):
    (tmp_path / "token").write_text(SECRET)
    receiver.script = lambda request: answer
    said = push(receiver, capture, "--credentials", tmp_path / "token", status=1).stderr
    assert words in said and SECRET not in said and len(receiver.requests) == 1


def test_no_redirect_is_followed(receiver, capture, tmp_path):
    (tmp_path / "token").write_text(SECRET)
    with Receiver() as other:
        receiver.script = lambda request: Redirect(other.url + request.path)
        said = push(receiver, capture, "--credentials", tmp_path / "token", status=1).stderr
    assert "follows no redirect" in said and other.requests == []


@pytest.mark.parametrize(
    "text, headers",
    [
        (f"{SECRET}\n", {"Authorization": f"Bearer {SECRET}"}),
        (f"\ufeff# Ours\r\n\r\n  Bearer {SECRET} \r\n", {"Authorization": f"Bearer {SECRET}"}),
        ("me:p:ss", {"Authorization": "Basic bWU6cDpzcw=="}),
        ("api-key: a b\nX-Team: c\n", {"api-key": "a b", "X-Team": "c"}),
    ],
)
def test_credentials_of_systemd_and_the_tenant(capture, tmp_path, text, headers):
    (tmp_path / "tacho-push.auth").write_bytes(text.encode())
    with Receiver(max_age=None, multitenant=True) as receiver:
        push(
            receiver,
            capture,
            "--tenant",
            "team-a",
            env=os.environ | {"CREDENTIALS_DIRECTORY": str(tmp_path)},
        )
    for name, value in {**headers, "X-Scope-OrgID": "team-a"}.items():
        assert receiver.requests[0].headers[name] == value


def test_tls_is_verified_and_a_client_certificate_is_shown(capture, tmp_path):
    ours, theirs = make_certificates(tmp_path / "ours"), make_certificates(
        tmp_path / "theirs", "DNS:elsewhere"
    )
    with Receiver(max_age=None, tls=ours.tls(ask_client=True)) as receiver:
        client = "--cert", ours.client, "--key", ours.client_key
        assert "--ca-file" in push(receiver, capture, *client, status=1).stderr
        push(receiver, capture, *client, "--ca-file", theirs.ca, status=1)
        assert receiver.requests == []
        push(receiver, capture, *client, "--ca-file", ours.ca)
        assert receiver.requests[0].client_certificate == "client"
    with Receiver(max_age=None, tls=theirs.tls()) as receiver:
        push(receiver, capture, "--ca-file", theirs.ca, status=1)
        assert receiver.requests == []


@pytest.mark.long
def test_a_receiver_that_is_not_there(capture):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        said = tacho(
            "push", capture, "--to", f"http://127.0.0.1:{closed.getsockname()[1]}", status=1
        ).stderr
    assert "no answer from the receiver" in said


def test_refusals(receiver, capture, tmp_path):
    (tmp_path / "token").write_text(SECRET)
    (tmp_path / "empty").write_text("# nothing\n")
    (tmp_path / "wide").write_text(SECRET, encoding="utf-16")
    host = receiver.url.removeprefix("http://")
    for url, words in (
        (host, "takes a URL"),
        ("file:///dev/null", "takes a URL"),
        (f"http://me:{SECRET}@{host}", "--credentials"),
        (f"http://{host}/?key={SECRET}", "--credentials"),
    ):
        said = tacho("push", capture, "--to", url, status=2).stderr
        assert words in said and SECRET not in said
    for arguments, words in (
        *(
            (["--label", bad], "label")
            for bad in ("a", "a=", "=b", "a.b=c", "__name__=x", "1a=b", "late=x")
        ),
        (["--label", "a=b", "--label", "a=c"], "twice"),
        ([f"--label=k{i}=v" for i in range(17)], "at most 16"),
        (["--tenant", "a\r\nX: y"], "--tenant"),
        (["--max-size", "1K"], "64K"),
        (["--max-depth", "1"], "--max-depth"),
        (["--interval", "0"], "--interval"),
        (["--credentials", tmp_path / "empty"], "has no token"),
        (["--credentials", tmp_path / "wide"], "UTF-8"),
    ):
        assert words in push(receiver, capture, *arguments, status=2).stderr
    assert "--to URL" in tacho("push", capture, status=2).stderr
    assert "no samples" in push(receiver, capture, "--pid", 1, status=1).stderr
    assert "absent" in push(receiver, capture, "--ca-file", "absent", status=1).stderr
    assert receiver.requests == []


def test_credentials_do_not_leave_the_machine_in_the_clear(tmp_path):
    """The capture is not there, so nothing could be sent even if this were let through."""
    (tmp_path / "token").write_text(SECRET)
    arguments = "--to", "http://receiver.invalid", "--credentials", tmp_path / "token"
    assert "only over https" in tacho("push", tmp_path / "absent", *arguments, status=2).stderr
