"""What the build and the tools assume of a distribution."""

import shutil
from pathlib import Path

import pytest
from harness import need, run

ROOT = Path(__file__).parent.parent


def test_musl_is_refused_by_name(tmp_path):
    need("meson")
    need("musl-gcc")
    result = run("env", "CC=musl-gcc", "meson", "setup", tmp_path, ROOT, status=1)
    assert "needs the GNU C library" in result.stdout


def test_demangle_h_is_found_where_red_hat_has_it(tmp_path):
    """A mount namespace hides Debian's folder, and a copy of its files stands for /usr/include."""
    debians = Path("/usr/include/libiberty")
    if not debians.exists() or run("unshare", "-rm", "true", status=None).returncode != 0:
        pytest.skip("this needs Debian's libiberty-dev and a mount namespace")
    need("meson")
    shutil.copytree(debians, tmp_path / "include")
    script = f"""mount -t tmpfs none {debians}
        export CPATH=$PWD/include
        meson setup build "$1" -Dtests=false -Dbpf=disabled
        ninja -C build symbolizer/libworker.a.p/names_demangle.c.o"""
    run("unshare", "-rm", "sh", "-ec", script, "sh", ROOT, cwd=tmp_path, timeout=170)
