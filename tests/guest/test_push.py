# SPDX-License-Identifier: GPL-2.0-or-later
"""tacho-push.service under systemd and polkit."""

import json
import re

from steps import PROFILER, eventually, history_of, now, work_as

RECEIVER = """require("http").createServer((request, answer) => {
  const out = require("fs").createWriteStream("/root/received", { flags: "a" });
  out.write(request.headers.authorization + "\\n");
  request.pipe(out).on("finish", () => answer.end());
}).listen(4040, "127.0.0.1");"""
OPTIONS = "--to http://127.0.0.1:4040 --interval 2s"
SECRET = "s3cr3t-t0ken"


def test_it_is_off_until_it_is_set_up_and_then_sends_everyones_history(guest, later, background):
    assert guest.run("systemctl is-enabled tacho-push", status=1).stdout == "disabled\n"
    start = now(guest)
    work_as(guest, "of-alice", user="alice")
    history_of(guest, "of-alice")
    guest.run(f"cat >/root/receiver.js <<'END'\n{RECEIVER}\nEND")
    background("node /root/receiver.js")
    later("systemctl disable --now tacho-push; rm /etc/credstore/tacho-push.auth")
    guest.run(
        f"""echo 'OPTIONS={OPTIONS} --since @{start}' >>/etc/tacho/push.conf
        install -D -m 600 <(echo {SECRET}) /etc/credstore/tacho-push.auth
        systemctl enable --now tacho-push"""
    )
    eventually(
        lambda: not guest.run("grep -q of-alice /root/received", status=None).returncode, 180
    )
    guest.run(f"grep -q 'Bearer {SECRET}' /root/received")
    seen = "journalctl -u tacho-push; ps axww | grep tacho-pus[h]; cat /var/lib/tacho-push/state"
    assert SECRET not in guest.run(seen).stdout
    owner = guest.run("ps -o user:20= -p $(systemctl show --value -p MainPID tacho-push)").stdout
    assert owner.strip() == "tacho-push"
    push = json.loads(guest.run("tacho status --json", user="bob").stdout)["push"]
    assert push["running"] and push["refused_samples"] == 0


def test_its_user_can_record_nothing(guest):
    for method in ("Profile", "StartRecording"):
        for keys in ("all b true", "pids au 1 $$"):
            call = f"{PROFILER} {method} 'a{{sv}}' 1 {keys}"
            assert "denied" in guest.run(call, user="tacho-push", status=1).stderr.lower()
    verdict = guest.run("systemd-analyze security tacho-push").stdout.splitlines()[-1]
    assert float(re.search(r": (\d+\.\d)", verdict)[1]) <= 2
