# SPDX-License-Identifier: GPL-2.0-or-later
"""The one test that CI has time for in the arm64 guest."""

import pytest
from steps import assert_whole_shares, info, record


@pytest.mark.arch("arm64")
def test_both_samplers_give_whole_stacks(guest, program):
    # The service has shown that it starts. The CPUs take turns, so its work would cost samples.
    guest.run("systemctl stop sysprof")
    signed = program("shares.c", "-mbranch-protection=standard", name="smoke")
    for sampler in ("bpf", "perf"):
        assert_whole_shares(record(guest, f"--sampler {sampler} -- {signed} 500"))
        assert info(guest)["sampler"] == sampler
