# SPDX-License-Identifier: GPL-2.0-or-later
"""Recording as root, of what only a machine of one's own allows."""

import pytest
from harness import calls, is_whole, parse_folded, share
from steps import (
    RECORD,
    assert_whole_shares,
    eventually,
    has_kernel_frame,
    in_main,
    info,
    only,
    record,
    stacks,
)

each_sampler = pytest.mark.parametrize("name", ["bpf", "perf"])
each_way = pytest.mark.parametrize("way", ["--sampler bpf", "--sampler perf", "--daemon"])


def assert_joined(counts):
    """These are stacks of `in-kernel /dev/zero`, from main down into the kernel."""
    assert share(counts, is_whole) >= 0.9, counts
    joined = share(
        in_main(counts), lambda s: calls(s, "main", "read_start") and "vfs_read_[k]" in s
    )
    assert joined >= 0.5, counts


@each_sampler
def test_sampler_loads(guest, name):
    assert_whole_shares(record(guest, f"--sampler {name} -- shares 500"))
    assert info(guest)["sampler"] == name


@each_way
def test_whole_machine(guest, background, way):
    background("in-kernel /dev/zero 600000", user="alice")
    assert_joined(only(record(guest, f"{way} -a -d 1s"), "in-kernel"))
    if way == "--daemon":
        assert info(guest)["sampler"] == "bpf"


@each_way
def test_unit(guest, background, later, way):
    guest.run("systemd-run -u reader -p DynamicUser=yes -p Type=exec in-kernel /dev/zero 600000")
    later("systemctl stop reader")
    background("shares 600000")
    counts = record(guest, f"{way} --unit reader -d 1s")
    assert {stack[0] for stack in counts} == {"in-kernel"}
    assert_joined(counts)


def test_stock_program(guest):
    query = (
        "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 200000) SELECT sum(i) FROM n"
    )
    counts = record(guest, f"-- sqlite3 :memory: '{query}'")
    assert share(counts, is_whole) >= 0.95, counts
    in_library = share(counts, lambda stack: any("sqlite3_" in name for name in stack))
    assert share(counts, lambda stack: "sqlite3_step" in stack) > in_library / 2, counts


@pytest.fixture
def overlay(guest, later):
    guest.run(
        """test -d /sys/module/overlay || insmod /job/modules/overlay.ko
        mkdir -p /srv/{upper,work,merged}
        mount -t overlay -o lowerdir=/job/bin,upperdir=/srv/upper,workdir=/srv/work - /srv/merged"""
    )
    later("umount --lazy /srv/merged")
    return "/srv/merged"


def test_kernel_module_is_named(guest, overlay):
    counts = in_main(record(guest, f"-- in-kernel {overlay}/shares 500"))
    assert share(counts, lambda stack: has_kernel_frame(stack, "ovl_read_iter")) >= 0.2, counts


@pytest.mark.parametrize("way", ["", "--daemon"])
def test_program_on_overlayfs(guest, overlay, way):
    assert_whole_shares(record(guest, f"{way} -- {overlay}/shares 500"))


def test_bpf_program_loaded_meanwhile_is_named(guest):
    counts = in_main(record(guest, "-- in-bpf"))
    assert share(counts, lambda stack: has_kernel_frame(stack, "busy_filter")) >= 0.3, counts


def work_until_sampled(cpu):
    """A script for a recording's command. The recorder takes a while to notice a new CPU."""
    is_seen = f"tacho export --format folded --cpu {cpu} --comm shares | grep -q sixty"
    return f"until taskset -c {cpu} shares 500; {is_seen}; do :; done"


@each_sampler
def test_cpu_is_sampled_again_after_hotplug(guest, later, name):
    """CPU 2 goes and returns during the recording; CPU 3 is offline when it starts."""
    later("chcpu -e 2,3")
    guest.run(
        f"""chcpu -d 3; rm -f capture.tacho
        {RECORD} --sampler {name} -a -- sh -ec '
          chcpu -d 2; chcpu -e 2,3; {work_until_sampled(2)}; {work_until_sampled(3)}'"""
    )
    for cpu in (2, 3):
        assert_whole_shares(stacks(guest, f"capture.tacho --cpu {cpu} --comm shares"))


@each_sampler
def test_command_is_sampled_again_after_hotplug(guest, later, name):
    later("chcpu -e 2")
    guest.run("rm -f capture.tacho")
    script = f"chcpu -d 2; chcpu -e 2; {work_until_sampled(2)}"
    assert_whole_shares(only(record(guest, f"--sampler {name} -- sh -ec '{script}'"), "shares"))


@each_sampler
def test_softirqs_on_an_idle_cpu_count(guest, background, later, name):
    """The packets that CPU 0 sends are steered to CPU 3, which has no task to run."""
    steering = "/sys/class/net/lo/queues/rx-0/rps_cpus"
    guest.run(f"echo 8 >{steering}")
    later(f"echo 0 >{steering}")
    background("taskset -c 0 flood")
    flags = f"--sampler {name} --stack-limit 1K -F 499 -a -d 2s"
    idle = f"tacho record -o capture.tacho {flags}; tacho export -f folded --comm swapper"
    counts = eventually(lambda: parse_folded(guest.run(idle).stdout))
    assert share(counts, lambda stack: has_kernel_frame(stack, "softirq")) > 0.9, counts


def test_default_rate_comes_down_to_the_kernels_limit(guest, later):
    setting = "/proc/sys/kernel/perf_event_max_sample_rate"
    later(f"echo {int(guest.run(f'cat {setting}').stdout)} >{setting}")
    guest.run(f"echo 750 >{setting}; tacho record -o capture.tacho -- shares 100")
    assert info(guest)["frequency"] == 750
