"""What makes the bus start the service. tests/guest/test_service.py has the same under systemd."""

import pytest
from bench.rig import OPEN_POLICY, Rig
from harness import need, run
from service import NAME


@pytest.fixture
def ask(tmp_path):
    """Runs tacho on a bus with a stand-in for the service, and tells whether that was started."""
    need("dbus-daemon")
    started = tmp_path / "started"
    (tmp_path / f"{NAME}.service").write_text(
        f'[D-BUS Service]\nName={NAME}\nExec=/bin/sh -c "touch {started}; exit 1"\n'
    )
    with Rig(f"<servicedir>{tmp_path}</servicedir>{OPEN_POLICY}") as rig:

        def ask(*words):
            result = run(*rig.command(*words), env=rig.environment, cwd=tmp_path, status=None)
            return started.exists(), result.stdout + result.stderr

        yield ask


@pytest.mark.parametrize(
    "words", ["status", "doctor", "history", "report --since -1h", "export --history -o a.folded"]
)
def test_looking_starts_nothing(ask, words):
    started, said = ask(*words.split())
    assert not started and "tachod is not running" in said
