"""What Pyroscope does with one pprof profile, by whichever protocol it came.

The order is that of pushSeries in pkg/distributor/distributor.go: the rate, the checks of
pkg/validation/validate.go, Normalize in pkg/pprof/pprof.go, and the split into series.
"""

import json
import re
from collections import Counter
from datetime import datetime, timezone
from typing import Any

from .model import Kind, Labels, Options, Profile, Refusal, Request, Stacks, over

Pairs = list[tuple[str, str]]
IDLE_SERIES_S = 600


def size_text(size: float, base: int = 1024) -> str:
    """As go-humanize writes it."""
    units = ["B", "KiB", "MiB", "GiB"] if base == 1024 else ["B", "kB", "MB", "GB"]
    while size >= base and len(units) > 1:
        size, units = size / base, units[1:]
    return f"{size:.{int(size < 10 and units[0] != 'B')}f} {units[0]}"


def _time_text(seconds: float) -> str:
    text = datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%d %H:%M:%S.%f")
    return text[:-3].rstrip("0").rstrip(".") + " +0000 UTC"


def _labels_text(labels: Pairs) -> str:
    return "{" + ", ".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in labels) + "}"


def labels_size(labels: Pairs) -> int:
    return sum(len(name.encode()) + len(value.encode()) for name, value in labels)


def too_fast(options: Options, size: int) -> Refusal:
    rate = size_text(options.rate or 0)
    message = f"push rate limit ({rate}) exceeded while adding {size_text(size)}"
    return Refusal(message, "resource_exhausted")


def _check_labels(options: Options, labels: Pairs, plain_names: bool) -> None:
    text = _labels_text(labels)
    invalid = f"invalid labels '{text}' with error:"
    if over(len(labels), options.max_labels):
        limit = options.max_labels
        raise Refusal(f"profile series '{text}' has {len(labels)} label names; limit {limit}")
    metric = dict(labels).get("__name__", "")
    if not metric or plain_names and not re.fullmatch(r"[a-zA-Z_:][a-zA-Z0-9_:]*", metric):
        raise Refusal(f"{invalid} invalid metric name")
    if "service_name" not in dict(labels):
        raise Refusal(f"{invalid} service name is not provided")
    last = None
    for name, value in labels:
        if over(len(name.encode()), options.max_label_name):
            raise Refusal(f"profile with labels '{text}' has label name too long: '{name}'")
        if over(len(value.encode()), options.max_label_value):
            raise Refusal(f"profile with labels '{text}' has label value too long: '{value}'")
        if not name or plain_names and not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]*", name):
            raise Refusal(f"{invalid} invalid label name '{name}'")
        if name == last:
            raise Refusal(f"profile with labels '{text}' has duplicate label name: '{name}'")
        last = name


def _check_time(options: Options, profile: Any, subject: str) -> None:
    now = options.clock()
    if profile.time_nanos <= 0:
        profile.time_nanos = int(now * 1e9)
    time = profile.time_nanos / 1e9
    edges, inside = [], True
    if options.max_age is not None:
        edges.append(f"starts at {_time_text(now - options.max_age)}")
        inside &= time > now - options.max_age
    if options.max_future is not None:
        edges.append(f"ends at {_time_text(now + options.max_future)}")
        inside &= time < now + options.max_future
    if not inside:
        raise Refusal(
            f"{subject} is outside of ingestion window (profile timestamp: {_time_text(time)}, "
            f"the ingestion window {' and '.join(edges)})"
        )


def _check_profile(options: Options, profile: Any, labels: Pairs) -> list[str]:
    """Returns the strings as they are kept."""
    subject = f"profile with labels '{_labels_text(labels)}'"

    def limit(what: str, setting: str, actual: int, most: int | None) -> None:
        if over(actual, most):
            details = f"max_profile_{setting}, actual: {actual}, limit: {most}"
            raise Refusal(f"the {subject} exceeds the {what} limit ({details})")

    if not profile.sample_type:
        raise Refusal("empty profile")
    size = profile.ByteSize()
    _check_time(options, profile, subject)
    limit("size", "size_byte", size, options.max_profile_size)
    limit("samples count", "stacktrace_samples", len(profile.sample), options.max_samples)
    most_labels = max((len(sample.label) for sample in profile.sample), default=0)
    limit("sample labels", "stacktrace_sample_labels", most_labels, options.max_sample_labels)
    for name in ("location", "function"):
        if any(item.id == 0 for item in getattr(profile, name)):
            raise Refusal(f"{name} id is 0")
    if any(len(sample.value) != len(profile.sample_type) for sample in profile.sample):
        raise Refusal("sample value length mismatch")

    strings = [text[-(options.max_string or 0) :] for text in profile.string_table]
    if strings[:1] != [b""]:
        raise Refusal("string 0 should be empty string")
    uses = {
        "sample type type": [kind.type for kind in profile.sample_type],
        "sample label": [i for s in profile.sample for x in s.label for i in (x.key, x.str)],
        "function name": [i for f in profile.function for i in (f.name, f.system_name)],
        "function file name": [function.filename for function in profile.function],
        "mapping file name": [mapping.filename for mapping in profile.mapping],
        "mapping build id": [mapping.build_id for mapping in profile.mapping],
    }
    for what, indices in uses.items():
        if indices and not 0 <= min(indices) <= max(indices) < len(strings):
            raise Refusal(f"{what} string index out of range")
    if any(b"-" in strings[kind.type] for kind in profile.sample_type):
        raise Refusal("sample type contains -")
    try:
        return [text.decode() for text in strings]
    except UnicodeDecodeError as error:
        raise Refusal(f"invalid utf8 string hex: {error.object.hex()}") from error


def _kind(value_type: Any, strings: list[str]) -> Kind:
    name, unit = (
        strings[i] if 0 <= i < len(strings) else "" for i in (value_type.type, value_type.unit)
    )
    return name, unit


def _normalize(options: Options, profile: Any, strings: list[str]) -> dict[Kind, Stacks]:
    """What is dropped here is dropped without a word, as it is upstream."""
    functions = {function.id: strings[function.name] for function in profile.function}
    mappings = {0} | {mapping.id for mapping in profile.mapping}
    frames = {}
    for location in profile.location:
        ids = [line.function_id for line in reversed(location.line)]
        if location.mapping_id in mappings and all(i in functions for i in ids):
            if ids or location.address:
                frames[location.id] = [functions[i] for i in ids] or [hex(location.address)]

    columns: list[Stacks] = [Counter() for _ in profile.sample_type]
    for sample in profile.sample:
        values = sample.value[:]
        # The leaf comes first, so that is the end which a deep stack loses.
        ids = sample.location_id[-(options.max_depth or 0) :]
        if min(values) < 0 or not all(i in frames for i in ids):
            continue
        labels = frozenset((strings[x.key], strings[x.str]) for x in sample.label if x.str)
        stack = tuple(name for i in reversed(ids) for name in frames[i])
        for column, value in zip(columns, values):
            if value:
                column[labels, stack] += value
    return {_kind(kind, strings): column for kind, column in zip(profile.sample_type, columns)}


def series_labels(profile: Profile, sample_labels: Labels) -> Labels:
    """A label of the series wins over the sample's, and an empty value is no label."""
    merged = dict(sample_labels) | profile.labels
    return frozenset(pair for pair in merged.items() if pair[1] != "")


class Tenant:
    """The limits that depend on what came before."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.tokens = float(options.burst)
        self.refilled = options.rate_clock()
        self.active: dict[object, float] = {}
        self.latest: dict[object, int] = {}

    def _charge(self, size: int) -> None:
        options, now = self.options, self.options.rate_clock()
        if options.rate is None:
            return
        self.tokens = min(options.burst, self.tokens + (now - self.refilled) * options.rate)
        self.refilled = now
        if size > self.tokens:
            raise too_fast(options, size)
        self.tokens -= size

    def _check_order(self, profile: Profile, labels: Pairs) -> None:
        # The Pyroscope that has this rule makes no series of the samples' labels.
        for type_id in profile.type_ids:
            last = self.latest.get((type_id, *labels), 0)
            if profile.time_ns < last:
                raise Refusal(
                    f"profile for series {_labels_text(labels)} out of order (received "
                    f"{_time_text(profile.time_ns / 1e9)} last {_time_text(last / 1e9)})"
                )
            self.latest[type_id, *labels] = profile.time_ns

    def _admit_series(self, series: set[object]) -> None:
        now, most = self.options.rate_clock(), self.options.max_series
        if over(len(self.active) + len(series), most):
            self.active = {k: t for k, t in self.active.items() if now - t <= IDLE_SERIES_S}
            if over(len(series.union(self.active)), most):
                raise Refusal(
                    f"Maximum active series limit exceeded ({most}/{most}), reduce the number of "
                    "active streams (reduce labels or reduce label values), or contact your "
                    "administrator to see if the limit can be increased",
                    "resource_exhausted",
                )
        self.active.update(dict.fromkeys(series, now))

    def ingest(
        self, request: Request, identity: str | bytes, labels: Pairs, pprof: Any, plain_names: bool
    ) -> list[Profile]:
        """Returns the profile as it is stored, unless nothing is left of it."""
        options = self.options
        if not dict(labels).get("service_name"):
            labels = [*labels, ("service_name", "unknown_service")]
        labels = sorted(labels)
        self._charge(labels_size(labels) + pprof.ByteSize())
        strings = _check_profile(options, pprof, labels)
        stacks = _normalize(options, pprof, strings)
        groups = {group for column in stacks.values() for group, _ in column}
        if not groups:
            return []

        empty = {name for name, value in labels if not value}
        labels = [pair for pair in labels if pair[0] not in empty]
        _check_labels(options, labels, plain_names)
        times = pprof.time_nanos, pprof.duration_nanos, pprof.period
        period_type = _kind(pprof.period_type, strings)
        profile = Profile(identity, dict(labels), *times, period_type, stacks, request)
        series: set[object] = set()
        for group in groups:
            merged = series_labels(profile, group)
            _check_labels(options, sorted((k, str(v)) for k, v in merged), False)
            series.update((type_id, merged) for type_id in profile.type_ids)
        if options.in_order:
            self._check_order(profile, labels)
        self._admit_series(series)
        return [profile]
