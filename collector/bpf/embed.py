# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: embed.py OBJECT HEADER. Writes the bytes of OBJECT as the C array `bpf_object`."""

import sys
from pathlib import Path

numbers = ",\n".join(map(str, Path(sys.argv[1]).read_bytes()))
array = f"static _Alignas (8) const unsigned char bpf_object[] = {{\n{numbers}\n}};\n"
Path(sys.argv[2]).write_text(array)
