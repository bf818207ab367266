# SPDX-License-Identifier: GPL-2.0-or-later
"""What tools/lint refuses in includes and links."""

import sys

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.once

WRONG = {
    "collector/a.c": '#include "symbolizer/elf/elf-file.h"',
    "cli/verbs/a.c": "#include <symbolizer/server.h>",
    "collector/bpf/arch/a.h": '#include "base/io.h"',
    "report/output/a.c": '#include "report/profile.h"',
    "base/a.c": '# include "../tests/a.h"',
    "plugins/a.c": "",
    "docs/a.md": "[gone](gone.md)",
    "docs/b.md": "[no heading](../README.md#comment)",
}
RIGHT = {
    "cli/verbs/b.c": '#include "symbolizer/protocol/name.h"\n#include "config.h"\n#include <elf.h>',
    "collector/bpf/arch/b.h": '#include "collector/bpf/shared.h"',
    "README.md": "# One user's `top`\n```\n# comment\n```\n[a](#one-users-top) `[b](c)` [d](docs)",
}


@pytest.mark.parametrize("name", [*WRONG, *RIGHT])
def test_includes_and_links(tmp_path, name):
    for path, text in {**WRONG, **RIGHT, "tests/a.h": ""}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    script = ROOT / "tools" / "check_tree.py"
    result = run(sys.executable, script, name, cwd=tmp_path, status=int(name in WRONG))
    assert result.stderr.startswith(f"{name}: ") == (name in WRONG)
