"""Debian's servers for Python and PHP, with a load. They are unpacked and not installed.

Each runs with namespaces of its own, where its packages lie over the machine's files and there is
no network but a loopback. It starts as root and serves as www-data, as it would when installed.
"""

import ctypes
import os
import shutil
import signal
import socket
import struct
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.rig import ROOT, wait_until  # type: ignore[import]  # mypy knows it as rig
from sweep.catalog import Program, fetch  # type: ignore[import]

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PREFIX = Path(os.environ.get("TACHO_CACHE") or USER_CACHE / "tacho") / "servers"
PACKAGES = ["gunicorn", "python3-django", "uwsgi-core", "uwsgi-plugin-python3"]
PACKAGES += ["php-fpm", "libapache2-mod-php", "dokuwiki", "php-xml"]
ENTER = """
ip link set lo up
for top in usr etc var; do
  mkdir "$1/$top" "$1/$top.work"
  mount -t overlay overlay -o "lowerdir=$0/$top:/$top,upperdir=$1/$top,workdir=$1/$top.work" /$top
done
cd "$1"; shift; exec sh -ec "$1"
"""
LIBC = ctypes.CDLL(None)
SCRIPTS = {
    "gunicorn": r"""
        exec /usr/bin/python3 -m gunicorn --bind unix:socket --user www-data --group www-data \
          --log-level error shop""",
    "uwsgi": r"""
        exec uwsgi-core --plugin /usr/lib/uwsgi/plugins/python3??_plugin.so --http-socket ./socket \
          --master --processes 2 --uid www-data --gid www-data --module shop --logto log""",
    "php-fpm": r"""
        chown -R www-data /var/lib/dokuwiki
        echo '<?php $conf["updatecheck"] = 0; $conf["cachetime"] = 0;' >/etc/dokuwiki/local.php
        printf '%s\n' '[global]' "error_log = $PWD/log" '[www]' "listen = $PWD/socket" \
          'user = www-data' 'pm = static' 'pm.max_children = 2' 'pm.max_requests = 500' >fpm.conf
        exec /usr/sbin/php-fpm[0-9]* -F -y fpm.conf -n -d session.save_path="$PWD" \
          -d zend_extension=opcache -d extension=ctype -d extension=xml -d extension=tokenizer""",
    "apache": r"""
        modules=/usr/lib/apache2/modules
        printf '%s\n' "LoadModule mpm_prefork_module $modules/mod_mpm_prefork.so" \
          "LoadModule authz_core_module $modules/mod_authz_core.so" \
          "LoadModule php_module $(echo $modules/libphp*.so)" 'Listen 127.0.0.1:8080' \
          'ServerName localhost' 'User www-data' 'Group www-data' 'ErrorLog log' 'PidFile pid' \
          'StartServers 1' 'MaxRequestWorkers 1' "DocumentRoot $PWD" \
          'SetHandler application/x-httpd-php' >apache.conf
        exec /usr/sbin/apache2 -DFOREGROUND -d "$PWD" -f apache.conf""",
}


def read_all(connection: socket.socket) -> bytes:
    return b"".join(iter(lambda: connection.recv(65536), b""))


def ask_http(connection: socket.socket, path: str) -> None:
    connection.sendall(
        f"GET {path} HTTP/1.0\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n\r\n".encode()
    )
    reply = read_all(connection)
    assert reply.split()[1] == b"200", reply[:2000]


def ask_wiki(connection: socket.socket, page: str) -> None:
    """Speaks FastCGI: the start of a request, its parameters, and an empty input."""
    values = {
        "SCRIPT_FILENAME": "/usr/share/dokuwiki/doku.php",
        "SCRIPT_NAME": "/doku.php",
        "REQUEST_METHOD": "GET",
        "QUERY_STRING": f"id=wiki:{page}",
        "HTTP_HOST": "localhost",
        "REMOTE_ADDR": "127.0.0.1",
    }
    pairs = b"".join(
        bytes([len(key), len(text)]) + (key + text).encode() for key, text in values.items()
    )
    for kind, body in ((1, struct.pack(">HB5x", 1, 0)), (4, pairs), (4, b""), (5, b"")):
        connection.sendall(struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body)
    reply = read_all(connection)
    assert b"</html>" in reply, reply[:2000]


class Server:
    def __init__(self, name: str, folder: Path, process: subprocess.Popen[bytes]) -> None:
        self.name, self.folder, self.process = name, folder, process
        self.n_served = 0

    def connect(self) -> socket.socket:
        """Apache has no Unix sockets, so a thread enters its network for a moment."""
        if self.name != "apache":
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(str(self.folder / "socket"))
            return connection
        return self.process_network(lambda: socket.create_connection(("127.0.0.1", 8080)))

    def process_network(self, action: Callable[[], socket.socket]) -> socket.socket:
        with open(f"/proc/{self.process.pid}/ns/net") as theirs, open(
            "/proc/thread-self/ns/net"
        ) as ours:
            assert LIBC.setns(theirs.fileno(), 0) == 0
            try:
                assert os.stat(theirs.fileno()).st_ino != os.stat(ours.fileno()).st_ino
                return action()
            finally:
                LIBC.setns(ours.fileno(), 0)

    def ask(self) -> None:
        with self.connect() as connection:
            if self.name == "php-fpm":
                ask_wiki(connection, ("syntax", "dokuwiki", "welcome")[self.n_served % 3])
            else:
                ask_http(
                    connection, f"/{'ab'[self.n_served % 2]}.php" if self.name == "apache" else "/"
                )
        self.n_served += 1

    def is_up(self) -> bool:
        assert self.process.poll() is None
        with suppress(OSError):
            if os.readlink(f"/proc/{self.process.pid}/ns/net") != os.readlink("/proc/self/ns/net"):
                self.connect().close()
                return True
        return False

    def pids(self) -> list[int]:
        """The master's, then its workers'."""
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text()
        return [self.process.pid, *map(int, children.split())]

    @contextmanager
    def load(self) -> Iterator[None]:
        """One client that asks again as soon as it has its answer."""
        is_over, failures = threading.Event(), []

        def ask_on() -> None:
            try:
                while not is_over.is_set():
                    self.ask()
            except Exception as failure:
                failures.append(failure)

        thread = threading.Thread(target=ask_on)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
        assert not failures


def fetch_packages() -> None:
    fetch(Program("servers", "", "", "", unpack=PACKAGES), PREFIX)


@contextmanager
def serve(
    name: str,
    folder: Path,
    start: Callable[[list[str]], subprocess.Popen[bytes]] = subprocess.Popen,
) -> Iterator[Server]:
    """FOLDER must be open to all users. START is called with the words of the command."""
    fetch_packages()
    folder.chmod(0o777)
    shutil.copy(ROOT / "tests" / "programs" / "shop.py", folder)
    for letter in "ab":
        work = "for ($i = 0; $i < 100000; $i++);"
        (folder / f"{letter}.php").write_text(
            f"<?php function in_{letter}() {{ {work} }} in_{letter}();"
        )
    command = [
        "setsid",
        "unshare",
        "--mount",
        "--net",
        "sh",
        "-ec",
        ENTER,
        PREFIX,
        folder,
        SCRIPTS[name],
    ]
    server = Server(name, folder, start([str(word) for word in command]))
    try:
        wait_until(server.is_up)
        for _ in range(6):
            server.ask()
        yield server
    finally:
        os.killpg(server.process.pid, signal.SIGKILL)
        server.process.wait()
