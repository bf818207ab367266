# SPDX-License-Identifier: GPL-2.0-or-later
"""The C unit tests that qemu-user cannot run."""

import machine
import pytest
from unit_programs import NEED_KERNEL, assert_all_passed

pytestmark = pytest.mark.arch("arm64")


@pytest.mark.parametrize("name", NEED_KERNEL)
def test_unit(booted, later, name):
    machine.host("ninja", "-C", machine.BUILD, f"tests/{name}")
    # A program looks for the worker beside itself.
    later(f"rm {booted.put(machine.BUILD / 'tacho-worker')}")
    program = booted.put(machine.BUILD / "tests" / name)
    assert_all_passed(booted.run(program, seconds=900).stdout)
