# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: embed.py OBJECT HEADER. Writes the bytes of NAME.bpf.o as the C array `NAME_object`."""

import sys
from pathlib import Path

numbers = ",\n".join(map(str, Path(sys.argv[1]).read_bytes()))
name = Path(sys.argv[1]).name.split(".")[0]
array = f"static _Alignas (8) const unsigned char {name}_object[] = {{\n{numbers}\n}};\n"
Path(sys.argv[2]).write_text(array)
