# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints the row of symbolizer/runtimes/v8/layouts.inc or layouts-arm64.inc for the V8 in a file.

Most numbers are the values of V8's `v8dbg_*` symbols. The rest go by its version, and the tests on
each Node check them."""

import re
import struct
import subprocess
import sys
import textwrap

# The offsets that lead from the instance in a frame to its NativeModule, the offsets in that of
# wire_bytes_ and of the root of owned_code_, and those in a WasmCode of its size and its index.
WASM = {
    (10, 2): ([208, 24, 8, 24], 312, 432, 32, 48),
    (10, 8): ([216, 24, 8, 24], 312, 432, 32, 48),
    (11, 3): ([208, 24, 8, 24], 200, 320, 24, 44),
    (11, 8): ([216, 24, 8, 24], 200, 320, 24, 44),
    (12, 4): ([160, 32, 24, 8, 24], 200, 408, 24, 44),
    (12, 9): ([264, 8, 24], 240, 448, 24, 48),
    (13, 6): ([264, 8, 24], 240, 328, 32, 56),
    (14, 1): ([264, 8, 24], 240, 328, 32, 56),
    (14, 6): ([216, 8, 24], 232, 320, 32, 56),
}

# On arm64 a mutex is larger, which moves members of the NativeModule.
WASM_ON_ARM64 = {
    (10, 2): ([208, 24, 8, 24], 312, 440, 32, 48),
    (11, 3): ([208, 24, 8, 24], 200, 328, 24, 44),
}


class Binary:
    """The constants of one file."""

    def __init__(self, path: str) -> None:
        self.path = path
        pattern = r"^(\w+) (\w+) \w (v8dbg_\w+|\w+Version6m\w+|\w+kBytecodeSizesE)$"
        nm = ["nm", "--quiet", "--print-size"]
        listing = self.run(*nm) or self.run(*nm, "--dynamic")
        found = re.findall(pattern, listing, re.MULTILINE)
        self.symbols = {name: (int(address, 16), int(size, 16)) for address, size, name in found}
        loads = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", self.run("readelf", "-lW"))
        self.segments = [[int(number, 16) for number in load] for load in loads]
        self.wasm = WASM_ON_ARM64 if "AArch64" in self.run("readelf", "-h") else WASM

    def run(self, *command: str) -> str:
        return subprocess.check_output([*command, self.path], text=True)

    def read(self, pattern: str) -> bytes | None:
        """The bytes of the first symbol that fits."""
        for name, (address, size) in self.symbols.items():
            if re.fullmatch(pattern, name):
                for offset, start, length in self.segments:
                    if start <= address < start + length:
                        with open(self.path, "rb") as file:
                            file.seek(offset + address - start)
                            return file.read(size)
                return bytes(size)
        return None

    def number(self, pattern: str, otherwise: int | None = None) -> int:
        value = self.read(f"(v8dbg_|_ZN2v88internal7Version6){pattern}")
        if value is not None:
            return int(struct.unpack("i", value)[0])
        if otherwise is None:
            sys.exit(f"{self.path} has no symbol for {pattern}")
        return otherwise

    def type(self, name: str, otherwise: int | None = None) -> int:
        return self.number(rf"type_{name}__\w+", otherwise)

    def member(self, name: str, otherwise: int | None = None) -> int:
        return self.number(rf"class_{name}__\w+", otherwise)


def describe_for_sampler(v8: Binary, version: tuple[int, int]) -> dict[str, int]:
    return {
        "script_type": v8.type("Script"),
        "debug_info_type": v8.type("DebugInfo") if version < (11, 8) else 0,
        "function_shared": v8.member("JSFunction__shared"),
        "shared_script": v8.member("SharedFunctionInfo__script(_or_debug_info)?"),
        "shared_number": v8.member("SharedFunctionInfo__flags") + 4,
        "wasm_marker": v8.number("frametype_WasmFrame") * 2,
    }


def describe_for_worker(v8: Binary, version: tuple[int, int]) -> dict[str, int]:
    is_11_3 = version == (11, 3)
    _, module_bytes, module_codes, wasm_size, wasm_index = v8.wasm[version]
    return {
        "shared_type": v8.type("SharedFunctionInfo"),
        "wrapper_type": v8.type("SharedFunctionInfoWrapper", 0),
        "scope_type": v8.type("ScopeInfo"),
        "bytecode_type": v8.type("BytecodeArray"),
        "interpreter_data_type": v8.type("InterpreterData"),
        "code_type": v8.type("Code"),
        "stream_type": v8.type("InstructionStream", v8.type("Code")),
        "bytes_type": v8.type("ByteArray"),
        "trusted_bytes_type": v8.type("TrustedByteArray", v8.type("ByteArray")),
        "shared_scope": v8.member("SharedFunctionInfo__name_or_scope_info"),
        "scope_variables": v8.number("scopeinfo_idx_first_vars") + 1,
        "bytecode_positions": 24 if version >= (12, 4) else 32,
        "bytecode_data": v8.member("BytecodeArray__data"),
        "stream_data": v8.member("(InstructionStream|Code)__instruction_start(?=__uintptr_t)"),
        "code_data": 8 if version >= (11, 8) else 16,
        "code_stream": v8.member("Code__instruction_stream", 32 if is_11_3 else 24),
        "code_flags": v8.member("Code__flags", 48 if is_11_3 else 40),
        "code_size": v8.member("Code__instruction_size", 56 if is_11_3 else 44),
        "regexp_kind": 4 if version >= (14, 6) else 3,
        "baseline_kind": v8.number("CodeKindBaseline"),
        "data_literals": v8.number("DeoptimizationDataLiteralArrayIndex", 2),
        "data_shared": v8.number(r"DeoptimizationData\w*SharedFunctionInfo\w*Index", 6),
        "data_inlinings": v8.number("DeoptimizationDataInliningPositionsIndex", 7),
        "position_flag_bits": 2 if version >= (14, 1) else 0,
        "module_bytes": module_bytes,
        "module_codes": module_codes,
        "wasm_size": wasm_size,
        "wasm_index": wasm_index,
    }


def list_members(members: dict[str, int]) -> str:
    return ", ".join(f".{name}={value}" for name, value in members.items())


def main() -> None:
    v8 = Binary(sys.argv[1])
    version = v8.number("major_E"), v8.number("minor_E")
    sizes = v8.read(r"\w+kBytecodeSizesE")
    if version not in v8.wasm or sizes is None:
        sys.exit(f"V8 {version[0]}.{version[1]} is stripped, or new to {sys.argv[0]}")
    letters = textwrap.wrap("".join(chr(ord("a") + size) for size in sizes), 96)
    text = (
        f"{{ {version[0]}, {version[1]}, {{ {list_members(describe_for_sampler(v8, version))} }}, "
        f"{list_members(describe_for_worker(v8, version))}, "
        f".module_path={{{','.join(map(str, v8.wasm[version][0]))}}}, .bytecode_sizes="
    )
    print(textwrap.fill(text, 100, subsequent_indent="  "))
    print("\n".join(f'  "{line}"' for line in letters))
    print("},")


if __name__ == "__main__":
    main()
