# SPDX-License-Identifier: GPL-2.0-or-later
"""What differs between a guest for amd64 and one for arm64."""

import platform
from dataclasses import dataclass
from pathlib import Path

CROSS_CC = Path(__file__).resolve().parent.parent.parent / "tools" / "cross-cc"


@dataclass
class Board:
    """How QEMU emulates a machine. Its options attach the character device `agent`."""

    qemu: str
    cpu: str
    options: list[tuple[str, str]]
    kernel_arguments: str
    agent_port: str


def tsc_khz() -> int:
    """The rate of the host's time stamp counter, which a starved guest can misjudge tenfold."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    bogomips = next(line.split()[-1] for line in lines if line.startswith("bogomips"))
    return round(float(bogomips) * 500)


def board(arch: str) -> Board:
    if arch == "amd64":
        return Board(
            qemu="qemu-system-x86_64",
            cpu="Nehalem",
            options=[("-serial", "chardev:agent")],
            kernel_arguments=f"console=ttyS0 tsc=reliable no_timer_check tsc_early_khz={tsc_khz()}",
            agent_port="/dev/ttyS1",
        )
    return Board(
        qemu="qemu-system-aarch64",
        # The architecture's own cipher for signing pointers is slow to emulate.
        cpu="max,pauth-impdef=on",
        options=[("-machine", "virt,gic-version=3"), ("-device", "pci-serial,chardev=agent")],
        kernel_arguments="console=ttyAMA0",
        agent_port="/dev/ttyS0",
    )


def compiler(arch: str, is_cxx: bool) -> list[str]:
    if arch == "arm64" and platform.machine() != "aarch64":
        return [str(CROSS_CC), "--driver-mode=g++"] if is_cxx else [str(CROSS_CC)]
    return ["g++" if is_cxx else "gcc"]
