"""Runs one program twice: to sample its CPU time, and to have gdb stop it."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from captures import ROOT, TACHO, Capture, read_capture
from catalog import Program
from processes import cpu_seconds, end_descendants

HERE = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 90


class RunError(Exception):
    pass


class Runner:
    def __init__(self, program: Program, folder: Path, prefix: Path, record_options: list[str]):
        self.program, self.folder, self.record_options = program, folder, record_options
        self.environment = {
            **os.environ,
            "BASH_ENV": str(HERE / "functions.sh"),
            "PREFIX": str(prefix),
            "PROGRAMS": str(ROOT / "tests" / "programs"),
            "TMPDIR": str(folder),
            "DEBUGINFOD_URLS": "",
        }
        if program.unpack:
            libraries = [f"{prefix}/{lib}/x86_64-linux-gnu" for lib in ("usr/lib", "lib")]
            self.environment["LD_LIBRARY_PATH"] = ":".join(libraries)
        folders = [f"{prefix}/{name}" for name in ("bin", "usr/bin", "usr/sbin")]
        self.environment["PATH"] = ":".join([*folders, os.environ["PATH"]])

    @contextlib.contextmanager
    def started(self, *command: str) -> Iterator[subprocess.Popen[bytes]]:
        """Runs a command that can reach only a loopback of its own, and ends all that it left."""
        network = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        with open(self.folder / "log", "ab") as log:
            process = subprocess.Popen(
                [*network, *command],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
            )
        try:
            yield process
        finally:
            process.kill()
            process.wait()
            end_descendants()

    def fail(self, what: str) -> RunError:
        lines = (self.folder / "log").read_text(errors="replace").splitlines()
        return RunError("\n".join([what, *lines[-8:]]))

    def prepare(self) -> None:
        with self.started("bash", "-ec", self.program.prepare) as process:
            if process.wait(TIMEOUT_SECONDS) != 0:
                raise self.fail("its input could not be prepared")

    def record_command(self, capture: Path, *options: str) -> list[str]:
        options = ("-q", "--no-inline", "-o", str(capture), *options, *self.record_options)
        return [str(TACHO), "record", *options, "--", "bash", "-ec", self.program.run]

    def read(self, path: Path) -> Capture:
        if not path.exists():
            raise self.fail("tacho wrote no capture")
        capture = read_capture(path)
        for pid in {sample.pid for sample in capture.samples}:
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
        return capture

    def sample(self) -> Capture:
        """Goes by CPU time, so that a busy machine gives as many samples as an idle one."""
        path, name = self.folder / "cpu.tacho", self.program.process
        used: dict[int, float] = {}
        deadline = time.monotonic() + TIMEOUT_SECONDS
        with self.started(*self.record_command(path)) as tacho:
            while sum(used.values()) < self.program.seconds:
                if tacho.poll() is not None or time.monotonic() > deadline:
                    raise self.fail(f"{name} did not stay busy")
                time.sleep(0.05)
                used |= cpu_seconds(tacho.pid, name)
            tacho.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                tacho.wait(10)
            # Julia now and then hangs on the signal that tacho passes on.
            for pid in cpu_seconds(tacho.pid, name) if tacho.poll() is None else ():
                os.kill(pid, signal.SIGKILL)
            tacho.wait(TIMEOUT_SECONDS)
        return self.read(path)

    def stop_with_gdb(self, count: int) -> tuple[Path, Capture]:
        path, stops = self.folder / "stops.tacho", self.folder / "stops.json"
        # At a lower rate the kernel would pass over more of the switches.
        rate = Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text().strip()
        command = self.record_command(path, "--event=context-switches", f"--frequency={rate}")
        with self.started(*command) as tacho, open(self.folder / "log", "ab") as log:
            arguments = tacho.pid, self.program.process, count, self.program.seconds, str(stops)
            script = f"python import in_gdb; in_gdb.take_stops{arguments!r}"
            subprocess.run(
                ["gdb", "-nx", "-batch", "-ex", script],
                env={**os.environ, "PYTHONPATH": str(HERE)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                timeout=TIMEOUT_SECONDS,
            )
            tacho.terminate()
            tacho.wait(TIMEOUT_SECONDS)
        if not stops.exists():
            raise self.fail("gdb failed")
        return stops, self.read(path)
