# SPDX-License-Identifier: GPL-2.0-or-later
"""The programs with the C unit tests, and where those for arm64 can run."""

import re

from harness import ROOT

NAMES = sorted(source.stem for source in (ROOT / "tests" / "unit").glob("test-*.c"))

# qemu-user has no perf events, BPF or seccomp, and so no workers either. These run in the guest.
NEED_KERNEL = [
    f"test-{name}" for name in ("kernel-names", "pool", "quota", "sampler", "sandbox", "worker")
]


def assert_all_passed(output):
    """This is the output of a whole program, which has skipped nothing."""
    planned = int(re.search(r"(?m)^1\.\.(\d+)$", output)[1])
    assert len(re.findall(r"(?m)^ok \d+ \S+$", output)) == planned > 0, output
