"""What a recorder may not do: each test follows the remedy, and sees the warning go."""

import json
import os
import re
from pathlib import Path

import pytest
from advice import AS_NOBODY, NO_SERVICE, record_as
from harness import build, need_sampler, run

pytestmark = pytest.mark.long

DD = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=50"]


@pytest.fixture
def hard(open_folder):
    return build(open_folder / "hard-stacks", "hard-stacks.c")


def doctor(user, folder, key):
    result = run(*user, "./tacho", "doctor", "--json", cwd=folder, env=os.environ | NO_SERVICE)
    return {check["key"]: check for check in json.loads(result.stdout)["checks"]}[key]


def test_a_deep_stack_of_an_ordinary_user(open_folder, hard):
    need_sampler("bpf")
    said = record_as(AS_NOBODY, open_folder, hard, "deep", 100)
    assert "record with sudo, or start sysprof.service, to get the BPF sampler" in said
    assert "deeper than" not in record_as([], open_folder, hard, "deep", 100)


def test_a_copy_that_locked_memory_has_shortened(open_folder, hard):
    """Another recording holds most of what the kernel gives this user, whom no other test has."""
    if Path("/proc/sys/kernel/perf_event_mlock_kb").read_text() != "516\n":
        pytest.skip("needs kernel.perf_event_mlock_kb at its default")
    uid = 2**30 + os.getpid()
    user = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    other = ["prlimit", "--memlock=0:", "./tacho", "record", "-o", "/dev/null", "--"]

    def attempt(locked, *flags):
        limits = ["prlimit", f"--memlock={most}", *user, *other, "prlimit", f"--memlock={locked}:"]
        return record_as(limits, open_folder, "-F", 299, *flags, hard, "deep", 40)

    most = os.cpu_count() * (4 << 20)
    flags = re.search(r"record with (--stack-limit \w+), and more locked", attempt(0))[1].split()
    assert "more locked memory" in attempt(0, *flags)
    assert not re.search("deeper than|Locked memory", attempt(most, *flags))


def test_a_kernel_on_which_bpf_is_not_safe(open_folder, hard):
    need_sampler("bpf")
    shim = build(open_folder / "shim.so", "other-kernel.c", "-shared", "-fPIC")

    def under(release):
        return ["env", f"LD_PRELOAD={shim}", f"KERNEL_RELEASE={release}", "KERNEL_VERSION=#1"]

    said = record_as(under("6.1.4"), open_folder, hard, "deep", 100)
    assert "'sudo tacho doctor' on that machine says why" in said
    release = re.search(r"6\.1\.3\d", doctor(under("6.1.4"), open_folder, "bpf")["detail"])[0]
    assert "deeper than" not in record_as(under(release), open_folder, hard, "deep", 100)


def test_a_user_who_may_sample_the_kernel_but_not_name_it(open_folder):
    user = [*AS_NOBODY, "--inh-caps=+perfmon", "--ambient-caps=+perfmon"]
    if int(run(*user, "head", "-c", 16, "/proc/kallsyms").stdout, 16):
        pytest.skip("this machine shows the kernel's addresses to all")
    assert "see 'tacho doctor' on the machine" in record_as(user, open_folder, *DD)
    assert "sudo" in doctor(user, open_folder, "kernel-names")["remedy"]
    assert "kernel's symbols" not in record_as([], open_folder, *DD)
