# SPDX-License-Identifier: GPL-2.0-or-later
"""A Debian 12 guest under QEMU, in which the host runs shell scripts.

As a program, runs one script of the caller's in a guest that has the build installed.
"""

import argparse
import contextlib
import fcntl
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ.get("TACHO_BUILD", ROOT / "build")).resolve()
KERNELS = ["6.1", "6.12"]
BOOT_SECONDS = 600

# Makes systemd, dbus and polkit see what `meson install` put in place.
INSTALL_BUILD = """
cp -r --preserve=mode /job/installed/. /
systemd-sysusers
systemctl daemon-reload
systemctl reload dbus
"""


def host(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def image(*what: str) -> Path:
    return Path(host(HERE / "make-image", *what))


def prepare_job(job: Path) -> None:
    """Fills the folder that the guest sees as /job."""
    (job / "bin").mkdir(parents=True)
    shutil.copy(HERE / "agent", job)
    host("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", job / "installed")
    shared = [ROOT / "tests" / "programs" / name for name in ("generated.c", "shares.c", "waits.c")]
    for source in [*shared, *(HERE / "programs").glob("*.c")]:
        flags = ["-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE"]
        host("gcc", *flags, "-o", job / "bin" / source.stem, source)
    host("javac", "--release", "17", "-d", job / "bin", HERE / "programs" / "Outer.java")


class Guest:
    """A running guest."""

    def __init__(self, channel: socket.socket, console: Path) -> None:
        self.channel = channel
        self.replies = channel.makefile("rb")
        self.console = console

    def read_line(self, seconds: int) -> bytes:
        self.channel.settimeout(seconds)
        with contextlib.suppress(OSError):
            if line := self.replies.readline():
                return line
        ending = self.console.read_text(errors="replace")[-4000:]
        raise ConnectionError(f"the guest does not answer; its console ends with:\n{ending}")

    def wait_for_boot(self) -> None:
        while not self.read_line(BOOT_SECONDS).endswith(b"ready\n"):
            pass

    def run(
        self, script: str, user: str = "root", status: int | None = 0, seconds: int = 240
    ) -> subprocess.CompletedProcess[str]:
        """Runs a script with `bash -e`, and checks its exit status unless that is None."""
        script = f"set -e\n{script}"
        if user != "root":
            become = f"setpriv --reuid {user} --regid {user} --init-groups --reset-env"
            inner = f"cd; export LANG=C.UTF-8 PATH=$PATH:/job/bin\n{script}"
            script = f"exec {become} bash -c {shlex.quote(inner)}"
        self.channel.sendall(f"{seconds}\n{script}\0".encode())
        code, *sizes = map(int, self.read_line(seconds + 60).split())
        out, err = (self.replies.read(size).decode(errors="replace") for size in sizes)
        assert status in (None, code), f"exit status {code} from:\n{script}\n{out[-2000:]}\n{err}"
        return subprocess.CompletedProcess(script, code, out, err)

    def reboot(self) -> None:
        self.run("(sleep 1; systemctl reboot) &")
        self.wait_for_boot()


def make_disk(path: Path, job: Path, kernel: Path) -> None:
    """The root file system, then the job. Linux 6.12 would number two disks at random."""
    host("cp", "--sparse=always", image("root"), path)
    tar = ["tar", "-c", "-b2048", "--owner=0", "--group=0", "--mode=a+rX"]
    with path.open("ab") as disk:
        members = ["-C", str(job), ".", "-C", str(kernel), "modules"]
        subprocess.run([*tar, *members], stdout=disk, check=True)


def tsc_khz() -> int:
    """The rate of the host's time stamp counter, which a starved guest can misjudge tenfold."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    bogomips = next(line.split()[-1] for line in lines if line.startswith("bogomips"))
    return round(float(bogomips) * 500)


def qemu_command(kernel: Path, folder: Path, channel_fd: int) -> list[str]:
    arguments = "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet tsc=reliable no_timer_check"
    arguments += f" tsc_early_khz={tsc_khz()} mitigations=off cryptomgr.notests"
    options = [
        # Multi-threaded emulation crashes the guest when perf events are opened and closed.
        ("-accel", "tcg,thread=single"),
        ("-cpu", "Nehalem"),
        ("-smp", "4"),
        ("-m", "2G"),
        ("-display", "none"),
        ("-kernel", f"{kernel}/vmlinuz"),
        ("-append", arguments),
        # The cloud kernels have the NVMe driver built in, so they need no initrd.
        ("-drive", f"id=disk,if=none,format=raw,cache=unsafe,file={folder}/disk"),
        ("-device", "nvme,serial=guest,drive=disk"),
        ("-serial", f"file:{folder}/console"),
        ("-chardev", f"socket,id=agent,fd={channel_fd}"),
        ("-serial", "chardev:agent"),
    ]
    words = [word for option in options for word in option]
    return ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-nodefaults", *words]


@contextlib.contextmanager
def boot(series: str, job: Path) -> Iterator[Guest]:
    """Boots a fresh guest, with no network, once no other is running."""
    kernel = image("kernel", series)
    with contextlib.ExitStack() as stack:
        lock = stack.enter_context(open(kernel.parent / "guest.lock", "w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another guest to end", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "console").touch()
        make_disk(folder / "disk", job, kernel)

        ours, theirs = socket.socketpair()
        stack.enter_context(ours)
        with theirs:
            command = qemu_command(kernel, folder, theirs.fileno())
            qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        stack.enter_context(qemu)
        stack.callback(qemu.kill)
        guest = Guest(ours, folder / "console")
        guest.wait_for_boot()
        yield guest


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/guest-test", description=__doc__)
    parser.add_argument("--run", required=True, type=Path, metavar="SCRIPT", help="run as root")
    parser.add_argument("--copy", action="append", default=[], type=Path, help="put it in /job/bin")
    parser.add_argument("--timeout", default=300, type=int, metavar="SECONDS")
    parser.add_argument("kernels", nargs="*", default=KERNELS, metavar="6.1|6.12")
    options = parser.parse_intermixed_args()

    status = 0
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder)
        prepare_job(job)
        (job / "script").write_bytes(options.run.read_bytes())
        for path in options.copy:
            shutil.copy(path, job / "bin")
        for series in options.kernels:
            with boot(series, job) as guest:
                guest.run(INSTALL_BUILD)
                result = guest.run(
                    "exec bash /job/script 2>&1", status=None, seconds=options.timeout
                )
            print(result.stdout, end="", flush=True)
            print(f"Linux {series}: exit status {result.returncode}", file=sys.stderr)
            status = status or result.returncode
    return status


if __name__ == "__main__":
    sys.exit(main())
