"""The guide's question: PostgreSQL is slow under pgbench, because one connection holds a row."""

import signal
import subprocess
from pathlib import Path

import conda_forge
import pytest
from bench.rig import wait_until
from harness import TACHO, need_sampler, run, tacho

# The server refuses to run as root. Only the number changes, so the files stay readable.
AS_NOBODY = ["unshare", "--map-user=65534", "--map-group=65534"]


@pytest.mark.long
def test_two_commands_lead_to_the_waiting_statement_and_its_waker(tmp_path, cgroup, spawn):
    need_sampler("bpf")
    programs = conda_forge.install("postgresql") / "bin"
    database, capture = tmp_path / "db", tmp_path / "capture.tacho"
    client = ["-h", tmp_path, "-U", "bank", "postgres"]
    enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]
    options = ["-F", "-D", database, "-k", tmp_path, "-h", ""]
    run(*AS_NOBODY, programs / "initdb", "--no-sync", "--no-locale", "-U", "bank", database)
    server = spawn(*enter, *AS_NOBODY, programs / "postgres", *options)

    def ask(query):
        return run(programs / "psql", "-Atc", query, *client, status=None).stdout.strip()

    try:
        wait_until(lambda: ask("select 1") == "1")
        run(programs / "pgbench", "-i", *client)
        holder = spawn(programs / "psql", *client, stdin=subprocess.PIPE, bufsize=0)
        holder.stdin.write(b"begin; update pgbench_branches set bbalance = 0;\n")
        wait_until(lambda: ask("select 1 from pg_stat_activity where state ~ 'idle in'") == "1")
        spawn(programs / "pgbench", "-n", "-c", 4, "-T", 600, *client)
        wait_until(lambda: ask("select count(*) from pg_locks where not granted") == "4")

        recorder = spawn(TACHO, "record", "--wall", "--cgroup", cgroup, "-o", capture)
        wait_until(lambda: "ProcSleep" in tacho("dump", capture, status=None).stdout)
        holder.stdin.write(b"commit;\n")
        wait_until(lambda: ask("select 1 from pg_stat_activity where state ~ 'idle in'") != "1")
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
    finally:
        server.send_signal(signal.SIGQUIT)
        wait_until(lambda: Path(cgroup, "cgroup.procs").read_text() == "")

    first_wait = tacho("report", "--wide", capture).stdout.split("\nWaits\n")[1].splitlines()[1]
    assert "LockAcquireExtended" in first_wait and "ProcSleep" in first_wait
    assert "CommitTransaction" in tacho("report", "--wakers", "XactLockTableWait", capture).stdout
