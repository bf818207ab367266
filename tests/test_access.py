"""Who may see what: several users on a private bus that has the system bus's policy."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from bench.rig import wait_until
from harness import assert_reached_by, events, info, need_root, stacks
from service import ADMIN, ALICE, BOB, PATH, SUDOER, UNANSWERED, Site, refused

INTROSPECTABLE = "org.freedesktop.DBus.Introspectable"
BRIEF = "'duration-ms': <1>, 'sampler': <'perf'>, 'inlines': <false>"


@pytest.fixture(scope="module")
def site():
    with Site(system=True) as site:
        site.make_cgroup()
        site.start_polkit()
        yield site.start("Frequency=499")


@pytest.fixture
def launch(site):
    """Starts a process as a user, and returns the options that name it."""
    started = []

    def start(program, uid, mode="light"):
        started.append(site.spawn(program, 60000, mode, uid=uid, stdout=subprocess.PIPE))
        started[-1].stdout.readline()
        return f"'pids': <[{started[-1].pid}]>"

    yield start
    for process in started:
        process.kill()


def has_kernel_frames(counts):
    return any(frame.endswith("_[k]") for stack in counts for frame in stack)


def test_a_user_records_her_own_command_without_the_kernel(site, busy):
    folder = site.folder / "alice"
    folder.mkdir()
    os.chown(folder, ALICE, ALICE)
    script = f"{busy} 150; dd if=/dev/zero of=/dev/null bs=1M count=1000"
    site.tacho("record", "--daemon", "-o", folder / "own", "--", "sh", "-c", script, uid=ALICE)
    assert_reached_by(stacks(folder / "own"), "main", "serve", "handle")
    assert not has_kernel_frames(stacks(folder / "own"))


def test_all_else_needs_an_administrator(site, busy, launch):
    alice, admin, sudoer = (site.connect(uid) for uid in (ALICE, ADMIN, SUDOER))
    own, bobs = launch(busy, ALICE), launch(busy, BOB)
    for options, why in [
        (bobs, "another user"),
        (own.replace("]>", ", ") + bobs.split("[")[1], "another user"),
        (launch(busy, ALICE, "hidden"), "not dumpable"),
        (f"{own}, 'kernel': <true>", "the kernel"),
        (f"'cgroup': <'{site.cgroup}'>", "a cgroup"),
    ]:
        with refused("AccessDenied", why):
            alice.profile(f"{options}, {BRIEF}")
        admin.profile(f"{options}, {BRIEF}")
    with refused("InteractiveAuthorizationRequired", "administrator"):
        sudoer.profile(f"{bobs}, {BRIEF}")
    sudoer.profile(f"{bobs}, {BRIEF}", password=True)


def test_a_setuid_program_is_not_its_callers(site, busy, launch):
    if os.statvfs(site.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = shutil.copy(busy, site.folder / "setuid")
    os.chown(program, BOB, ALICE)
    os.chmod(program, 0o4750)
    with refused("AccessDenied", "setuid"):
        site.connect(ALICE).profile(f"{launch(program, ALICE)}, {BRIEF}")

    folder = site.folder / "setuid-exec"
    folder.mkdir()
    os.chown(folder, ALICE, ALICE)
    site.tacho("record", "--daemon", "-o", folder / "out", "--", program, 150, uid=ALICE)
    assert not [stack for stack in stacks(folder / "out") if "handle" in stack]


def test_a_recording_does_not_exist_for_other_users(site, busy, launch):
    alice, bob = site.connect(ALICE), site.connect(BOB)
    heard_by_alice, heard_by_bob = alice.collect_signals(), bob.collect_signals()
    path = alice.start(launch(busy, ALICE))
    parent = path.rsplit("/", 1)[0]
    for method in ("Stop", "Wait", "Discard"):
        with refused("UnknownObject"):
            bob.call(method, path=path)
    with refused("UnknownObject"):
        bob.properties(path)
    with refused("UnknownObject"):
        bob.save(path, site.folder / "stolen")
    assert bob.call("ListRecordings") == [] and bob.call("GetStatus")["recordings"] == 0
    real, fake, *listings = (
        bob.call("Introspect", path=where, interface=INTROSPECTABLE)
        for where in (path, f"{parent}/r0", parent, PATH)
    )
    assert real == fake and path.rsplit("/", 1)[1] not in "".join(listings)

    assert alice.properties(path)["State"] == "recording"
    alice.call("Stop", path=path)
    assert wait_until(lambda: heard_by_alice) == [(path, "")]
    bob.call("ListRecordings")
    assert heard_by_bob == []


def test_a_password_dialog_holds_up_nobody_else(site, busy, launch):
    target = launch(busy, ALICE)
    site.connect(UNANSWERED).send("Profile", f"({{{target}}},)", password=True)
    client = site.connect(ALICE)
    client.call("Wait", path=client.start(f"{target}, {BRIEF}"))


def test_the_history_shows_a_user_only_her_own(site, busy):
    status = site.query_json("status")
    secret = shutil.copy(busy, site.folder / "secret-tool")
    script = f"{busy} 150; dd if=/dev/zero of=/dev/null bs=1M count=1000"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    hers = site.work("sh", "-c", script, unit="hers.service", uid=ALICE, **quiet)
    hidden = site.work(
        busy,
        30 if status["sampler"] == "bpf" else 2500,
        "hidden",
        unit="hers.service",
        uid=ALICE,
        **quiet,
    )
    his = site.work(secret, 150, unit="secret.service", uid=BOB, **quiet)
    assert [process.wait() for process in (hers, hidden, his)] == [0, 0, 0]

    everything = site.history_stacks(uid=ADMIN)
    assert {"busy", "secret-tool"} < {stack[0] for stack in everything}
    assert has_kernel_frames(everything)
    assert_reached_by(site.history_stacks("--unit", "hers", uid=ALICE), "main", "serve", "handle")
    report = site.tacho("report", "--since", "-5min", uid=ALICE)
    assert "your own processes" in report.stdout + report.stderr

    # What the daemon sends is what counts, whatever a client would filter.
    alice = site.connect(ALICE)
    sent = alice.query(site.folder / "sent.tacho")
    assert not has_kernel_frames(stacks(sent))
    assert his.pid not in {event["pid"] for event in events(sent)}
    assert not [stack for stack in stacks(sent, "--pid", hidden.pid) if "handle" in stack]
    assert "secret" not in str([info(sent), events(sent)])
    for keys in (
        "'all': <true>",
        f"'uid': <{BOB}>",
        f"'pids': <[{his.pid}]>",
        "'unit': <'secret'>",
    ):
        with refused("AccessDenied", "administrator"):
            alice.query(sent, keys)
        assert sent.stat().st_size == 0
    assert "administrator" in site.tacho("history", "--pid", his.pid, uid=ALICE, status=1).stderr
    assert site.history_stacks("--pid", his.pid, uid=BOB)
    assert site.history_stacks("--pid", his.pid, uid=SUDOER, stdin=subprocess.DEVNULL)


def test_a_short_child_of_a_login_process_is_its_users(site, busy):
    """Like sshd, the parent has changed its uid, and so is not dumpable."""
    if site.query_json("status")["sampler"] != "bpf":
        pytest.skip("only the BPF sampler knows the owner of a process that is gone")
    script = f"import os; os.setgid({ALICE}); os.setuid({ALICE}); print(flush=True); input()\n"
    script += f"os.spawnl(os.P_WAIT, '{busy}', 'busy', '30'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    login = site.work(sys.executable, "-Sc", script, unit="login.service", **pipes)
    login.stdout.readline()
    site.query_json("status")
    site.daemon.send_signal(signal.SIGSTOP)
    try:
        login.stdin.write(b"\n")
        assert [login.stdout.readline() for _ in range(2)] == [b"ready\n", b"\n"]
    finally:
        site.daemon.send_signal(signal.SIGCONT)
    assert {stack[0] for stack in site.history_stacks("--unit", "login", uid=ALICE)} == {"busy"}


def test_a_process_that_is_not_dumpable_has_a_worker_apart(site, busy, launch):
    plain, hidden = launch(busy, ALICE), launch(busy, ALICE, "hidden")
    both = plain.replace("]>", ", ") + hidden.split("[")[1]
    before, admin = set(site.daemon_pids()), site.connect(ADMIN)
    path = admin.start(f"{both}, 'inlines': <false>")
    wait_until(lambda: len(set(site.daemon_pids()) - before) >= 2, 20)
    admin.call("Discard", path=path)


def test_a_user_cannot_take_all_the_descriptors():
    need_root("to act as another user")
    with Site(system=True) as site:
        alice = site.start("RecordingsPerUser=32").connect(ALICE)
        ceiling = min(resource.prlimit(site.daemon.pid, resource.RLIMIT_NOFILE)[1], 4096)
        resource.prlimit(site.daemon.pid, resource.RLIMIT_NOFILE, (ceiling, ceiling))
        pids = [site.spawn("sleep", 60, uid=ALICE).pid for _ in range(ceiling // 4 // 32)]
        with refused("LimitsExceeded", "perf events"):
            alice.profile(f"'pids': <{pids}>, {BRIEF}")
        site.connect().profile(f"'pids': <{pids}>, {BRIEF}")


@pytest.mark.parametrize("system", [True, False])
def test_without_polkit_nobody_gains(busy, system):
    need_root("to act as another user")
    with Site(system) as site:
        alice = site.start().connect(ALICE)
        own, roots = (site.spawn(busy, 60000, "light", uid=uid) for uid in (ALICE, None))
        with refused("AccessDenied", "polkit does not answer" if system else "serves only"):
            alice.profile(f"'pids': <[{roots.pid}]>, {BRIEF}")
        if system:
            alice.profile(f"'pids': <[{own.pid}]>, {BRIEF}")
