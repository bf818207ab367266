# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs tachod on a private bus, for the tests and the benchmarks.

No daemon here samples the whole machine: a history is always that of a cgroup made for it.
"""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

ROOT = Path(__file__).resolve().parent.parent.parent
BUILD = Path(os.environ.get("TACHO_BUILD", ROOT / "build")).resolve()
OPEN_POLICY = """
  <policy context="default">
    <allow user="*"/> <allow own="*"/> <allow send_destination="*"/> <allow receive_sender="*"/>
  </policy>"""

Process = subprocess.Popen[Any]
Result = TypeVar("Result")


def wait_until(condition: Callable[[], Result], seconds: float = 60) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def find_cgroup_root() -> Path | None:
    """Where cgroup v2 is mounted, if this user can make one there."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [Path(fields[1]) for fields in mounts if fields[2] == "cgroup2"]
    return roots[0] if roots and os.access(roots[0], os.W_OK) else None


def remove_cgroup(cgroup: Path) -> None:
    """Ends the workloads' children too."""
    while "populated 1" in (cgroup / "cgroup.events").read_text():
        for members in cgroup.glob("*/cgroup.procs"):
            for pid in members.read_text().split():
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
        time.sleep(0.01)
    for folder, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(folder)


class Rig(ExitStack):
    """A private bus, and a folder that every user can enter. Ends what was started through it."""

    daemon: Process

    def __init__(self, system_policy: str = "") -> None:
        super().__init__()
        self.flags = [] if system_policy else ["--session"]
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="tacho-rig-")))
        self.folder.chmod(0o755)
        self.history = self.folder / "history"
        self.config = self.folder / "tachod.conf"
        self.log = self.folder / "tachod.log"
        self.cgroup: Path | None = None
        self.address = f"unix:path={self.folder}/bus"
        self.environment = {
            **os.environ,
            "DBUS_SESSION_BUS_ADDRESS": self.address,
            "DBUS_SYSTEM_BUS_ADDRESS": self.address,
        }
        self.notices = self.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.notices.bind(str(self.folder / "notify"))
        self.notices.settimeout(60)
        (self.folder / "bus.conf").write_text(
            f"<busconfig><listen>{self.address}</listen><auth>EXTERNAL</auth>"
            f"{system_policy or OPEN_POLICY}</busconfig>"
        )
        command = ["dbus-daemon", f"--config-file={self.folder}/bus.conf", "--print-address"]
        self.bus = self.spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self.bus.stdout is not None and self.bus.stdout.readline(), "no bus"

    def __exit__(self, *details: Any) -> None:  # type: ignore[override]
        """Unlike any ExitStack, it is known to swallow no exception."""
        super().__exit__(*details)

    def spawn(self, *command: object, **options: Any) -> Process:
        options = {"env": self.environment, **options}
        process = self.enter_context(subprocess.Popen([str(word) for word in command], **options))
        self.callback(process.kill)
        return process

    def build(self, source: Path, *flags: str) -> Path:
        program = self.folder / source.stem
        subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", "-o", program, source, *flags], check=True)
        return program

    def make_cgroup(self) -> None:
        root = find_cgroup_root()
        assert root is not None, "run this as root, with cgroup v2 mounted"
        self.cgroup = Path(tempfile.mkdtemp(prefix="tacho-test-", dir=root))
        self.callback(remove_cgroup, self.cgroup)

    def work(self, *command: object, unit: str = "work.service", **options: Any) -> Process:
        """Starts a command in a unit inside the cgroup."""
        assert self.cgroup is not None
        (self.cgroup / unit).mkdir(exist_ok=True)
        script = 'echo $$ > "$0/cgroup.procs" && exec "$@"'
        options = {"stdout": subprocess.DEVNULL, **options}
        return self.spawn("sh", "-c", script, self.cgroup / unit, *command, **options)

    def start(self, settings: str = "", **variables: str) -> Self:
        """Starts tachod, with a history if there is a cgroup, and waits until it is ready."""
        command = [BUILD / "tachod", *self.flags, "--config", self.config]
        if self.cgroup is not None:
            command += ["--history-dir", self.history, "--history-cgroup", self.cgroup]
        self.configure(settings)
        environment = {**self.environment, "NOTIFY_SOCKET": f"{self.folder}/notify", **variables}
        with open(self.log, "ab") as log:
            self.daemon = self.spawn(*command, stderr=log, env=environment)
        self.callback(self.stop)
        self.await_notice("READY=1")
        return self

    def configure(self, settings: str) -> None:
        self.config.write_text(settings if self.cgroup else f"{settings}\nEnabled=no\n")

    def await_notice(self, text: str) -> None:
        while text not in self.notices.recv(4096).decode():
            pass

    def reload(self, settings: str) -> None:
        self.configure(settings)
        self.daemon.send_signal(signal.SIGHUP)
        self.await_notice("RELOADING=1")
        self.await_notice("READY=1")

    def stop(self) -> None:
        if self.daemon.returncode is None:
            self.daemon.terminate()
            self.await_exit()

    def await_exit(self) -> None:
        status = self.daemon.wait(60)
        assert status == 0, f"tachod ended with status {status}:\n{self.log.read_text()}"

    def kill(self) -> None:
        self.daemon.kill()
        self.daemon.wait()

    def command(self, *arguments: object) -> list[str]:
        return [str(word) for word in (BUILD / "tacho", *self.flags, *arguments)]

    def query_json(self, *arguments: object) -> Any:
        command = self.command(*arguments, "--json")
        return json.loads(subprocess.check_output(command, env=self.environment, timeout=150))

    def daemon_pids(self) -> list[int]:
        """The daemon's, then its workers'."""
        found = subprocess.run(["pgrep", "-P", str(self.daemon.pid)], stdout=subprocess.PIPE)
        return [self.daemon.pid, *map(int, found.stdout.split())]
