"""What the tests that follow a remedy share."""

import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import BUILD, CANNOT_SAMPLE, need, need_root, run, tacho

QUICK = ["--no-inline"]
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
NO_SERVICE = {"DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/nonexistent"}


def texts(report):
    """All warnings of a report in JSON, one a line, since several can have the same key."""
    assert report["samples"] > 0, report["warnings"]
    return "\n".join(warning["text"] for warning in report["warnings"])


def said_of(*arguments, **options):
    return texts(json.loads(tacho("report", "--json", *arguments, **options).stdout))


def while_stopped(work, reader="$PPID"):
    """Each thread stops only when it next runs. Process records of a loss come only with the next
    record."""
    stop = (
        f"kill -STOP {reader}; for thread in /proc/{reader}/task/*; do "
        'while read -r line <$thread/stat && [ "${line#*) T }" = "$line" ]; do :; done; done'
    )
    return "sh", "-c", f"{stop}; {work}; kill -CONT {reader}; sleep 0.2; /bin/true"


def perf_record(data, *arguments, **options):
    need("perf")
    run("perf", "record", "-q", "--no-bpf-event", "-o", data, *arguments, **options)
    return data


@contextmanager
def folder_for_all():
    """One that every user may use, with a copy of tacho."""
    need_root("to act as another user")
    with tempfile.TemporaryDirectory(prefix="tacho-open-") as folder:
        os.chmod(folder, 0o777)
        for name in ("tacho", "tacho-worker"):
            shutil.copy(BUILD / name, folder)
        yield Path(folder)


def record_as(user, folder, *arguments):
    """The warnings of a recording by the tacho in FOLDER, which the command USER starts."""
    capture = folder / "capture.tacho"
    capture.unlink(missing_ok=True)
    command = [*user, "./tacho", "record", *QUICK, *arguments]
    result = run(*command, cwd=folder, env=os.environ | NO_SERVICE, status=None)
    if result.returncode != 0 and CANNOT_SAMPLE.search(result.stderr):
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr
    return said_of(capture)
