"""The guide's recipes, on the real PostgreSQL and nginx. Each has a pid namespace of its own, so
that a name finds no other process of this machine."""

import json
import subprocess

import conda_forge
import pytest
from harness import TACHO, in_container, need, run, tacho
from servers import PREFIX
from sweep.catalog import Program, fetch

pytestmark = pytest.mark.long

AWAIT = """
await() { until "$@" >/dev/null 2>&1; do sleep 0.05; done; }
has_samples() {
  [ "$($TACHO dump --json | grep -F "$1" | grep -o '"pid":[0-9]*' | sort -u | wc -l)" -ge "$2" ]
}
record_until() {
  env --default-signal=INT $TACHO record "${@:3}" &
  await has_samples "$1" "$2"
  kill -INT $! && wait $!
}
"""

# The server refuses to run as root. Only the number changes, so the files stay readable.
POSTGRES = """
as_nobody() { unshare --map-user=65534 --map-group=65534 "$@"; }
ask() { $BIN/psql -h "$PWD" -U shop postgres -Atc "$@"; }
has_sessions() {
  [ "$(ask "select count(*) from pg_stat_activity where query ~ '^select (pg_s|sum)'")" = 4 ]
}
as_nobody $BIN/initdb --no-sync --no-locale -U shop db
as_nobody $BIN/postgres -F -D db -k "$PWD" -h '' -c jit=off &
await ask 'select 1'
for i in 1 2 3; do ask 'select pg_sleep(1000)' & done
ask 'select sum(n) from (select generate_series(1, 1e15::bigint) n) numbers' &
await has_sessions
ask "select pid from pg_stat_activity where query ~ '^select sum'" >pids
record_until SELECT 1 -p postgres --sampler $SAMPLER
"""

NGINX = """
ip link set lo up
head -c 30000 /usr/include/stdio.h >index.html
cat >nginx.conf <<END
daemon off; user root; pid nginx.pid; worker_processes 3; events {}
http {
  access_log off; gzip on;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
  uwsgi_temp_path t; scgi_temp_path t;
  server { listen 127.0.0.1:8080 reuseport; root .; }
}
END
$BIN/nginx -p "$PWD" -e stderr -c nginx.conf &
has_workers() { [ "$(wc -w </proc/$1/task/$1/children)" = 3 ]; }
await has_workers $!
cat /proc/$!/task/$!/children >pids
while :; do
  curl -s --noproxy '*' --compressed -H 'Connection: close' \\
    'http://127.0.0.1:8080/?[1-200]' >/dev/null
done &
record_until 'nginx: worker process' 3 $TARGET --sampler $SAMPLER
"""


def play(folder, script, **variables):
    """Returns the pids that the script has written down, and the groups of --by command."""
    in_container()  # It skips the test where no namespace can be made.
    alone = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    settings = [f"{name}={value}" for name, value in {"TACHO": TACHO, **variables}.items()]
    with open(folder / "log", "w") as log:
        output = {"capture_output": False, "stdout": log, "stderr": subprocess.STDOUT}
        result = run(
            "env",
            *settings,
            *alone,
            "bash",
            "-ec",
            AWAIT + script,
            cwd=folder,
            status=None,
            **output,
        )
    assert result.returncode == 0, (folder / "log").read_text()
    report = json.loads(tacho("report", "--by", "command", "--json", cwd=folder).stdout)
    return [int(pid) for pid in (folder / "pids").read_text().split()], report["groups"]


def test_the_postgres_backend_that_burns_the_cpu(tmp_path, sampler):
    programs = conda_forge.install("postgresql") / "bin"
    pids, groups = play(tmp_path, POSTGRES, BIN=programs, SAMPLER=sampler)
    assert (groups[0]["name"], [groups[0]["pid"]]) == (
        "postgres: shop postgres [local] SELECT",
        pids,
    )


@pytest.mark.parametrize("target", ["-p nginx", "-p $(cat nginx.pid) --children"])
def test_all_workers_of_a_running_nginx(tmp_path, sampler, target):
    need("curl", "ip")
    prefix = PREFIX.with_name("nginx")
    fetch(Program("nginx", "", "", "", unpack=["nginx"]), prefix)
    script = NGINX.replace("$TARGET", target)
    pids, groups = play(tmp_path, script, BIN=prefix / "usr" / "sbin", SAMPLER=sampler)
    assert (groups[0]["name"], groups[0]["processes"]) == ("nginx: worker process", 3)
    tree = json.loads(tacho("report", "--by", "tree", "--json", cwd=tmp_path).stdout)["groups"]
    assert {row["pid"] for row in tree if row["depth"] == 1} == set(pids)
