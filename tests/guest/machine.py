# SPDX-License-Identifier: GPL-2.0-or-later
"""A Debian 12 guest under QEMU, in which the host runs shell scripts.

As a program, runs one script of the caller's in a guest that has the build installed.
"""

import argparse
import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import processors

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ.get("TACHO_BUILD", ROOT / "build")).resolve()
KERNELS = ["6.1", "6.12"]
BOOT_SECONDS = 600

# tools/guest-test sets these from its options.
ARCH = os.environ["TACHO_GUEST_ARCH"]
IS_SMALL = bool(os.environ.get("TACHO_GUEST_SMALL"))
ICOUNT = os.environ.get("TACHO_GUEST_ICOUNT", "off")

# How many of the host's seconds to wait for one of the guest's.
PATIENCE = 1 if ICOUNT == "off" else 5

# The disk has the root file system, then room to hand over a file, then the job. Linux 6.12 would
# number several disks at random.
HANDOVER_MIB = 3072
JOB_MIB = 4096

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


def find_source(name: str | Path) -> Path:
    own = HERE / "programs" / name
    return own if own.exists() else ROOT / "tests" / "programs" / name


def compile_program(source: Path, output: Path, *flags: str) -> None:
    """Compiles C or C++ for the guest's processor, without frame pointers unless the flags ask."""
    compiler = processors.compiler(ARCH, is_cxx=source.suffix in (".cc", ".cpp"))
    host(*compiler, "-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-o", output, source, *flags)


def prepare_job(job: Path) -> None:
    """Fills the folder that the guest sees as /job."""
    (job / "bin").mkdir(parents=True)
    shutil.copy(HERE / "agent", job)
    host("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", job / "installed")
    for name in ("flood", "in-bpf", "in-kernel", "shares", "waits"):
        compile_program(find_source(f"{name}.c"), job / "bin" / name)
    if not IS_SMALL:
        host("javac", "--release", "17", "-d", job / "bin", find_source("Outer.java"))


class Guest:
    """A running guest."""

    def __init__(self, channel: socket.socket, folder: Path) -> None:
        self.channel = channel
        self.replies = channel.makefile("rb")
        self.console = folder / "console"
        self.disk = folder / "disk"

    def read_line(self, seconds: int) -> bytes:
        self.channel.settimeout(seconds * PATIENCE)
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

    def put(self, file: Path) -> str:
        """Copies a file to /job/bin, and returns its path there. The serial port would be slow."""
        content = file.read_bytes()
        assert len(content) <= (JOB_MIB - HANDOVER_MIB) << 20, f"{file} is too large"
        with self.disk.open("r+b") as disk:
            disk.seek(HANDOVER_MIB << 20)
            disk.write(content)
        path = f"/job/bin/{file.name}"
        blocks = f"bs=1M skip={HANDOVER_MIB} count={(len(content) >> 20) + 1}"
        self.run(
            f"""dd if=/dev/nvme0n1 iflag=direct {blocks} of=/job/new
            truncate -s {len(content)} /job/new; chmod 755 /job/new
            mv /job/new {shlex.quote(path)}"""
        )
        return path

    def reboot(self) -> None:
        self.run("(sleep 1; systemctl reboot) &")
        self.wait_for_boot()


def make_disk(path: Path, job: Path, kernel: Path) -> None:
    host("cp", "--sparse=always", image("small-root" if IS_SMALL else "root", ARCH), path)
    os.truncate(path, JOB_MIB << 20)
    tar = ["tar", "-c", "-b2048", "--owner=0", "--group=0", "--mode=a+rX"]
    with path.open("ab") as disk:
        members = ["-C", str(job), ".", "-C", str(kernel), "modules"]
        subprocess.run([*tar, *members], stdout=disk, check=True)


def qemu_command(kernel: Path, folder: Path, channel_fd: int) -> list[str]:
    board = processors.board(ARCH)
    arguments = "root=/dev/nvme0n1 rootwait rw quiet mitigations=off cryptomgr.notests"
    arguments += f" {board.kernel_arguments} systemd.setenv=AGENT_PORT={board.agent_port}"
    options = [
        # Multi-threaded emulation crashes the guest when perf events are opened and closed.
        ("-accel", "tcg,thread=single"),
        ("-cpu", os.environ.get("TACHO_GUEST_CPU") or board.cpu),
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
        *board.options,
    ]
    if ICOUNT != "off":
        options.append(("-icount", f"shift={ICOUNT}"))
    words = [word for option in options for word in option]
    return ["setpriv", "--pdeathsig", "KILL", board.qemu, "-nodefaults", *words]


@contextlib.contextmanager
def boot(series: str, job: Path) -> Iterator[Guest]:
    """Boots a fresh guest, with no network."""
    kernel = image("kernel", ARCH, series)
    with contextlib.ExitStack() as stack:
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
        guest = Guest(ours, folder)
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
