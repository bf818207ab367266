"""OTLP profiles over HTTP, as the Collector's receiver/otlpreceiver and Pyroscope's
pkg/ingester/otlp answer them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from google.protobuf import json_format

from . import parca, schemas
from .model import Answer, Options, Profile, Refusal, Request, Stacks, over
from .otlp_to_pprof import at, convert
from .pyroscope import Tenant, size_text

JSON, PROTOBUF = "application/json", "application/x-protobuf"


def profiles_of(message: Any) -> Iterator[tuple[Any, Any, Any]]:
    for resource in message.resource_profiles:
        for scope in resource.scope_profiles:
            for profile in scope.profiles:
                yield resource.resource, scope.scope, profile


def text_answer(status: int, text: str) -> Answer:
    return Answer(status, {"Content-Type": "text/plain; charset=utf-8"}, text + "\n")


def _encoded_answer(request: Request, status: int, message: Any) -> Answer:
    if request.headers.get_content_type() == JSON:
        return Answer(status, {"Content-Type": JSON}, json_format.MessageToJson(message))
    return Answer(status, {"Content-Type": PROTOBUF}, message.SerializeToString())


def _bad_request(request: Request, error: Refusal) -> Answer:
    return _encoded_answer(request, 400, schemas.otlp.Status(code=3, message=str(error)))


def _check_for_parca(options: Options, message: Any) -> None:
    if options.parca_rules:
        try:
            parca.check_otlp(message)
        except Refusal as error:
            raise Refusal(f"invalid request: {error}") from error


def _value(value: Any) -> object:
    which = value.WhichOneof("value")
    if which == "array_value":
        return tuple(_value(item) for item in value.array_value.values)
    if which == "kvlist_value":
        return tuple((pair.key, _value(pair.value)) for pair in value.kvlist_value.values)
    return which and getattr(value, which)


def _as_sent(request: Request, resource: Any, profile: Any, tables: Any) -> Profile:
    strings = tables.string_table
    frames: dict[int, list[str]] = {}

    def names(index: int) -> list[str]:
        if index not in frames:
            location = at(tables.location_table, index)
            functions = [at(tables.function_table, x.function_index) for x in location.lines]
            frames[index] = [at(strings, f.name_strindex) for f in reversed(functions)]
            frames[index] = frames[index] or [hex(location.address)]
        return frames[index]

    stacks: Stacks = Counter()
    for sample in profile.samples:
        attributes = [at(tables.attribute_table, i) for i in sample.attribute_indices]
        labels = frozenset((at(strings, a.key_strindex), _value(a.value)) for a in attributes)
        indices = at(tables.stack_table, sample.stack_index).location_indices
        stack = tuple(name for index in reversed(indices) for name in names(index))
        value = sum(sample.values) if sample.values else len(sample.timestamps_unix_nano)
        stacks[labels, stack] += value
    kind, period_type = (
        (at(strings, t.type_strindex), at(strings, t.unit_strindex))
        for t in (profile.sample_type, profile.period_type)
    )
    own = {pair.key: _value(pair.value) for pair in resource.attributes}
    times = profile.time_unix_nano, profile.duration_nano, profile.period
    return Profile(profile.profile_id, own, *times, period_type, {kind: stacks}, request)


def _collector(
    options: Options, request: Request, damage: Refusal | None, accepted: list[Profile]
) -> Answer:
    content_type = request.headers.get_content_type()
    if content_type not in (JSON, PROTOBUF):
        return text_answer(415, f"415 unsupported media type, supported: [{JSON}, {PROTOBUF}]")
    try:
        if damage:
            raise damage
        if over(len(request.body), options.max_otlp_body):
            raise Refusal("http: request body too large")
        message = schemas.parse(schemas.otlp.Request, request.body, content_type == JSON)
        _check_for_parca(options, message)
        tables = message.dictionary
        profiles = [_as_sent(request, r, p, tables) for r, _, p in profiles_of(message)]
    except Refusal as error:
        return _bad_request(request, error)
    rejected = min(options.reject_profiles, len(profiles))
    accepted += profiles[: len(profiles) - rejected]
    outcome = dict(rejected_profiles=rejected, error_message="not wanted" if rejected else "")
    return _encoded_answer(request, 200, schemas.otlp.Response(partial_success=outcome))


def _export(tenant: Tenant, request: Request, message: Any, accepted: list[Profile]) -> Answer:
    # Upstream means these as invalid arguments, but its HTTP handler does not know their code.
    malformed = "rpc error: code = InvalidArgument desc ="
    if not message.HasField("dictionary"):
        return text_answer(500, f"{malformed} missing profile metadata dictionary")
    if not message.resource_profiles:
        return text_answer(500, f"{malformed} missing resource profiles")
    try:
        converted = [
            (profile.profile_id, *series)
            for resource, scope, profile in profiles_of(message)
            for series in convert(resource, scope, profile, message.dictionary)
        ]
    except Refusal as error:
        return text_answer(500, f"{malformed} failed to convert otel profile: {error}")

    errors, status = [], 429
    for index, (identity, labels, pprof) in enumerate(converted):
        try:
            accepted += tenant.ingest(request, identity, labels, pprof, False)
        except Refusal as error:
            errors.append(f"push series with index {index} failed: {error.code}: {error}")
            status = 400 if error.code == "invalid_argument" else status
    if errors:
        count = f"{len(errors)} errors: " if errors[1:] else ""
        return text_answer(status, f"failed to make a GRPC request: {count}{'; '.join(errors)}")
    return Answer(200, {"Content-Type": PROTOBUF})


def _pyroscope(
    tenant: Tenant, request: Request, damage: Refusal | None, accepted: list[Profile]
) -> Answer:
    options = tenant.options
    content_type = request.headers.get("Content-Type", "")
    if content_type not in (JSON, PROTOBUF, "application/protobuf"):
        return text_answer(415, f"Unsupported Content-Type: {content_type}")
    if damage or request.headers.get("Content-Encoding", "") not in ("", "gzip"):
        return text_answer(400, "Failed to read request body")
    if over(len(request.body), options.max_body):
        limit = size_text(options.max_body or 0, 1000)
        return text_answer(413, f"uncompressed profile payload size exceeds limit of {limit}")
    if over(len(request.body), options.max_otlp_body):
        return _bad_request(request, Refusal("http: request body too large"))
    try:
        message = schemas.parse(schemas.otlp.Request, request.body, content_type == JSON)
    except Refusal:
        form = "JSON" if content_type == JSON else "protobuf"
        return text_answer(400, f"Failed to parse {form} request")
    try:
        _check_for_parca(options, message)
    except Refusal as error:
        return _bad_request(request, error)
    return _export(tenant, request, message, accepted)


def handle(
    tenant: Tenant, request: Request, damage: Refusal | None, accepted: list[Profile]
) -> Answer:
    """DAMAGE says why the body could not be unpacked."""
    if tenant.options.collector:
        return _collector(tenant.options, request, damage, accepted)
    return _pyroscope(tenant, request, damage, accepted)
