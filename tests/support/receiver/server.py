"""The receiver's HTTP server, its scripted faults, and what it keeps."""

import select
import socket
import ssl
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from . import otlp_api, push_api, schemas
from .model import Answer, Cut, Fault, Hang, Kind, Options, Profile, Redirect, Refusal, Request
from .model import Stacks
from .pyroscope import Tenant, series_labels
from .unpack import unpack, unpack_pprof

PUSH_PATH = "/push.v1.PusherService/Push"
OTLP_PATH = "/v1development/profiles"


class Receiver:
    """Takes the fields of Options, which a test may also change later through .options."""

    def __init__(self, **options: Any) -> None:
        self.options = Options(**options)
        self.script: Callable[[Request], Fault | None] = lambda request: None
        self.requests: list[Request] = []
        self.profiles: list[Profile] = []  # One that was sent twice is here twice.
        # Of requests and wire_bytes, and with count_only of profiles, rows and unpacked_bytes.
        self.counts: Counter[str] = Counter()
        self.totals: Counter[Kind] = Counter()  # With count_only, the sums of the values as sent.
        self._tenants: dict[str, Tenant] = {}
        self._lock = threading.RLock()

    def __enter__(self) -> "Receiver":
        self._server = _Server(self)
        self.port = self._server.server_address[1]
        self.url = f"{'https' if self.options.tls else 'http'}://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,))
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._thread.join()
        self._server.server_close()
        if self._server.failures:
            raise self._server.failures[0]

    def stored(self, kind: Kind) -> Stacks:
        """What a query of Pyroscope would sum up, under all labels of each series.

        Pyroscope ignores ids. Of the profiles that a series has for one millisecond it keeps one,
        whatever the others hold. In 2023 the labels of samples did not tell series apart.
        """
        result: Stacks = Counter()
        owners: dict[object, Profile] = {}
        for profile in list(self.profiles):
            old = self.options.old_rules and profile.request.path == PUSH_PATH
            tenant = self._tenant_name(profile.request)
            moment = tenant, profile.period_type, profile.time_ns // 10**6
            for (sample_labels, stack), value in profile.stacks.get(kind, {}).items():
                labels = series_labels(profile, sample_labels)
                series = series_labels(profile, frozenset()) if old else labels
                if owners.setdefault((series, moment), profile) is profile:
                    result[labels, stack] += value
        return result

    def _tenant_name(self, request: Request) -> str:
        return request.headers.get("X-Scope-OrgID", "") if self.options.multitenant else "anonymous"

    def _count(self, request: Request) -> Answer:
        self.counts["unpacked_bytes"] += len(request.body)
        if request.path == PUSH_PATH:
            for series in schemas.push.Request.FromString(request.body).series:
                for sample in series.samples:
                    data = unpack_pprof(sample.raw_profile)
                    pprof = schemas.pprof.Profile.FromString(data)
                    self.counts.update(profiles=1, rows=len(pprof.sample))
                    self.counts["unpacked_bytes"] += len(data) - len(sample.raw_profile)
                    for i, kind in enumerate(pprof.sample_type):
                        name, unit = (
                            pprof.string_table[s].decode() for s in (kind.type, kind.unit)
                        )
                        self.totals[name, unit] += sum(row.value[i] for row in pprof.sample)
            return Answer(200, {"Content-Type": "application/proto"})
        message = schemas.otlp.Request.FromString(request.body)
        strings = message.dictionary.string_table
        for _, _, profile in otlp_api.profiles_of(message):
            self.counts.update(profiles=1, rows=len(profile.samples))
            kind = profile.sample_type
            self.totals[strings[kind.type_strindex], strings[kind.unit_strindex]] += sum(
                sum(row.values) or len(row.timestamps_unix_nano) for row in profile.samples
            )
        return Answer(200, {"Content-Type": otlp_api.PROTOBUF})

    def _answer(self, request: Request, damage: Refusal | None) -> Answer:
        if request.path not in (PUSH_PATH, OTLP_PATH):
            return otlp_api.text_answer(404, "404 page not found")
        if request.method != "POST":
            return Answer(405, {"Allow": "POST"})
        if self.options.count_only:
            return self._count(request)
        name = self._tenant_name(request)
        if not name and request.path == PUSH_PATH:
            return push_api.error_answer(Refusal("no org id", "unauthenticated"))
        if not name:
            return otlp_api.text_answer(401, "no org id")
        tenant = self._tenants.setdefault(name, Tenant(self.options))
        handle = push_api.handle if request.path == PUSH_PATH else otlp_api.handle
        return handle(tenant, request, damage, self.profiles)

    def _serve(self, request: Request, damage: Refusal | None) -> Answer | Hang | Cut:
        with self._lock:
            self.counts.update(requests=1, wire_bytes=request.wire_size)
            if not self.options.count_only:
                self.requests.append(request)
        fault = self.script(request)
        if isinstance(fault, Redirect):
            return Answer(fault.status, {"Location": fault.url})
        if isinstance(fault, Answer) or fault and not fault.after:
            return fault
        with self._lock:
            answer = self._answer(request, damage)
        return fault or answer


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, receiver: Receiver) -> None:
        super().__init__(("127.0.0.1", receiver.options.port), _Handler)
        self.receiver = receiver
        self.failures: list[BaseException] = []
        self.connections: set[socket.socket] = set()
        self.context = None
        if tls := receiver.options.tls:
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.context.load_cert_chain(tls.certificate, tls.key)
            if tls.client_ca:
                self.context.load_verify_locations(tls.client_ca)
                self.context.verify_mode = ssl.CERT_REQUIRED

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = self.socket.accept()
        if self.context:
            # The handshake then happens at the first read, in the connection's own thread.
            connection = self.context.wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False
            )
        self.connections.add(connection)
        return connection, address

    def close_request(self, request: Any) -> None:
        self.connections.discard(request)
        request.close()

    def server_close(self) -> None:
        for connection in list(self.connections):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        super().server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client may leave at any time. Any other error fails the test, as the receiver ends."""
        error = sys.exc_info()[1]
        if error and not isinstance(error, (ConnectionError, ssl.SSLError)):
            self.failures.append(error)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def log_message(self, format: str, *arguments: Any) -> None:
        pass

    def read(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionError("the client left within a request")
        return data

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            chunks.append(self.read(size + 2)[:-2])
        self.read(2)
        return b"".join(chunks)

    def client_name(self) -> str | None:
        certificate = self.connection.getpeercert() if self.server.context else None
        return dict(x[0] for x in certificate["subject"])["commonName"] if certificate else None

    def serve(self) -> None:
        # A client that is killed within its headers leaves what looks like an empty request.
        sized = "Content-Length" in self.headers or "Transfer-Encoding" in self.headers
        if self.command == "POST" and not sized:
            self.close_connection = True
            return
        body, damage = self.read_body(), None
        details = len(body), time.monotonic(), self.client_name()
        try:
            body = unpack(body, self.headers.get("Content-Encoding", ""))
        except Refusal as error:
            damage = error
        request = Request(self.command, self.path, self.headers, body, *details)
        answer = self.server.receiver._serve(request, damage)
        if isinstance(answer, Hang):
            poll = select.poll()
            poll.register(self.connection, select.POLLRDHUP)
            poll.poll()
        if not isinstance(answer, Answer):
            self.close_connection = True
            return
        request.answer = answer.body.encode() if isinstance(answer.body, str) else answer.body
        request.status = answer.status
        self.send_response(answer.status)
        for name, value in ({"Content-Length": str(len(request.answer))} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(request.answer)

    do_POST = do_GET = do_PUT = serve
