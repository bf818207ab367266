"""The names of containers and pods, from files laid out as their runtimes have them."""

import json
import subprocess

import pytest
from harness import TACHO, events, in_container, need_sampler, run
from service import ALICE, Site

ID, OTHER_ID = "0123456789abcdef" * 4, "5" * 64
UID = "1544eb37-e4f7-49eb-8cc4-3d01c41be77b"
BUNDLE = "run/containerd/io.containerd.runtime.v2.task/{}/" + ID + "/config.json"
STORAGE = "var/lib/containers/storage/overlay-containers"
DOCKER = {
    "State": {"Name": "no"},
    "Args": ['","Name":"/no', "\\"],
    "Config": {"Labels": {"Name": "no"}},
    "Name": "/web",
}
PODMAN = [{"id": OTHER_ID, "names": ["no"], "metadata": ID}, {"id": ID, "names": ["db", "no"]}]
CRI = {"sandbox-namespace": "shop", "sandbox-name": "web-1", "container-name": "nginx"}
IN_POD = ("shop/web-1/nginx", "shop/web-1")

# A cgroup, the machine's files, and the names of the container and the pod.
CASES = {
    "docker": (
        f"docker-{ID}.scope",
        {f"var/lib/docker/containers/{ID}/config.v2.json": DOCKER},
        ("web", None),
    ),
    "docker's data elsewhere": (
        f"docker/{ID}",
        {
            "etc/docker/daemon.json": {"data-root": "/run/d"},
            f"run/d/containers/{ID}/config.v2.json": DOCKER,
        },
        ("web", None),
    ),
    "podman": (
        f"libpod-{ID}.scope/container",
        {f"{STORAGE}/containers.json": PODMAN},
        ("db", None),
    ),
    "podman --rm": (
        f"libpod-{ID}.scope",
        {f"{STORAGE}/containers.json": PODMAN[:1], f"{STORAGE}/volatile-containers.json": PODMAN},
        ("db", None),
    ),
    "nerdctl": (
        f"nerdctl-{ID}.scope",
        {BUNDLE.format("default"): {"annotations": {"nerdctl/name": "db"}}},
        ("db", None),
    ),
    "containerd": (
        f"kubepods/pod{UID}/{ID}",
        {
            BUNDLE.format("k8s.io"): {
                "annotations": {f"io.kubernetes.cri.{k}": v for k, v in CRI.items()}
            }
        },
        IN_POD,
    ),
    "kubelet": (
        f"kubepods-pod{UID.replace('-', '_')}.slice/crio-{ID}.scope",
        {
            f"var/log/containers/web-1_shop_nginx-{ID}.log": "",
            f"var/log/pods/shop_web-1_{UID}/nginx/0.log": "",
        },
        IN_POD,
    ),
    "no files": (f"kubepods/pod{UID}/{ID}", {}, (None, UID)),
    "a user's cgroup": (
        f"user@{ALICE}.service/docker-{ID}.scope",
        {f"var/lib/docker/containers/{ID}/config.v2.json": DOCKER},
        (None, None),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_capture_has_the_names(tmp_path, busy, case):
    need_sampler("bpf")
    cgroup, files, names = CASES[case]
    root, capture = tmp_path / "root", tmp_path / "capture.tacho"
    for top in ("etc", "run", "var/lib", "var/log"):
        (root / top).mkdir(parents=True)
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(json.dumps(content, indent=len(case) % 2 or None))
    enter = (
        'for top in run var/lib var/log etc; do mount -n --bind "$0/$top" /$top; done; exec "$@"'
    )
    in_container()  # It skips the test where no namespace can be made.
    with Site() as site:
        site.make_cgroup()
        folder = site.cgroup / cgroup
        folder.mkdir(parents=True)
        work = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', folder, busy, 50]
        record = [TACHO, "record", "--no-inline", "-o", capture, "--", *work]
        run("unshare", "--mount", "sh", "-ec", enter, root, *record, stdin=subprocess.DEVNULL)
    inside = [e for e in events(capture, "--container", ID) if e["type"] == "sample"]
    assert {(sample["container_name"], sample["pod"]) for sample in inside} == {names}
