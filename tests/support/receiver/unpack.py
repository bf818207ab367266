"""Undoes a Content-Encoding."""

import gzip
import subprocess
import zlib

from .model import Refusal


def unpack(data: bytes, encoding: str) -> bytes:
    try:
        if encoding == "":
            return data
        if encoding == "gzip":
            return gzip.decompress(data)
        if encoding in ("zlib", "deflate"):
            return zlib.decompress(data)
        if encoding == "zstd":
            return subprocess.check_output(["zstd", "-dcqq"], input=data)
    except (OSError, EOFError, zlib.error, subprocess.CalledProcessError) as error:
        raise Refusal(f"{encoding}: {error}") from error
    raise Refusal(f"unsupported Content-Encoding: {encoding}")


def unpack_pprof(data: bytes) -> bytes:
    return unpack(data, "gzip" if data.startswith(b"\x1f\x8b") else "")
