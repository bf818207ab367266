"""The receiver that the tests of `tacho push` rely on can refuse by each of its rules."""

import gzip
import http.client
import json
import ssl
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from bench.rig import wait_until
from google.protobuf import json_format
from receiver import OTLP_PATH, PUSH_PATH, Answer, Cut, Fault, Hang, Receiver, Redirect
from receiver import make_certificates, schemas

pytestmark = pytest.mark.once

NOW = 1_800_000_000
CPU = ("cpu", "nanoseconds")
STRINGS = ["", "cpu", "nanoseconds", "main", "work", "inlined", "thread", "a", "samples", "count"]
STACK = ("main", "work", "inlined")
THREAD = frozenset({("thread", "a")})
LABELS = [("__name__", "process_cpu"), ("service_name", "web")]
ONLY_NEW = {"old_rules": False, "parca_rules": False}


def receiver(**options: Any) -> Receiver:
    return Receiver(**{"clock": lambda: NOW, "rate_clock": lambda: 0} | options)


def changed(message: Any, changes: dict[str, Any]) -> Any:
    """A key is a path such as sample.0.value. None clears the field."""
    for path, value in changes.items():
        *steps, last = path.split(".")
        parent = message
        for step in steps:
            parent = parent[int(step)] if step.isdigit() else getattr(parent, step)
        if last.isdigit():
            parent[int(last)] = value
        else:
            parent.ClearField(last)
            parent.MergeFrom(type(parent)(**{last: value}))
    return message


def pprof(changes: dict[str, Any] = {}) -> bytes:
    profile = schemas.pprof.Profile(
        string_table=[text.encode() for text in STRINGS],
        sample_type=[dict(type=1, unit=2)],
        period_type=dict(type=1, unit=2),
        period=10,
        time_nanos=NOW * 10**9,
        duration_nanos=5,
        mapping=[dict(id=1)],
        function=[dict(id=n, name=n + 2) for n in (1, 2, 3)],
        location=[
            dict(id=1, mapping_id=1, line=[dict(function_id=3), dict(function_id=2)]),
            dict(id=2, line=[dict(function_id=1)]),
        ],
        sample=[
            dict(location_id=[1, 2], value=[30], label=[dict(key=6, str=7), dict(key=9, num=1)])
        ],
    )
    return gzip.compress(changed(profile, changes).SerializeToString())


def otlp(changes: dict[str, Any] = {}) -> Any:
    """Paths start at the request, or with p. at its profile, d. at its dictionary, or r."""
    profile = dict(
        sample_type=dict(type_strindex=8, unit_strindex=9),
        period_type=dict(type_strindex=1, unit_strindex=2),
        period=10,
        time_unix_nano=NOW * 10**9,
        duration_nano=5,
        profile_id=b"i" * 16,
        samples=[dict(stack_index=1, attribute_indices=[1], values=[3])],
    )
    lines = [dict(function_index=n) for n in (3, 2, 1)]
    dictionary = dict(
        string_table=STRINGS,
        mapping_table=[{}],
        link_table=[{}],
        function_table=[{}] + [dict(name_strindex=n) for n in (3, 4, 5)],
        location_table=[{}, dict(lines=lines[:2]), dict(lines=lines[2:])],
        stack_table=[{}, dict(location_indices=[1, 2])],
        attribute_table=[{}, dict(key_strindex=6, value=dict(string_value="a"))],
    )
    resource = dict(attributes=[dict(key="service.name", value=dict(string_value="web"))])
    request = schemas.otlp.Request(
        dictionary=dictionary,
        resource_profiles=[dict(resource=resource, scope_profiles=[dict(profiles=[profile])])],
    )
    roots = {
        "p.": "resource_profiles.0.scope_profiles.0.profiles.0.",
        "r.": "resource_profiles.0.resource.",
        "d.": "dictionary.",
    }
    return changed(request, {roots.get(k[:2], k[:2]) + k[2:]: v for k, v in changes.items()})


def post(r: Receiver, path: str, body: bytes, **headers: str) -> tuple[int, bytes]:
    kind = "application/proto" if path == PUSH_PATH else "application/x-protobuf"
    headers = {"Content-Type": kind} | {k.replace("_", "-"): v for k, v in headers.items()}
    connection = http.client.HTTPConnection("127.0.0.1", r.port)
    connection.request("POST", path, body, headers)
    with connection.getresponse() as response:
        answer = response.status, response.read()
    connection.close()
    return answer


def push_body(*profiles: bytes, labels: list[tuple[str, str]] = LABELS) -> bytes:
    pairs = [dict(name=name, value=value) for name, value in labels]
    series = [dict(labels=pairs, samples=[dict(raw_profile=p, ID="id")]) for p in profiles]
    return bytes(schemas.push.Request(series=series).SerializeToString())


def push(r: Receiver, *profiles: bytes, labels: list[tuple[str, str]] = LABELS) -> str:
    status, body = post(r, PUSH_PATH, push_body(*profiles, labels=labels))
    return f"{status} {json.loads(body)['message']}" if body else str(status)


def export(r: Receiver, changes: dict[str, Any] = {}) -> str:
    status, body = post(r, OTLP_PATH, otlp(changes).SerializeToString())
    return f"{status} {body.decode(errors='replace')}".strip()


def assert_refused(r: Receiver, answer: str, expected: str) -> None:
    assert answer[:3] == expected[:3] and expected[4:] in answer
    assert not r.profiles


def test_both_protocols_give_the_same_profile() -> None:
    with receiver() as r:
        assert (push(r, pprof()), export(r)) == ("200", "200")
    assert [profile.id for profile in r.profiles] == ["id", b"i" * 16]
    for profile in r.profiles:
        assert profile.stacks == {CPU: {(THREAD, STACK): 30}}
        assert profile.type_ids == ["process_cpu:cpu:nanoseconds:cpu:nanoseconds"]
        assert profile.labels["service_name"] == "web"
        assert (profile.time_ns, profile.duration_ns, profile.period) == (NOW * 10**9, 5, 10)


ROW = dict(location_id=[2], value=[1])
PPROF_RULES: list[tuple[dict[str, Any], dict[str, Any], str]] = [
    (ONLY_NEW, {"time_nanos": (NOW - 3600) * 10**9}, "400 outside of ingestion window"),
    (ONLY_NEW, {"time_nanos": (NOW + 600) * 10**9}, "400 outside of ingestion window"),
    (ONLY_NEW, {"sample": [ROW] * 16_001}, "400 actual: 16001, limit: 16000"),
    (ONLY_NEW, {"sample.0.label": [dict(key=6)] * 101}, "400 sample labels limit"),
    (ONLY_NEW, {"string_table.3": b"x" * (2 << 20)}, "429 push rate limit (4.0 MiB) exceeded"),
    (ONLY_NEW, {"string_table.3": b"x" * (4 << 20)}, "400 exceeds limit of 4.2 MB"),
    (ONLY_NEW, {"sample_type": None}, "400 empty profile"),
    (ONLY_NEW, {"location.0.id": 0}, "400 location id is 0"),
    (ONLY_NEW, {"function.0.id": 0}, "400 function id is 0"),
    (ONLY_NEW, {"sample.0.value": [1, 2]}, "400 sample value length mismatch"),
    (ONLY_NEW, {"string_table.0": b"x"}, "400 string 0 should be empty"),
    (ONLY_NEW, {"function.0.name": 10}, "400 function name string index out of range"),
    (ONLY_NEW, {"string_table.1": b"page-faults"}, "400 sample type contains -"),
    (ONLY_NEW, {"string_table.3": b"\xff"}, "400 invalid utf8 string hex: ff"),
    (ONLY_NEW, {"string_table.3": "é".encode() * 32_768}, "400 invalid utf8"),
    (ONLY_NEW, {"string_table.7": b"x" * 2049}, "400 label value too long"),
    ({"max_labels": 2}, {}, "400 has 3 label names; limit 2"),
    ({"max_body": 100}, {}, "429 larger than configured max"),
    ({"max_body": 1000}, {"string_table.3": b"x" * 1000}, "400 batched profile payload"),
    ({}, {"mapping.0.id": 8}, "500 index out of range"),
    ({"old_rules": False}, {"mapping.0.id": 8}, "400 mapping id is not sequential"),
    ({}, {"period_type": None}, "400 period type is nil"),
    ({}, {"location.0.mapping_id": 2}, "400 invalid mapping id"),
    ({}, {"location.0.line.0.function_id": 4}, "400 invalid function id"),
    ({}, {"sample.0.location_id": [0]}, "400 must be non-zero"),
    ({}, {"sample.0.location_id": [3]}, "400 out of range"),
    ({}, {"sample.0.label.0.key": 0}, "400 has no key"),
]


@pytest.mark.parametrize("options, changes, expected", PPROF_RULES, ids=[x[2] for x in PPROF_RULES])
def test_bad_pprof(options: dict[str, Any], changes: dict[str, Any], expected: str) -> None:
    with receiver(**options) as r:
        assert_refused(r, push(r, pprof(changes)), expected)


def test_bad_labels() -> None:
    with receiver() as r:
        assert_refused(r, push(r, pprof(), labels=LABELS[1:]), "400 invalid metric name")
        for more, expected in (
            ([(f"k{n}", "v") for n in range(29)], "400 has 31 label names; limit 30"),
            ([("k" * 1025, "v")], "400 label name too long"),
            ([("k", "é" * 1025)], "400 label value too long"),
            ([("k", "v"), ("k", "w")], "400 duplicate label name"),
            ([("host.name", "v")], "400 invalid label name 'host.name'"),
        ):
            assert_refused(r, push(r, pprof(), labels=LABELS + more), expected)
        r.options.old_rules = False
        assert push(r, pprof(), labels=[LABELS[0], ("host.name", "v")]) == "200"
        assert r.profiles[0].labels["service_name"] == "unknown_service"


def test_what_pyroscope_loses_without_a_word() -> None:
    with receiver(**ONLY_NEW, max_depth=1) as r:
        assert push(r, pprof({"sample.0.value": [-1]}), pprof({"location.1.line": None})) == "200"
        assert not r.profiles
        assert push(r, pprof()) == "200"
        assert r.profiles[0].stacks == {CPU: {(THREAD, ("main",)): 30}}


def test_profiles_of_a_request_succeed_one_by_one() -> None:
    with receiver() as r:
        assert push(r, b"junk", pprof({"time_nanos": 1}), pprof()).startswith("400")
        assert len(r.profiles) == 1
        assert push(r, b"junk").startswith("500")
        assert push(r) == "400 no profiles received"


def test_the_rate_refills_and_series_expire() -> None:
    with receiver(rate=100, burst=250, max_series=1) as r:
        other = pprof({"string_table.7": b"b"})
        assert push(r, pprof(), pprof()).startswith("429 push rate") and not r.profiles
        assert push(r, pprof()) == "200"
        assert push(r, pprof()).startswith("429 push rate")
        r.options.rate_clock = lambda: 2
        assert push(r, other).startswith("429 Maximum active series limit exceeded (1/1)")
        r.options.rate_clock = lambda: 601
        assert push(r, other) == "200"


def test_order_and_repeats() -> None:
    with receiver(in_order=True, max_age=None) as r:
        for time, value in (10**6, 1), (10**6, 1), (10**6 + 1, 20), (2 * 10**6, 300):
            assert push(r, pprof({"time_nanos": time, "sample.0.value": [value]})) == "200"
        assert len(r.profiles) == 4
        assert r.stored(CPU) == {(THREAD | set(LABELS), STACK): 301}
        assert "out of order" in push(r, pprof({"time_nanos": 1}))
        r.options.in_order = False
        assert push(r, pprof({"time_nanos": 1})) == "200"


NO_PARCA = {"parca_rules": False}
TABLES = ["mapping", "function", "attribute", "location", "link", "stack", "string"]
OTLP_RULES: list[tuple[dict[str, Any], dict[str, Any], str]] = [
    *(({}, {f"d.{name}_table": None}, f"400 {name} table is empty") for name in TABLES),
    ({}, {"d.link_table.0.span_id": bytes(8)}, "400 first link table entry must be nil"),
    ({}, {"d.function_table.1.name_strindex": 10}, "400 function name index 10"),
    ({}, {"d.location_table.1.mapping_index": 1}, "400 location mapping index 1"),
    ({}, {"d.stack_table.1.location_indices": [-1]}, "400 stack location index -1"),
    ({}, {"d.attribute_table.1.value": None}, "400 attribute value is nil"),
    ({}, {"r.attributes.0.key": ""}, "400 attribute key in resource attributes is empty"),
    ({}, {"p.samples": None}, "400 sample is empty"),
    ({}, {"p.samples.0.values": None}, "400 cannot both be empty"),
    ({}, {"p.samples.0.timestamps_unix_nano": [1]}, "400 timestamp out of bounds"),
    ({}, {"p.period_type": None}, "400 period type is nil"),
    ({}, {"p.profile_id": b"short"}, "400 must be 16 bytes"),
    ({}, {"p.profile_id": bytes(16)}, "400 must not be all zeros"),
    (NO_PARCA, {"dictionary": None}, "500 missing profile metadata dictionary"),
    (NO_PARCA, {"resource_profiles": None}, "500 missing resource profiles"),
    (NO_PARCA, {"p.sample_type": None}, "500 sample type is missing"),
    (NO_PARCA, {"p.samples.0.stack_index": 2}, "500 index 2 out of bounds"),
    ({}, {"p.samples.0.values": [1, 2]}, "500 sample values length mismatch"),
    ({}, {"p.period": 0}, "400 invalid metric name"),
    ({}, {"p.time_unix_nano": 1}, "400 outside of ingestion window"),
    ({}, {"r.attributes.0.key": "service_name"}, "400 duplicate label name"),
    ({"burst": 100}, {}, "429 push rate limit"),
    ({"max_profile_size": 100}, {}, "400 exceeds the size limit"),
    ({"max_body": 100}, {}, "413 exceeds limit of 100 B"),
    ({}, {"d.string_table.3": "x" * (20 << 20)}, "400 request body too large"),
    ({"collector": True, "max_otlp_body": 100}, {}, "400 request body too large"),
]


@pytest.mark.parametrize("options, changes, expected", OTLP_RULES, ids=[x[2] for x in OTLP_RULES])
def test_bad_otlp(options: dict[str, Any], changes: dict[str, Any], expected: str) -> None:
    with receiver(**options) as r:
        assert_refused(r, export(r, changes), expected)


def test_how_pyroscope_names_otlp_profiles() -> None:
    off_cpu = {"d.string_table.8": "off_cpu", "d.string_table.9": "nanoseconds"}
    with receiver() as r:
        export(r, {"p.sample_type": dict(type_strindex=1, unit_strindex=2)})
        export(r, off_cpu | {"p.period": 0, "p.period_type": {}, "p.samples.0.values": [1, 2]})
    assert [(p.type_ids, *(s.total() for s in p.stacks.values())) for p in r.profiles] == [
        (["cpu:cpu:nanoseconds:cpu:nanoseconds"], 3),
        (["off_cpu:off_cpu:nanoseconds::"], 3),
    ]


def test_the_collector_keeps_what_was_sent_or_rejects_a_part() -> None:
    with receiver(collector=True) as r:
        assert export(r, {"p.time_unix_nano": 1}).startswith("200")
        r.options.reject_profiles = 1
        export(r)
    assert [p.stacks for p in r.profiles] == [{("samples", "count"): {(THREAD, STACK): 3}}]
    outcomes = [schemas.otlp.Response.FromString(x.answer).partial_success for x in r.requests]
    assert [outcome.rejected_profiles for outcome in outcomes] == [0, 1]


@pytest.mark.parametrize(
    "path, collector, zstd_status",
    [(PUSH_PATH, False, 501), (OTLP_PATH, False, 400), (OTLP_PATH, True, 200)],
)
def test_http(path: str, collector: bool, zstd_status: int) -> None:
    message = schemas.push.Request.FromString(push_body(pprof())) if path == PUSH_PATH else otlp()
    body, text = message.SerializeToString(), json_format.MessageToJson(message).encode()
    with receiver(collector=collector) as r:
        assert post(r, path, gzip.compress(body), Content_Encoding="gzip")[0] == 200
        assert r.requests[0].body == body
        assert post(r, path, text, Content_Type="application/json")[0] == 200
        zstd = subprocess.check_output(["zstd", "-c"], input=body)
        assert post(r, path, zstd, Content_Encoding="zstd")[0] == zstd_status
        assert post(r, path, gzip.compress(body)[:-1], Content_Encoding="gzip")[0] == 400
        assert post(r, path, body[:-1])[0] == 400
        assert post(r, path, b"\x08\x01" + body)[0] == 400
        assert post(r, path, body, Content_Type="text/plain")[0] == 415
        assert post(r, "/v1/profiles", body)[0] == 404
        r.options.multitenant = True
        assert post(r, path, body)[0] == 401
        assert post(r, path, body, X_Scope_OrgID="team")[0] == 200


def test_faults_on_one_connection() -> None:
    faults: list[Fault | None] = [Answer(503, {"Retry-After": "7"}), Redirect("/there", 308), None]
    with receiver() as r:
        r.script = lambda request: faults.pop(0)
        connection = http.client.HTTPConnection("127.0.0.1", r.port)
        connection.connect()
        first = connection.sock
        for header in ("Retry-After", "7"), ("Location", "/there"), ("Content-Length", "0"):
            chunks = iter([push_body(pprof())])
            connection.request("POST", PUSH_PATH, chunks, {"Content-Type": "application/proto"})
            with connection.getresponse() as response:
                assert header in response.getheaders() and not response.read()
        assert connection.sock is first

        faults += [Cut(), Cut(after=True), Hang(after=True)]
        for n_profiles in 1, 2:
            with pytest.raises(ConnectionError):
                push(r, pprof())
            assert len(r.profiles) == n_profiles
        connection.request("POST", PUSH_PATH, r.requests[0].body, dict(r.requests[-1].headers))
        wait_until(lambda: len(r.profiles) == 3)
    connection.close()
    assert [request.status for request in r.requests] == [503, 308, 200, None, None, None]


def test_an_error_in_a_script_fails_the_test() -> None:
    script: Callable[..., Any] = lambda request: 1 / 0
    with pytest.raises(ZeroDivisionError), receiver() as r, pytest.raises(ConnectionError):
        r.script = script
        push(r, pprof())


def test_tls_asks_for_the_clients_certificate(tmp_path: Path) -> None:
    made = make_certificates(tmp_path)
    context = ssl.create_default_context(cafile=made.ca)

    def get() -> int:
        connection = http.client.HTTPSConnection("127.0.0.1", r.port, context=context)
        connection.request("GET", PUSH_PATH)
        return connection.getresponse().status

    with receiver(tls=made.tls(ask_client=True)) as r:
        with pytest.raises(OSError):
            get()
        context.load_cert_chain(made.client, made.client_key)
        assert get() == 405
    assert [request.client_certificate for request in r.requests] == ["client"]


def test_counting_keeps_nothing_else() -> None:
    with receiver(count_only=True) as r:
        assert (push(r, pprof(), pprof()), export(r)) == ("200", "200")
    assert (r.counts["requests"], r.counts["profiles"], r.counts["rows"]) == (2, 3, 3)
    assert r.totals == {CPU: 60, ("samples", "count"): 3}
    assert not r.requests and not r.profiles
