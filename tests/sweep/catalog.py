"""Reads the list of programs, and fetches those that apt does not install."""

import re
import shutil
import subprocess
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

# The stacks of programs in these languages must be whole.
COMPILED = {"C", "C++", "Rust", "Go", "Fortran"}


@dataclass
class Program:
    """programs.toml describes the members."""

    name: str
    kind: str
    language: str
    run: str
    prepare: str = ""
    process: str = ""
    seconds: float = 1.5
    quick: bool = False
    unpack: list[str] = field(default_factory=list)
    conda: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.process = self.process or self.name


def read_catalog(path: Path) -> list[Program]:
    return [Program(name, **members) for name, members in tomllib.loads(path.read_text()).items()]


def output_of(*command: str, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stdout


def unpack(packages: list[str], prefix: Path) -> None:
    """Unpacks packages and what they lack. No script of theirs runs, so no service starts."""
    plan = output_of("apt-get", "install", "--simulate", "--no-install-recommends", *packages)
    prefix.mkdir(parents=True)
    lacking = re.findall(r"^Inst (\S+)", plan, re.MULTILINE)
    output_of("apt-get", "download", *{*packages, *lacking}, cwd=prefix)

    # DokuWiki has a link where a package that it needs has a folder, and dpkg keeps the folder.
    extract = 'dpkg-deb --fsys-tarfile "$0" | tar -x --skip-old-files'
    for archive in sorted(prefix.glob("*.deb"), reverse=True):
        output_of("bash", "-o", "pipefail", "-c", extract, str(archive), cwd=prefix)
        archive.unlink()


def fetch(program: Program, prefix: Path) -> None:
    wanted, stamp = " ".join(program.unpack + program.conda), prefix / "complete"
    if not wanted or (stamp.exists() and stamp.read_text() == wanted):
        return
    shutil.rmtree(prefix, ignore_errors=True)
    if program.unpack:
        unpack(program.unpack, prefix)
    else:
        channel = ["--override-channels", "-c", "conda-forge"]
        output_of("micromamba", "create", "-y", "-p", str(prefix), *channel, *program.conda)
    stamp.write_text(wanted)
