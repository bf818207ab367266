"""Units and containers, in the cgroups that systemd and the container runtimes make for them.
tests/guest/test_units.py has what takes a running systemd."""

import json
import random
import subprocess
import uuid
from collections import Counter

import known
import pytest
from bench.rig import wait_until
from harness import stacks, tacho
from service import Site, await_cpu_time

ID, INNER_ID, POD_ID = ("0123456789abcdef" * 4, "fedcba9876543210" * 4, "5" * 64)
SHORT, INNER = ID[:12], INNER_ID[:12]
POD = "kubepods-burstable-pod1544eb37_e4f7_49eb_8cc4_3d01c41be77b.slice"
NGINX = "system.slice/nginx.service"


def user(uid):
    return f"/user.slice/user-{uid}.slice/user@{uid}.service"


# A cgroup, its unit and its container.
LAYOUTS = {
    "service": (f"/{NGINX}", "nginx.service", None),
    "escaped": ("/system.slice/_cpu.service", "cpu.service", None),
    "underscore": ("/system.slice/__own.service", "_own.service", None),
    "swap": ("/system.slice/dev-sda2.swap", "dev-sda2.swap", None),
    "delegated": ("/system.slice/runner.service/job.service", "runner.service", None),
    "session": ("/user.slice/user-1000.slice/session-3.scope", "session-3.scope", None),
    "user": (f"{user(1000)}/app.slice/app.service", "user@1000.service/app.service", None),
    "docker": (f"/system.slice/docker-{ID}.scope", f"docker-{ID}.scope", SHORT),
    "docker-cgroupfs": (f"/docker/{ID}", None, SHORT),
    "docker-in-docker": (f"/docker/{ID}/docker/{INNER_ID}", None, INNER),
    "docker-rootless": (
        f"{user(1000)}/user.slice/docker-{ID}.scope",
        f"user@1000.service/docker-{ID}.scope",
        SHORT,
    ),
    "containerd-colons": (
        f"/system.slice/containerd.service/{POD}:cri-containerd:{ID}",
        "containerd.service",
        SHORT,
    ),
    "kubelet-cgroupfs": (f"/kubepods/burstable/pod1544eb37-e4f7/{ID}", None, SHORT),
    "kind": (
        f"/system.slice/docker-{ID}.scope/kubelet.slice/{POD}/cri-containerd-{INNER_ID}.scope",
        f"{SHORT}/cri-containerd-{INNER_ID}.scope",
        INNER,
    ),
    "crio": (f"/kubepods.slice/{POD}/crio-{ID}.scope/container", f"crio-{ID}.scope", SHORT),
    "crio-conmon": (f"/{POD}/crio-conmon-{ID}.scope", f"crio-conmon-{ID}.scope", None),
    "podman": (f"/machine.slice/libpod-{ID}.scope/container", f"libpod-{ID}.scope", SHORT),
    "podman-conmon": (
        f"/machine.slice/libpod-conmon-{ID}.scope",
        f"libpod-conmon-{ID}.scope",
        None,
    ),
    "podman-health-check": (f"/system.slice/{ID}.service", f"{ID}.service", None),
    "podman-pod": (f"/libpod_parent/{POD_ID}/libpod-{ID}", None, SHORT),
    "podman-pod-conmon": (f"/libpod_parent/{POD_ID}/conmon", None, None),
    "quadlet": (f"/system.slice/web.service/libpod-payload-{ID}", "web.service", SHORT),
    "incus": (f"/lxc.payload.web/{NGINX}", "web/nginx.service", "web"),
    "lxc-monitor": ("/lxc.monitor.web", None, None),
    "lxc-3": (f"/lxc.payload/web/{NGINX}", "web/nginx.service", "web"),
    "lxc-nested": (f"/lxc.payload.a/lxc.payload.web/{NGINX}", "a/web/nginx.service", "a/web"),
    "lxc-rootless": (
        f"{user(1000)}/app.slice/run-r1.scope/lxc.payload.web/init.scope",
        "user@1000.service/web/init.scope",
        "user@1000.service/web",
    ),
    "proxmox": (f"/lxc/105/ns/{NGINX}", "105/nginx.service", "105"),
    "proxmox-monitor": ("/lxc.monitor/105", None, None),
    "proxmox-user": (f"/lxc/105/ns{user(0)}/a.service", "105/user@0.service/a.service", "105"),
    "nspawn-service": (
        f"/machine.slice/systemd-nspawn@deb.service/payload/{NGINX}",
        "deb/nginx.service",
        "deb",
    ),
    "nspawn-machined": (
        r"/machine.slice/machine-my\x2ddeb.scope/payload",
        r"machine-my\x2ddeb.scope",
        "my-deb",
    ),
    "nspawn-scope": (f"/machine.slice/deb.scope/payload/{NGINX}", "deb/nginx.service", "deb"),
}


def capture_of(path, counts):
    """A capture with so many samples in each cgroup."""
    script = []
    for pid, (cgroup, count) in enumerate(counts.items(), 1):
        script += known.samples(len(script), (pid, pid, "app", "app", cgroup), ("main",), count)
    return known.write(path, script)


def groups(capture, by, *filters):
    report = json.loads(tacho("report", capture, "--json", "-n", 0, "--by", by, *filters).stdout)
    return {row["name"]: row["self"]["samples"] for row in report["groups"]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(tmp_path, layout):
    cgroup, unit, container = LAYOUTS[layout]
    capture = capture_of(tmp_path / "c", {cgroup: 3})
    assert groups(capture, "unit") == {unit or "[no unit]": 3}
    assert groups(capture, "container") == {container or "[no container]": 3}
    if unit:
        assert stacks(capture, "--unit", unit).total() == 3
    if container:
        assert stacks(capture, "--container", container).total() == 3


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    counts = {
        f"/{NGINX}": 1,
        f"/lxc/105/ns/{NGINX}": 2,
        f"/lxc/105/ns/system.slice/docker-{INNER_ID}.scope": 4,
        f"{user(1000)}/app.slice/nginx.service": 8,
        f"{user(1000)}/app.slice/sync.service": 16,
        f"{user(1001)}/app.slice/sync.service": 32,
        f"{user(1001)}/app.slice/mail.service": 64,
        "/system.slice/docker.service": 128,
        f"/docker/{ID}": 256,
        "/lxc/105/ns/system.slice/redis.service": 512,
    }
    return capture_of(tmp_path_factory.mktemp("units") / "c", counts)


@pytest.mark.parametrize(
    "options, count",
    [
        ("--unit nginx", 1),
        ("--unit 105/nginx", 2),
        ("--unit nginx --container 105", 2),
        ("--unit */nginx", 1 + 2 + 8),
        ("--unit user@1000/nginx", 8),
        ("--unit user@1001", 32 + 64),
        ("--unit mail", 64),
        ("--unit /mail", 0),
        ("--unit docker", 128),
        ("--unit system.slice", 1 + 128),
        ("--unit=-.slice", 1023),
        ("--container 105", 2 + 4 + 512),
        (f"--container {INNER_ID}", 4),
    ],
)
def test_a_name_means_one_unit(crowded, options, count):
    assert (
        json.loads(tacho("report", "--json", crowded, *options.split()).stdout)["samples"] == count
    )


def test_a_name_that_is_not_the_systems_is_explained(crowded):
    refusal = tacho("report", crowded, "--unit", "sync", status=2).stderr
    assert "user@1000.service/sync, user@1001.service/sync" in refusal
    assert "user@1001.service/mail" in tacho("report", crowded, "--unit", "mail").stderr
    assert "105/redis" in tacho("report", crowded, "--unit", "redis").stderr


@pytest.mark.parametrize("seed", range(3))
def test_each_row_is_what_its_name_selects(tmp_path, seed):
    """The same few units, under random chains of users and containers."""
    rng = random.Random(seed)
    owners = [user(1000), user(1001), "/lxc/105/ns", "/lxc/106/ns", "/lxc.payload.web"]
    units = [f"/{NGINX}", "/system.slice/_cpu.service", "/a.slice/a-b.slice/job@1.service"]
    counts = Counter(
        "".join(rng.sample(owners, rng.randrange(3))) + rng.choice(units) for _ in range(20)
    )
    capture = capture_of(tmp_path / "c", counts)
    rows = groups(capture, "unit")
    assert sorted(rows.values()) == sorted(counts.values())
    for name, count in rows.items():
        assert groups(capture, "unit", "--unit", name) == {name: count}


@pytest.fixture
def site():
    with Site() as site:
        site.make_cgroup()
        yield site


@pytest.fixture
def place(site, busy):
    """Runs a program called COMM in a folder below the test's cgroup, until the test is over."""

    def start(comm, folder):
        folder = site.cgroup / folder
        for missing in [path for path in (*reversed(folder.parents), folder) if not path.exists()]:
            missing.mkdir()
            site.callback(missing.rmdir)
        (site.folder / comm).symlink_to(busy)
        work = site.work(site.folder / comm, 60000, "light", unit=folder, stdout=subprocess.PIPE)
        work.stdout.readline()
        return work.pid

    return start


def test_record_finds_the_unit_that_the_readers_name(site, place):
    """The names are new, so that no other unit on this machine can be sampled."""
    a, b, c, d = (f"tacho{uuid.uuid4().hex}" for _ in range(4))
    folders = {
        "container": f"{a}/{ID}",
        "host": f"system.slice/{a}.service",
        "guest": f"lxc/105/ns/{a}.service",
        "first": f"user@61001.service/{b}.service",
        "second": f"user@61002.service/{b}.service",
        "escaped": f"system.slice/_cpu.{c}.service",
        "instance": f"system.slice/{d}@main.service",
    }
    pids = {comm: place(comm, folder) for comm, folder in folders.items()}
    capture = site.folder / "capture"
    for unit, comm in [
        (a, "host"),
        (f"105/{a}", "guest"),
        (f"user@61002/{b}", "second"),
        (f"cpu.{c}", "escaped"),
        (d, "instance"),
    ]:
        tacho("record", "-o", capture, "--unit", unit, "--", *await_cpu_time(pids[comm], 25))
        assert (
            set(groups(capture, "comm")) == set(groups(capture, "comm", "--unit", unit)) == {comm}
        )
    refusal = tacho("record", "-o", capture, "--unit", b, "-d", "1ms", status=1).stderr
    assert f"user@61001.service/{b}.service" in refusal and "user@61002" in refusal


def test_the_history_keeps_a_guests_unit_apart(site, place):
    site.start("Frequency=499")
    place("host", "work.service")
    place("guest", "lxc/105/ns/work.service")

    def comms(*filters):
        found = site.history_stacks("--focus", "handle", *filters, status=None)
        return {stack[0] for stack in found}

    wait_until(lambda: comms() == {"host", "guest"})
    assert comms("--unit", "work") == {"host"}
    assert comms("--unit", "work", "--container", "105") == comms("--unit", "105/work") == {"guest"}
