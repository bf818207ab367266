"""What Parca checks: pkg/normalizer/validate.go for pprof, and otel.go for OTLP."""

from collections.abc import Iterable, Sized
from typing import Any

from .model import Refusal


def _require(condition: object, message: str) -> None:
    if not condition:
        raise Refusal(message)


def _within(indices: Iterable[int], table: Sized, what: str) -> None:
    size = len(table)
    for index in indices:
        if not 0 <= index < size:
            raise Refusal(f"{what} index {index} out of bounds")


def out_of_sequence(profile: Any) -> str | None:
    """The first table of a pprof profile whose ids do not count from 1."""
    for name in ("mapping", "function", "location"):
        if any(item.id != n for n, item in enumerate(getattr(profile, name), 1)):
            return name
    return None


def check_pprof(profile: Any) -> None:
    strings = profile.string_table
    _require(not any(strings[:1]), "first item in string table is expected to be empty string")
    table = out_of_sequence(profile)
    _require(not table, f"{table} id is not sequential")
    for mapping in profile.mapping:
        _within((mapping.filename, mapping.build_id), strings, "mapping string")
    for function in profile.function:
        names = function.name, function.system_name, function.filename
        _within(names, strings, "function string")
    for location in profile.location:
        _require(location.mapping_id <= len(profile.mapping), "location has invalid mapping id")
        for line in location.line:
            _require(line.function_id <= len(profile.function), "location has invalid function id")
    _require(profile.sample_type or not profile.sample, "missing sample type information")
    _require(profile.HasField("period_type"), "period type is nil")
    for kind in (*profile.sample_type, profile.period_type):
        _within((kind.type, kind.unit), strings, "type")
    n_types, n_locations = len(profile.sample_type), len(profile.location)
    for sample in profile.sample:
        if len(sample.value) != n_types:
            raise Refusal(f"mismatch: sample has {len(sample.value)} values vs. {n_types} types")
        ids = sample.location_id[:]
        _require(0 not in ids, "location ids of stacktraces must be non-zero")
        _require(max(ids, default=0) <= n_locations, "sample location number is out of range")
        for label in sample.label:
            _require(label.key, "sample label has no key")
            _within((label.key, label.str), strings, "sample label")


def _check_dictionary(tables: Any) -> None:
    strings, attributes = tables.string_table, tables.attribute_table
    _require(strings, "string table is empty")
    _require(strings[0] == "", "first string table entry must be empty")
    for name in ("mapping", "function", "attribute", "location", "link", "stack"):
        table = getattr(tables, f"{name}_table")
        _require(table, f"{name} table is empty")
        empty = not table[0].ByteSize()
        if name == "attribute":
            empty = not table[0].value.WhichOneof("value")
        _require(empty, f"first {name} table entry must be nil")
    for mapping in tables.mapping_table:
        _within([mapping.filename_strindex], strings, "mapping file")
        _within(mapping.attribute_indices, attributes, "mapping attribute")
    for function in tables.function_table:
        _within([function.name_strindex], strings, "function name")
        _within([function.system_name_strindex], strings, "function system name")
        _within([function.filename_strindex], strings, "function filename")
    for attribute in attributes[1:]:
        _within([attribute.key_strindex], strings, "attribute key")
        _within([attribute.unit_strindex], strings, "attribute unit")
        _require(attribute.value.WhichOneof("value"), "attribute value is nil")
    for location in tables.location_table:
        _within([location.mapping_index], tables.mapping_table, "location mapping")
        functions = [line.function_index for line in location.lines]
        _within(functions, tables.function_table, "location line function")
        _within(location.attribute_indices, attributes, "location attribute")
    for link in tables.link_table[1:]:
        _require(len(link.trace_id) == 16, "link trace ID must be 16 bytes long")
        _require(len(link.span_id) == 8, "link span ID must be 8 bytes long")
    for stack in tables.stack_table:
        _within(stack.location_indices, tables.location_table, "stack location")


def _check_profile(tables: Any, profile: Any) -> None:
    _require(profile.HasField("sample_type"), "sample type is nil")
    _within([profile.sample_type.type_strindex], tables.string_table, "sample type")
    _within([profile.sample_type.unit_strindex], tables.string_table, "sample unit")
    _require(profile.samples, "sample is empty")
    start = profile.time_unix_nano
    for sample in profile.samples:
        _within([sample.stack_index], tables.stack_table, "sample stack")
        values, times = sample.values, sample.timestamps_unix_nano
        _require(values or times, "sample value and timestamps cannot both be empty")
        if values and times and len(values) != len(times):
            raise Refusal("sample value length does not match sample timestamps length")
        _within(sample.attribute_indices, tables.attribute_table, "sample attribute")
        _within([sample.link_index], tables.link_table, "sample link")
        for time in times:
            _require(0 <= time - start <= profile.duration_nano, "sample timestamp out of bounds")
    _require(profile.HasField("period_type"), "period type is nil")
    _require(profile.period >= 0, "period must be non-negative")
    if profile.profile_id:
        _require(len(profile.profile_id) == 16, "profile ID must be 16 bytes long")
        _require(any(profile.profile_id), "profile ID must not be all zeros")
    _within(profile.attribute_indices, tables.attribute_table, "attribute")


def check_otlp(request: Any) -> None:
    _require(request.resource_profiles, "resource profiles are empty")
    _require(request.HasField("dictionary"), "dictionary is nil")
    _check_dictionary(request.dictionary)
    for resource in request.resource_profiles:
        seen = set()
        for pair in resource.resource.attributes:
            _require(pair.key, "attribute key in resource attributes is empty")
            _require(pair.key not in seen, f'duplicate attribute key "{pair.key}"')
            _require(pair.value.WhichOneof("value"), f'attribute value for key "{pair.key}" is nil')
            seen.add(pair.key)
        for scope in resource.scope_profiles:
            for profile in scope.profiles:
                _check_profile(request.dictionary, profile)
