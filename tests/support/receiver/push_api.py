"""Pyroscope's push endpoint, which speaks the Connect protocol."""

import json
from typing import Any

from . import parca, schemas
from .model import Answer, Options, Profile, Refusal, Request, over
from .pyroscope import Tenant, labels_size, size_text, too_fast
from .unpack import unpack_pprof

STATUSES = {
    "invalid_argument": 400,
    "unauthenticated": 401,
    "resource_exhausted": 429,
    "unknown": 500,
    "unimplemented": 501,
}
CONTENT_TYPES = ("application/json", "application/proto")


def error_answer(refusal: Refusal) -> Answer:
    body = json.dumps({"code": refusal.code, "message": str(refusal)}, separators=(",", ":"))
    return Answer(STATUSES[refusal.code], {"Content-Type": "application/json"}, body)


def _parse_pprof(options: Options, raw: bytes) -> tuple[Any, int]:
    try:
        data = unpack_pprof(raw)
        if not over(len(data), options.max_profile_size):
            return schemas.parse(schemas.pprof.Profile, data), len(data)
    except Refusal as error:
        # Upstream gives these errors no code, so they look like a failure of the server.
        raise Refusal(str(error), "unknown") from error
    limit = size_text(options.max_profile_size or 0, 1000)
    raise Refusal(f"uncompressed profile payload size exceeds limit of {limit}")


def _check_for_others(options: Options, pprof: Any) -> None:
    if options.old_rules and parca.out_of_sequence(pprof):
        raise Refusal("runtime error: index out of range", "unknown")
    if options.parca_rules:
        try:
            parca.check_pprof(pprof)
        except Refusal as error:
            raise Refusal(f"invalid profile: {error}") from error


def _push(tenant: Tenant, request: Request, message: Any, accepted: list[Profile]) -> None:
    options = tenant.options
    errors, parsed, total = [], [], 0
    for series in message.series:
        labels = [(pair.name, pair.value) for pair in series.labels]
        for sample in series.samples:
            try:
                pprof, size = _parse_pprof(options, sample.raw_profile)
            except Refusal as error:
                errors.append(error)
                continue
            parsed.append((sample.ID, labels, pprof))
            total += size
    if over(total, options.max_body):
        limit = size_text(options.max_body or 0, 1000)
        raise Refusal(f"uncompressed batched profile payload size exceeds limit of {limit}")
    if not parsed and not errors:
        raise Refusal("no profiles received")
    total += sum(labels_size(labels) for _, labels, _ in parsed)
    if options.old_rules and options.rate is not None and total > options.burst:
        raise too_fast(options, total)

    for identity, labels, pprof in parsed:
        try:
            _check_for_others(options, pprof)
            accepted += tenant.ingest(request, identity, labels, pprof, options.old_rules)
        except Refusal as error:
            errors.append(error)
    if errors:
        # Connect tells only of the first error that has a code.
        raise min(errors, key=lambda error: error.code == "unknown")


def handle(
    tenant: Tenant, request: Request, damage: Refusal | None, accepted: list[Profile]
) -> Answer:
    """DAMAGE says why the body could not be unpacked."""
    content_type = request.headers.get_content_type()
    if content_type not in CONTENT_TYPES:
        return Answer(415, {"Accept-Post": ", ".join(CONTENT_TYPES)})
    is_json, most = content_type == "application/json", tenant.options.max_body
    try:
        encoding = request.headers.get("Content-Encoding", "identity")
        if encoding not in ("identity", "gzip"):
            text = f'unknown compression "{encoding}": supported encodings are gzip'
            raise Refusal(text, "unimplemented")
        if request.headers.get("Connect-Protocol-Version", "1") != "1":
            raise Refusal('Connect-Protocol-Version must be "1"')
        if damage and encoding == "gzip":
            raise damage
        if over(len(request.body), most):
            text = f"message size {len(request.body)} is larger than configured max {most}"
            raise Refusal(text, "resource_exhausted")
        _push(tenant, request, schemas.parse(schemas.push.Request, request.body, is_json), accepted)
    except Refusal as refusal:
        return error_answer(refusal)
    return Answer(200, {"Content-Type": content_type}, "{}" if is_json else "")
