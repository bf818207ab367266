"""Kernels and processors that this machine does not have, played by a shim and by bind mounts."""

import os

import pytest
from harness import TACHO, assert_reached_by, build, info, need, need_root, run, stacks


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    build(folder / "shim.so", "other-kernel.c", "-shared", "-fPIC")
    build(folder / "shares", "shares.c")
    return folder


@pytest.fixture
def pretend(built, tmp_path):
    """Runs tacho where some of the kernel's files have other contents."""
    need("unshare")
    need_root("to mount")

    def start(*arguments, files={}, status=0, **variables):
        script = ""
        for number, (path, text) in enumerate(files.items()):
            (tmp_path / str(number)).write_text(text)
            script += f"mount --bind {number} {path}; "
        script += f'LD_PRELOAD={built}/shim.so exec "$@"'
        command = ["unshare", "--mount", "sh", "-ec", script, "sh", TACHO, *arguments]
        return run(*command, cwd=tmp_path, env=os.environ | variables, status=status)

    return start


@pytest.mark.parametrize(
    "release, version, is_safe",
    [
        ("5.19.0-46-generic", "#47~22.04.1-Ubuntu SMP", False),
        ("6.0.18-300.fc37.x86_64", "#1 SMP", False),
        ("6.1.4", "#1 SMP", False),
        ("6.1.35-lts", "#1 SMP", False),
        ("6.1.36", "#1 SMP", True),
        ("6.1.112", "#1 SMP", True),
        ("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", False),
        ("6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)", True),
        ("6.2.16-3-pve", "#1 SMP PREEMPT_DYNAMIC PVE 6.2.16-3", False),
        ("6.3.9-arch1-1", "#1 SMP", False),
        ("6.3.10-arch1-1", "#1 SMP", True),
        ("6.20.0", "#1 SMP", True),
    ],
)
@pytest.mark.parametrize("sampler", ["bpf"], indirect=True)
def test_a_kernel_that_can_deadlock_gets_perf(
    tmp_path, pretend, sampler, release, version, is_safe
):
    pretend("record", "--", "true", KERNEL_RELEASE=release, KERNEL_VERSION=version)
    found = info(tmp_path / "capture.tacho")
    assert found["sampler"] == ("bpf" if is_safe else "perf")
    assert is_safe or "deadlock" in run(TACHO, "info", cwd=tmp_path).stdout


def test_the_default_rate_comes_down_to_the_kernels_limit(tmp_path, built, pretend):
    limit = {"/proc/sys/kernel/perf_event_max_sample_rate": "750\n"}
    pretend("record", "--", built / "shares", 100, files=limit)
    found = info(tmp_path / "capture.tacho")
    assert found["frequency"] == 750
    assert "low-frequency" in {note["key"] for note in found["notes"]}
    assert "limit of 750" in pretend("record", "-F", 800, "true", files=limit, status=1).stderr


def test_an_offline_cpu_of_a_hybrid_processor_is_passed_over(tmp_path, built, pretend):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    flags = ["--event", "cycles", "--no-inline"]
    command = ["taskset", "-c", cpus[0], built / "shares", 100]
    online = {"/sys/devices/system/cpu/online": f"{cpus[0]}\n"}
    pretend("record", *flags, "--", *command, files=online, UNKNOWN_CPU=str(cpus[1]))
    assert_reached_by(stacks(tmp_path / "capture.tacho"), "main", "sixty")
