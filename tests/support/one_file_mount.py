# SPDX-License-Identifier: GPL-2.0-or-later
"""The server of a FUSE file system in which every name is one program."""

import os
import struct
import threading
from pathlib import Path

LOOKUP, FORGET, GETATTR, OPEN, READ, RELEASE, FLUSH, INIT = 1, 2, 3, 14, 15, 18, 25, 26
INTERRUPT, BATCH_FORGET = 36, 42
HEADER_SIZE = 40
ENOSYS = 38


class OneFileMount:
    """While the file `switch` exists, whoever closes the program waits until `release`."""

    def __init__(self, content: bytes, switch: Path) -> None:
        self.content, self.switch = content, switch
        self.fd = os.open("/dev/fuse", os.O_RDWR)
        self.options = "fd=0,rootmode=40000,user_id=0,group_id=0"  # with `fd` as mount's input
        self.held: list[int] = []
        self.lock = threading.Lock()

    def start(self) -> None:
        """Call it once the file system is mounted. The server ends when that is gone."""
        threading.Thread(target=self.serve, daemon=True).start()

    def release(self) -> None:
        with self.lock:
            self.switch.unlink(missing_ok=True)
            while self.held:
                self.reply(self.held.pop(), b"")

    def reply(self, unique: int, body: bytes, error: int = 0) -> None:
        os.write(self.fd, struct.pack("IiQ", 16 + len(body), -error, unique) + body)

    def attributes(self, node: int) -> bytes:
        mode = 0o40755 if node == 1 else 0o100755
        return struct.pack("QQ44xII20x", node, len(self.content), mode, 1)

    def answer(self, operation: int, unique: int, node: int, body: bytes) -> None:
        if operation == FLUSH and self.switch.exists():
            self.held.append(unique)
        elif operation in (FLUSH, RELEASE):
            self.reply(unique, b"")
        elif operation == INIT:
            self.reply(unique, struct.pack("II56x", 7, 23))
        elif operation == LOOKUP:
            self.reply(unique, struct.pack("4Q8x", 2, 0, 600, 600) + self.attributes(2))
        elif operation == GETATTR:
            self.reply(unique, struct.pack("Q8x", 600) + self.attributes(node))
        elif operation == OPEN:
            self.reply(unique, bytes(16))
        elif operation == READ:
            offset, size = struct.unpack_from("8xQI", body)
            self.reply(unique, self.content[offset : offset + size])
        elif operation not in (FORGET, BATCH_FORGET, INTERRUPT):
            self.reply(unique, b"", ENOSYS)

    def serve(self) -> None:
        try:
            while request := os.read(self.fd, 1 << 20):
                with self.lock:
                    self.answer(*struct.unpack_from("4xIQQ", request), request[HEADER_SIZE:])
        except OSError:
            os.close(self.fd)
