"""The switches of .NET: each test follows the remedy, and sees the warning go."""

import json
import os
import re
from pathlib import Path

import conda_forge
import pytest
from advice import QUICK, perf_record, said_of
from harness import PROGRAMS, events, is_whole, record, run, share, stacks

pytestmark = pytest.mark.long

SETTING = re.compile(r"(DOTNET_\w+)=(\w+)")

# Without tiers, precompiled code is not replaced while the program runs.
UNTIERED = {"DOTNET_TieredCompilation": "0"}


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    """Records Parses.cs with these variables, and gives the warnings and the stacks."""
    root = conda_forge.install("dotnet-sdk") / "lib" / "dotnet"
    folder = tmp_path_factory.mktemp("dotnet")
    [compiler] = root.glob("sdk/*/Roslyn/bincore/csc.dll")
    [framework] = root.glob("shared/Microsoft.NETCore.App/*")
    environment = os.environ | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    libraries = [
        f"-r:{framework}/System.{n}.dll" for n in ("Private.CoreLib", "Runtime", "Console")
    ]
    flags = ["-optimize", f"-out:{folder}/Parses.dll", *libraries]
    run(root / "dotnet", compiler, *flags, PROGRAMS / "Parses.cs", env=environment)
    options = {"framework": {"name": framework.parent.name, "version": framework.name}}
    (folder / "Parses.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))

    def start(variables, by_perf=False):
        command = [root / "dotnet", "Parses.dll"]
        options = {"cwd": folder, "env": environment | variables}
        if by_perf:
            flags = ["-N", "-k", "mono", "-F", 299, "--call-graph", "dwarf,32768"]
            capture = perf_record(folder / "data", *flags, *command, **options)
        else:
            capture = record(folder, *command, flags=QUICK, **options)
        found = said_of(capture), stacks(capture)
        for pid in {event["pid"] for event in events(capture) if event["type"] == "exit"}:
            for name in (f"perf-{pid}.map", f"perfinfo-{pid}.map", f"jit-{pid}.dump"):
                Path("/tmp", name).unlink(missing_ok=True)
        return found

    return start


def settings_after(finding, said):
    return dict(SETTING.findall(re.search(f"{finding}.*", said)[0]))


def test_the_methods_that_it_compiles(attempt):
    said, _ = attempt({})
    said, counts = attempt(settings_after(".NET methods have no names", said))
    assert ".NET methods have no names" not in said
    assert share(counts, lambda stack: "Parses::Mix" in stack[-1]) > 0.05


def test_the_methods_that_were_compiled_before(attempt):
    said, _ = attempt(UNTIERED)
    settings = settings_after(r"no name, .*\.dll", said)
    said, counts = attempt(UNTIERED | settings)
    assert "DOTNET_" not in said and ".dll" not in said
    parsing = {stack: n for stack, n in counts.items() if "System.Number::" in stack[-1]}
    assert share(parsing, lambda stack: is_whole(stack) and "Parses::Main" in str(stack)) > 0.9


def test_precompiled_methods_in_a_perf_data(attempt):
    """Only a live recording reads their code, so here they also end the stacks."""
    said, _ = attempt(UNTIERED, by_perf=True)
    settings = settings_after(r"stacks are truncated.*\.dll", said)
    said, counts = attempt(UNTIERED | settings, by_perf=True)
    assert "DOTNET_" not in said and ".dll" not in said
    assert share(counts, lambda stack: "Parses::Main" in str(stack)) > 0.5
