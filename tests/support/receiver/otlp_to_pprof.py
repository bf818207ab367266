"""How Pyroscope turns an OTLP profile into pprof: pkg/ingester/otlp/convert.go.

The limits on size and rate count the result, so it is built with all that upstream puts into it.
"""

from typing import Any

from . import schemas
from .model import Refusal
from .pyroscope import Pairs


def at(table: Any, index: int) -> Any:
    if not 0 <= index < len(table):
        raise Refusal(f"index {index} out of bounds")
    return table[index]


def _text(value: Any) -> str:
    """Only strings and integers make labels, alone or as the one element of an array."""
    if len(value.array_value.values) == 1:
        value = value.array_value.values[0]
    return str(value.int_value if value.HasField("int_value") else value.string_value)


def _attributes(tables: Any, indices: list[int]) -> Pairs:
    attributes = (at(tables.attribute_table, index) for index in indices)
    return [(at(tables.string_table, a.key_strindex), _text(a.value)) for a in attributes]


class _Builder:
    def __init__(self, source: Any, tables: Any) -> None:
        self.source, self.tables = source, tables
        self.strings: dict[str, int] = {}
        self.functions: dict[int, int] = {}
        self.locations: dict[int, tuple[int, int]] = {}
        self.mappings: dict[int, dict[str, int]] = {}
        self.pprof = schemas.pprof.Profile(
            time_nanos=source.time_unix_nano,
            duration_nanos=source.duration_nano or 10**10,
            period=source.period,
        )
        self.string("")
        if not source.HasField("sample_type"):
            raise Refusal("sample type is missing")
        kind, period = (
            tuple(at(tables.string_table, i) for i in (t.type_strindex, t.unit_strindex))
            for t in (source.sample_type, source.period_type)
        )
        self.pprof.period_type.type, self.pprof.period_type.unit = map(self.string, period)
        self.pprof.default_sample_type = self.string(kind[0])
        signature = kind + (period if source.period else ("", ""))
        self.name, self.scale, self.sums = signature[2], 1, False
        if signature == ("samples", "count", "cpu", "nanoseconds"):
            self.name, self.scale, kind = "process_cpu", source.period, period
        elif signature == ("off_cpu", "nanoseconds", "", ""):
            self.name, self.sums = "off_cpu", True
        self.pprof.sample_type.add(type=self.string(kind[0]), unit=self.string(kind[1]))

    def string(self, text: str) -> int:
        if text not in self.strings:
            self.strings[text] = len(self.strings)
            self.pprof.string_table.append(text.encode())
        return self.strings[text]

    def copy_string(self, index: int) -> int:
        return self.string(at(self.tables.string_table, index))

    def function(self, index: int) -> int:
        if index not in self.functions:
            function = at(self.tables.function_table, index)
            self.functions[index] = len(self.functions) + 1
            self.pprof.function.add(
                id=self.functions[index],
                name=self.copy_string(function.name_strindex),
                system_name=self.copy_string(function.system_name_strindex),
                filename=self.copy_string(function.filename_strindex),
                start_line=function.start_line,
            )
        return self.functions[index]

    def add_mapping(self, index: int) -> int:
        if index not in self.mappings:
            mapping = at(self.tables.mapping_table, index)
            attributes = dict(_attributes(self.tables, mapping.attribute_indices))
            # Upstream sets the flags by what the frames have. These take the most room.
            self.mappings[index] = dict(
                memory_start=mapping.memory_start,
                memory_limit=mapping.memory_limit,
                file_offset=mapping.file_offset,
                filename=self.copy_string(mapping.filename_strindex),
                build_id=self.string(attributes.get("process.executable.build_id.gnu", "")),
                has_functions=True,
                has_filenames=True,
                has_line_numbers=True,
            )
        self.pprof.mapping.add(id=len(self.pprof.mapping) + 1, **self.mappings[index])
        return len(self.pprof.mapping)

    def stack(self, index: int) -> list[int]:
        # Upstream adds the mappings of a stack anew for each sample.
        mappings: dict[int, int] = {}
        ids = []
        for i in at(self.tables.stack_table, index).location_indices:
            if i not in self.locations:
                location = at(self.tables.location_table, i)
                mapping = location.mapping_index
                mappings[mapping] = mappings.get(mapping) or self.add_mapping(mapping)
                self.locations[i] = len(self.locations) + 1, mapping
                copy = self.pprof.location.add(
                    id=len(self.locations), mapping_id=mappings[mapping], address=location.address
                )
                for line in location.lines:
                    copy.line.add(function_id=self.function(line.function_index), line=line.line)
            location_id, mapping = self.locations[i]
            if mapping not in mappings:
                mappings[mapping] = self.add_mapping(mapping)
            ids.append(location_id)
        return ids

    def add_sample(self, sample: Any, attributes: Pairs) -> None:
        values = sample.values[:]
        if not values and not sample.timestamps_unix_nano:
            raise Refusal("sample value is required")
        values = values or [len(sample.timestamps_unix_nano)]
        values = [sum(values)] if self.sums else [value * self.scale for value in values]
        if self.source.period and self.source.HasField("period_type") and len(values) != 1:
            raise Refusal(f"sample values length mismatch {len(values)} 1")
        at(self.tables.link_table or [None], sample.link_index)
        copy = self.pprof.sample.add(location_id=self.stack(sample.stack_index), value=values)
        for key, value in attributes:
            if value and key != "service.name":
                copy.label.add(key=self.string(key), str=self.string(value))


def convert(resource: Any, scope: Any, profile: Any, tables: Any) -> list[tuple[Pairs, Any]]:
    """Returns the labels and the pprof profile of each service among the samples."""
    builders: dict[str, _Builder] = {}
    for sample in profile.samples:
        try:
            attributes = _attributes(tables, sample.attribute_indices)
        except Refusal:
            return []  # Upstream drops the profile and reports success.
        service = dict(attributes).get("service.name", "")
        if service not in builders:
            builders[service] = _Builder(profile, tables)
        builders[service].add_sample(sample, attributes)

    own = {pair.key: _text(pair.value) for pair in resource.attributes}
    program = own.get("process.executable.name")
    fallback = own.get("service.name") or "unknown_service" + (f":{program}" if program else "")
    shared: dict[str, str] = {}
    for pair in (*resource.attributes, *scope.attributes):
        if _text(pair.value) and pair.key != "__name__":
            shared.setdefault(pair.key, _text(pair.value))
    labels = [("__delta__", "false"), ("__otel__", "true"), *shared.items()]
    return [
        ([*labels, ("__name__", b.name), ("service_name", service or fallback)], b.pprof)
        for service, b in builders.items()
    ]
