"""Reads the samples of a capture."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
TACHO = Path(os.environ.get("TACHO_BUILD", ROOT / "build")).resolve() / "tacho"


class Frame(NamedTuple):
    """Generated code has no file, and a runtime address. A caller's address is inside its call."""

    file: str
    address: int
    name: str = ""
    unknown: str | None = None
    is_loop: bool = False  # of an interpreter, which tacho gives as its first address

    def __str__(self) -> str:
        return f"{self.file or '[generated]'}+{self.address:#x} {self.name}".strip()


Stack = tuple[Frame, ...]


class Sample(NamedTuple):
    time_ns: int
    pid: int
    tid: int
    process: str
    end: str
    is_whole: bool
    kernel: Stack
    user: Stack  # from the leaf outwards


@dataclass
class Capture:
    samples: list[Sample]
    files: list[str]  # all that were mapped


def parse_frame(frame: dict[str, Any], is_loop: bool = False) -> Frame:
    file = "" if frame["jit"] else frame["file"] or ""
    name = "" if frame["unknown"] else frame["function"]
    return Frame(file, int(frame["address"] or "0", 16), name, frame["unknown"], is_loop)


def parse_native_frames(stack: list[dict[str, Any]]) -> Stack:
    return tuple(
        parse_frame(frame, is_loop=depth > 0 and bool(stack[depth - 1]["language"]))
        for depth, frame in enumerate(stack)
        if not frame["kernel"] and not frame["language"]
    )


def parse_sample(event: dict[str, Any]) -> Sample:
    return Sample(
        event["time_ns"],
        event["pid"],
        event["tid"],
        event["process"],
        event["end"],
        not event["truncated"],
        tuple(parse_frame(frame) for frame in event["stack"] if frame["kernel"]),
        parse_native_frames(event["stack"]),
    )


def read_capture(path: Path) -> Capture:
    command = [str(TACHO), "dump", "--json", "--no-inline", "--frames=all", str(path)]
    samples, files = [], set()
    for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines():
        event = json.loads(line)
        # The pid 0 is the row "[not sampled]".
        if event["type"] == "sample" and event["pid"] != 0:
            samples.append(parse_sample(event))
        elif event["type"] == "mmap" and event["file"]:
            files.add(event["file"])
    return Capture(samples, sorted(files))
