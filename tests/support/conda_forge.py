"""Fetches the programs that Debian lacks into the cache, for the tests that are marked `long`."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import run

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("TACHO_CACHE") or USER_CACHE / "tacho") / "conda-forge"


def install(*packages):
    """The prefix that holds these packages, such as `julia` or `ruby>=3.3`."""
    prefix, wanted = CACHE / re.sub(r"[^\w.]+", "-", packages[0]), " ".join(packages)
    stamp = prefix / "complete"
    if stamp.exists() and stamp.read_text() == wanted:
        return prefix
    if shutil.which("micromamba") is None:
        pytest.skip(f"{wanted} comes from conda-forge, which needs micromamba")
    shutil.rmtree(prefix, ignore_errors=True)
    channel = ["--override-channels", "-c", "conda-forge"]
    run("micromamba", "create", "-y", "-p", prefix, *channel, *packages, timeout=None)
    stamp.write_text(wanted)
    return prefix
