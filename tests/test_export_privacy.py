"""Secrets are masked as they are recorded, and exports hold only what was asked for."""

import json
import os
import random
import re
import shlex
import shutil
from dataclasses import replace

import capture_file
import known
import pytest
from capture_file import Sample
from harness import build, info, need, need_sampler, record, run, stacks, tacho
from readers import contents, export
from service import Site

FORMATS = ["folded", "html", "svg", "pprof", "speedscope", "firefox", "syscap", "capture"]

# Arguments as a shell takes them, and what is left of them.
MASKED = [
    ("DB_PASSWORD=hunter2 PGPASSWORD='hunter2 hunter2'", "DB_PASSWORD=*** PGPASSWORD=***"),
    ("--token=hunter2 --api-key hunter2 -v", "--token=*** --api-key *** -v"),
    ("--password 'hunter2; hunter2' x", "--password *** x"),
    ("-Ddb.authToken=hunter2 SECRET_KEY_BASE=hunter2", "-Ddb.authToken=*** SECRET_KEY_BASE=***"),
    ("postgres://me:hun@ter/2@db:5432/x", "postgres://me:***@db:5432/x"),
    ("SECRET_PROFILE=hunter2 githubPat=hunter2", "SECRET_PROFILE=*** githubPat=***"),
    ("redis://:hunter2@db", "redis://:***@db"),
    ("https://hunter2hunter2hunter2@host/x", "https://***@host/x"),
    ("'https://host/?access_token=hunter2'", "https://host/?access_token=***"),
    ("-H 'Authorization: Bearer hunter2'", "-H Authorization: Bearer ***"),
    ("-H 'X-Api-Key: hunter2 hunter2'", "-H X-Api-Key: ***"),
    ('"--secret" "hunter2\'s hunter2"', "--secret ***"),
    (r'''"{\"token\": \"hunter2 hunter2\"}"''', '{"token": ***'),
    ("-u me:hunter2 --user=me:hunter2", "-u me:*** --user=me:***"),
    ("""'{"password": "hunter2 hunter2"}'""", '{"password": ***'),
    ("mysql -u root -phunter2 db", "mysql -u root -p*** db"),
    ("curl -su me:hunter2 -fsSLu me:hunter2 x", "curl -su me:*** -fsSLu me:*** x"),
    ("/bin/curl -ume:hunter2 -sU'me:hunter2 2'", "/bin/curl -ume:*** -sUme:***"),
    ("API_TOKENS=hunter2", "API_TOKENS=***"),
    ("redis-cli -h mongo1 -a hunter2", "redis-cli -h mongo1 -a ***"),
    ("mongosh --host mysql1 -p hunter2", "mongosh --host mysql1 -p ***"),
    ("'me:hun@ter2@tcp(db)/x' DSN=me:hunter2@/x", "me:***@tcp(db)/x DSN=me:***@/x"),
    ("sshpass -p hunter2 ssh -p 22", "sshpass -p *** ssh -p 22"),
    ("""-e "ALTER USER me PASSWORD 'hunter2'" """, "-e ALTER USER me PASSWORD ***"),
    (
        """-e "PASSWORD  E'hunter2'" -e "PASSWORD U&'hunter2'" """,
        "-e PASSWORD  *** -e PASSWORD ***",
    ),
    ("""-e "PASSWORD\n'hunter2'" """, "-e PASSWORD\n***"),
    ("'user[password]=hunter2' 'a[key][0]=hunter2'", "user[password]=*** a[key][0]=***"),
    ("""-e "USER me IDENTIFIED WITH x BY 'hunter2'" """, "-e USER me IDENTIFIED WITH x BY ***"),
    ("set aws_secret_access_key hunter2 -v", "set aws_secret_access_key *** -v"),
    ("CONFIG SET requirepass hunter2", "CONFIG SET requirepass ***"),
    ("user%5Bpassword%5D=hunter2", "user%5Bpassword%5D=***"),
    ("to=%2Fx%3Fuser%3Dme%26password%3Dhunter2", "to=%2Fx%3Fuser%3Dme%26password%3D***"),
    ("q=%7B%22token%22%3A%22hunter2%22%7D", "q=%7B%22token%22%3A***"),
    ("'<a><db:Password>hunter2 2</db:Password></a>' x", "<a><db:Password>*** x"),
    ("curl -b s=hunter2 -sbs=hunter2 x", "curl -b *** -sb*** x"),
    ("http://host/x;JSESSIONID=hunter2", "http://host/x;JSESSIONID=***"),
    ("https://hunter2:x-oauth-basic@host/x", "https://***:***@host/x"),
    ("https://ghp_hunter2hunter2hunter2:x@host", "https://***:***@host"),
    ("https://hunter2:@host -u 'hunter2:'", "https://***:@host -u ***:"),
    ("https://hunter2hunter2hunter2@host:81/x", "https://***@host:81/x"),
    ("postgres://me:1234/hunter2@db/x", "postgres://me:***@db/x"),
    ("'postgres://db:5432/x?password=hun@ter2'", "postgres://db:***"),
    ("'auth: hunter2' X-Auth:1234 auth-key:1234", "auth: *** X-Auth:*** auth-key:***"),
]
KEPT = (
    "make -j8 CC=gcc --key-file id --no-password x --monkey 3 --max-tokens=5 --tokenizer bpe "
    "KEYBOARD=us GIT_AUTHOR_NAME=me PATH=/bin keyFile=id rsync -avu host:x maxNewTokens=9 "
    "--author me -p 80 -u me http://host:8080/a@b ssh://git@host/x secret::run tests/token.c "
    "postgres://db:5432/x auth:6379 http://auth.internal:81/x --session-idle-timeout 30"
)

# Titles of processes, and what is left of them.
KEPT_TITLES = [
    "sshd-auth: user [priv]",
    "dovecot/auth: worker 3",
    "celery@auth:MainProcess",
    "[celeryd: celery@auth:MainProcess] -active- (worker)",
    "redis-server auth:6379 [cluster]",
]
MASKED_TITLES = [
    ("worker --password hunter2 --queue mail", "worker --password *** --queue mail"),
    ("worker --token=hun;ter2 -x hunter2 --queue mail", "worker --token=*** --queue mail"),
    ("worker --password 'hun --ter2' --queue mail", "worker --password *** --queue mail"),
    ("worker a://me:hunter2@db --key hun@ter2 --x", "worker a://me:***@db --key *** --x"),
    ("env TOKEN=hunter2 mysql --host db -phunter2", "env TOKEN=*** --host db -p***"),
    ("sshd-auth: password=hunter2", "sshd-auth: password=***"),
    ("worker -H auth: hunter2", "worker -H auth: ***"),
    ("auth-token: hunter2", "auth-token: ***"),
    ("me@password:hunter2", "me@password:***"),
]


def recorded_target(folder, *command, flags=()):
    return info(record(folder, *command, flags=["-q", *flags], status=None))["target"]


@pytest.mark.parametrize("typed, left", [*MASKED, (KEPT, KEPT)])
def test_secrets_are_masked_as_they_are_recorded(tmp_path, typed, left):
    assert recorded_target(tmp_path, "true", *shlex.split(typed)) == f"true {left}"


@pytest.mark.parametrize("seed", range(8))
def test_secrets_are_masked_in_a_shell_script(tmp_path, seed):
    rng = random.Random(seed)
    script = rng.choice(["; true ", " && true "]).join(typed for typed, _ in rng.sample(MASKED, 5))
    target = recorded_target(
        tmp_path, "sh", "-ec", f"MY_TOKEN=hunter2 true --pass \\\n hunter2 {script}"
    )
    assert target.startswith("sh -ec MY_TOKEN=*** true ") and "ter2" not in target, script
    assert target.count("***") > 5


@pytest.mark.parametrize("title, left", [*MASKED_TITLES, *((kept, kept) for kept in KEPT_TITLES)])
def test_a_title_loses_only_its_secrets(tmp_path, title, left):
    """A title is the first argument, so a program of that name has it from its start."""
    program = tmp_path / title
    program.parent.mkdir(parents=True, exist_ok=True)
    program.symlink_to(shutil.which("true"))
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert info(record(tmp_path, title, flags=["-q"], cwd=tmp_path, env=env))["target"] == left


def test_the_command_still_gets_its_secret(tmp_path):
    result = tacho("record", "-o", tmp_path / "c.tacho", "--", "echo", "--password=hunter2")
    assert result.stdout == "--password=hunter2\n"


def test_secrets_are_masked_through_the_daemon(busy):
    with Site() as site:
        client, capture = site.start().connect(), site.folder / "c.tacho"
        site.tacho("record", "--daemon", "-o", capture, "--", "true", "--token", "hunter2 hunter2")
        assert info(capture)["target"] == "true --token ***"
        options = f"'pids': <[uint32 {site.spawn(busy, 60000).pid}]>"
        path = client.call("StartRecording", f"({{{options}, 'description': <'a KEY=hunter2'>}},)")
        client.call("Stop", path=path)
        client.save(path, site.folder / "described.tacho")
        assert info(site.folder / "described.tacho")["target"] == "a KEY=***"


def test_secrets_in_perf_data_are_masked(tmp_path):
    need("perf")
    command = ["true", "--password", "hunter2 hunter2", "x"]
    run("perf", "record", "-N", "-e", "cpu-clock", "-o", tmp_path / "perf.data", *command)
    tacho("import", tmp_path / "perf.data", "-o", tmp_path / "c.tacho")
    assert info(tmp_path / "c.tacho")["target"].endswith(" true --password *** x")


@pytest.fixture
def unmasked(tmp_path):
    """A capture as the first release stored it."""
    samples = [Sample(i * 10**6, ("main",)) for i in range(200)]
    target = "/home/private/app --customer=acme --token=hunter2"
    return capture_file.write(tmp_path / "old.tacho", samples, target=target)


def assert_arguments_only_on_request(write):
    assert "app" in (text := write()) and not re.search("private|acme|hunter2", text)
    assert "--customer=acme --token=***" in (text := write("--command-lines"))
    assert "hunter2" not in text


@pytest.mark.parametrize(
    "name", [name for name in FORMATS if name not in ("folded", "pprof", "syscap")]
)
def test_an_export_has_arguments_only_on_request(unmasked, name):
    assert_arguments_only_on_request(lambda *flags: contents(export(unmasked, name, *flags)))


@pytest.mark.parametrize("verb, name", [("view", "html"), ("diff", "html"), ("diff", "svg")])
def test_a_page_has_arguments_only_on_request(unmasked, verb, name):
    def write(*flags):
        page = unmasked.with_suffix(f".{name}")
        tacho(verb, unmasked, "--no-open" if verb == "view" else unmasked, "-o", page, *flags)
        return contents(page)

    assert_arguments_only_on_request(write)


def test_a_joined_capture_is_not_taken_for_an_export(unmasked, tmp_path):
    joined = tmp_path / "joined.tacho"
    joined.write_bytes(export(unmasked, "capture").read_bytes() + unmasked.read_bytes())
    assert "acme" not in contents(export(joined, "capture"))


@pytest.mark.parametrize("target", ["pid 7,8", "unit web.service", "the whole machine"])
def test_a_target_that_is_no_command_stays(tmp_path, target):
    capture = capture_file.write(tmp_path / "c.tacho", [Sample(0, ("main",))], target=target)
    assert info(export(capture, "capture"))["target"] == target


PUBLIC = Sample(0, ("main", "serve"), program="public", pid=70001, cgroup="/public.service")
HIDDEN = Sample(
    0,
    ("main", "hidden_plan"),
    10**6,
    "hidden-faults",
    "hidden",
    70002,
    1,
    "/hidden.service",
    "hidden",
)
FILTERS = [
    "--comm public",
    "--pid 70001",
    "--tid 70001",
    "--cpu 0",
    "--unit public",
    "--host here",
    "--event cpu-clock",
    "--focus serve",
    "--ignore hidden_plan",
    "--focus ^(?!hidden|main)",
    "--comm hidden --comm public --cpu 0",
    "--until start+0.2s",
]


@pytest.mark.parametrize("chosen", FILTERS)
def test_a_filtered_export_names_nothing_that_was_left_out(tmp_path, chosen):
    public = [replace(PUBLIC, time=i * 10**6) for i in range(200)]
    kind = HIDDEN.kind if "--event" in chosen else PUBLIC.kind
    hidden = [replace(HIDDEN, time=(200 + i) * 10**6, kind=kind) for i in range(300)]
    notes = {
        "worker-failed": "the worker died reading /opt/hidden",
        "jit-java": "start the hidden java with a flag",
        "bad-dwarf": "/opt/hidden lacks source lines",
        "no-kernel": "Kernel time is missing",
    }
    both = capture_file.write(
        tmp_path / "a.tacho", public + hidden, notes, target="hidden x", host="hidden", event=kind
    )
    other = capture_file.write(tmp_path / "b.tacho", hidden, notes, target="pid 70002")
    for name in FORMATS:
        text = contents(export([both, other], name, *chosen.split()))
        assert "serve" in text and not re.search(r"hidden|\b70002\b|java", text), name
        assert "filtered" in text or name == "folded"
    keys = {note["key"] for note in info(tmp_path / "a.capture")["notes"]}
    assert keys == {"filtered", "no-kernel", "worker-failed"}


def test_a_filtered_export_keeps_the_warnings_about_its_own_files(tmp_path):
    notes = {"bad-dwarf": "/opt/python3 lacks source lines", "jit-python": "start it with -X perf"}
    samples = [replace(PUBLIC, program="python3"), HIDDEN]
    capture = capture_file.write(tmp_path / "c.tacho", samples, notes)
    kept = info(export(capture, "capture", "--comm", "python3"))["notes"]
    assert notes.items() < {note["key"]: note["text"] for note in kept}.items()


def test_a_filtered_recording_names_no_other_program(tmp_path):
    build(tmp_path / "public", "shares.c")
    build(tmp_path / "hidden", "shares.c", "-Dsixty=hidden_plan")
    capture = record(tmp_path, "sh", "-c", "./hidden 50; ./public 50", cwd=tmp_path)
    for name in FORMATS:
        assert "hidden" not in contents(export(capture, name, "--focus", "^sixty$")), name
    assert info(tmp_path / "capture.capture")["target"] == "public (filtered)"


def test_a_filtered_export_has_only_the_command_lines_that_remain(tmp_path):
    need_sampler("bpf")
    build(tmp_path / "app", "shares.c")
    script = "./app 50 hidden; ./app 50 public"
    capture = record(tmp_path, "sh", "-c", script, sampler="bpf", cwd=tmp_path)
    for name in FORMATS:
        text = contents(export(capture, name, "--command-lines", "--command", "./app *public"))
        assert "hidden" not in text, name
    part = tmp_path / "capture.capture"
    assert info(part)["target"] == "app (filtered)" and "./app 50 public" in contents(part)


@pytest.mark.parametrize("name", FORMATS)
def test_no_inline_leaves_inlined_functions_out(tmp_path, name):
    text = contents(export(known.service(tmp_path), name, "--no-inline"))
    assert "parse" in text and "next_token" not in text


@pytest.mark.parametrize("chosen", ["--comm backup", "--since start+3s"])
def test_a_filtered_capture_says_so_in_every_reader(tmp_path, chosen):
    part = export(known.service(tmp_path), "capture", *chosen.split()).rename(tmp_path / "p.tacho")
    for reader in ["report", "report --tree", "info", "annotate compress", "export -f folded"]:
        result = tacho(*reader.split(), part)
        assert f"filtered with {chosen.split()[0]}" in result.stdout + result.stderr, reader
    assert "filtered with" in tacho("diff", part, part).stdout
    warnings = json.loads(tacho("report", part, "--json").stdout)["warnings"]
    assert "filtered" in [warning["key"] for warning in warnings]
    for name in FORMATS[1:]:
        assert "filtered" in contents(export(part, name)), name
    assert stacks(part).total() == 1000


def test_an_export_of_everything_is_not_called_filtered(tmp_path):
    whole = export(known.service(tmp_path), "capture", "--since", "start", "--until", "end")
    assert not info(whole)["notes"]
