"""A user's time in the kernel, which she may count but not look into."""

import json
import os
import signal

from bench.rig import wait_until
from harness import share, stacks, tacho
from service import ALICE, Site


def cpu_ns(pid):
    with open(f"/proc/{pid}/schedstat") as file:
        return int(file.read().split()[0])


def test_it_counts_for_her_last_user_frame(stolen_ms):
    with Site(system=True) as site:
        client = site.start().connect(ALICE)
        reader = site.spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=8M", uid=ALICE)
        wait_until(lambda: cpu_ns(reader.pid) > 2e7)
        reader.send_signal(signal.SIGSTOP)
        os.waitpid(reader.pid, os.WUNTRACED)
        path = client.start(f"'pids': <uint32 {reader.pid}>")
        before_ns = cpu_ns(reader.pid)
        reader.send_signal(signal.SIGCONT)
        wait_until(lambda: cpu_ns(reader.pid) > before_ns + 4e8)
        reader.send_signal(signal.SIGSTOP)
        os.waitpid(reader.pid, os.WUNTRACED)
        client.call("Stop", path=path)

        capture = client.save(path, site.folder / "hers.tacho")
        weight = json.loads(tacho("report", "--json", capture).stdout)["weight"]
        used_ns, stolen_ns = cpu_ns(reader.pid) - before_ns, stolen_ms() * 1e6
        assert 0.8 * used_ns <= weight <= 1.2 * used_ns + stolen_ns
        in_read = share(stacks(capture), lambda stack: "read" in ";".join(stack[-2:]))
        assert in_read * weight > 0.8 * max(weight - stolen_ns, 0.8 * used_ns)
        assert "_[k]" not in str(stacks(capture))
