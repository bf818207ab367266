"""The messages of pprof, of Pyroscope's push API and of OTLP profiles, by upstream's numbers.

A field is NAME=NUMBER:TYPE. A * before the type repeats it, and a ? makes it one of the message's
alternatives.
"""

from types import SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message, message_factory

from .model import Refusal

# The strings are bytes here, since Pyroscope checks their UTF-8 itself, after it has cut them.
PPROF = {
    "Profile": """sample_type=1:*ValueType sample=2:*Sample mapping=3:*Mapping location=4:*Location
        function=5:*Function string_table=6:*bytes drop_frames=7:int64 keep_frames=8:int64
        time_nanos=9:int64 duration_nanos=10:int64 period_type=11:ValueType period=12:int64
        comment=13:*int64 default_sample_type=14:int64 doc_url=15:int64""",
    "ValueType": "type=1:int64 unit=2:int64",
    "Sample": "location_id=1:*uint64 value=2:*int64 label=3:*Label",
    "Label": "key=1:int64 str=2:int64 num=3:int64 num_unit=4:int64",
    "Mapping": """id=1:uint64 memory_start=2:uint64 memory_limit=3:uint64 file_offset=4:uint64
        filename=5:int64 build_id=6:int64 has_functions=7:bool has_filenames=8:bool
        has_line_numbers=9:bool has_inline_frames=10:bool""",
    "Location": "id=1:uint64 mapping_id=2:uint64 address=3:uint64 line=4:*Line is_folded=5:bool",
    "Line": "function_id=1:uint64 line=2:int64 column=3:int64",
    "Function": "id=1:uint64 name=2:int64 system_name=3:int64 filename=4:int64 start_line=5:int64",
}

PUSH = {
    "Request": "series=1:*Series",
    "Series": "labels=1:*Pair samples=2:*Sample annotations=3:*Annotation",
    "Pair": "name=1:string value=2:string",
    "Annotation": "key=1:string value=2:string",
    "Sample": "raw_profile=1:bytes ID=2:string",
}

# Versions 1.10 and 1.11 of opentelemetry-proto. Status is google.rpc.Status.
OTLP = {
    "Request": "resource_profiles=1:*ResourceProfiles dictionary=2:Dictionary",
    "Response": "partial_success=1:PartialSuccess",
    "PartialSuccess": "rejected_profiles=1:int64 error_message=2:string",
    "Status": "code=1:int32 message=2:string",
    "Dictionary": """mapping_table=1:*Mapping location_table=2:*Location function_table=3:*Function
        link_table=4:*Link string_table=5:*string attribute_table=6:*Attribute
        stack_table=7:*Stack""",
    "ResourceProfiles": "resource=1:Resource scope_profiles=2:*ScopeProfiles schema_url=3:string",
    "Resource": "attributes=1:*KeyValue dropped_attributes_count=2:uint32 entity_refs=3:*Entity",
    "Entity": "schema_url=1:string type=2:string id_keys=3:*string description_keys=4:*string",
    "ScopeProfiles": "scope=1:Scope profiles=2:*Profile schema_url=3:string",
    "Scope": """name=1:string version=2:string attributes=3:*KeyValue
        dropped_attributes_count=4:uint32""",
    "Profile": """sample_type=1:ValueType samples=2:*Sample time_unix_nano=3:fixed64
        duration_nano=4:uint64 period_type=5:ValueType period=6:int64 profile_id=7:bytes
        dropped_attributes_count=8:uint32 original_payload_format=9:string
        original_payload=10:bytes attribute_indices=11:*int32""",
    "ValueType": "type_strindex=1:int32 unit_strindex=2:int32",
    "Sample": """stack_index=1:int32 attribute_indices=2:*int32 link_index=3:int32 values=4:*int64
        timestamps_unix_nano=5:*fixed64""",
    "Mapping": """memory_start=1:uint64 memory_limit=2:uint64 file_offset=3:uint64
        filename_strindex=4:int32 attribute_indices=5:*int32""",
    "Stack": "location_indices=1:*int32",
    "Location": "mapping_index=1:int32 address=2:uint64 lines=3:*Line attribute_indices=4:*int32",
    "Line": "function_index=1:int32 line=2:int64 column=3:int64",
    "Function": """name_strindex=1:int32 system_name_strindex=2:int32 filename_strindex=3:int32
        start_line=4:int64""",
    "Link": "trace_id=1:bytes span_id=2:bytes",
    "Attribute": "key_strindex=1:int32 value=2:AnyValue unit_strindex=3:int32",
    "KeyValue": "key=1:string value=2:AnyValue key_strindex=3:int32",
    "AnyValue": """string_value=1:?string bool_value=2:?bool int_value=3:?int64
        double_value=4:?double array_value=5:?ArrayValue kvlist_value=6:?KeyValueList
        bytes_value=7:?bytes string_value_strindex=8:?int32""",
    "ArrayValue": "values=1:*AnyValue",
    "KeyValueList": "values=1:*KeyValue",
}


def _classes(package: str, messages: dict[str, str]) -> SimpleNamespace:
    file = descriptor_pb2.FileDescriptorProto(name=package, package=package, syntax="proto3")
    for name, fields in messages.items():
        described = file.message_type.add(name=name)
        for text in fields.split():
            field_name, number, kind = text.replace("=", ":").split(":")
            field = described.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if kind[0] == "*" else field.LABEL_OPTIONAL
            if kind[0] == "?":
                field.oneof_index = 0
            kind = kind.lstrip("*?")
            if kind in messages:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{package}.{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
        if "?" in fields:
            described.oneof_decl.add(name="value")
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(file)
    make = message_factory.MessageFactory(pool).GetPrototype
    return SimpleNamespace(
        **{name: make(pool.FindMessageTypeByName(f"{package}.{name}")) for name in messages}
    )


pprof = _classes("pprof", PPROF)
push = _classes("push", PUSH)
otlp = _classes("otlp", OTLP)


def parse(kind: Any, data: bytes, is_json: bool = False) -> Any:
    result = kind()
    try:
        if is_json:
            return json_format.Parse(data, result)
        result.ParseFromString(data)
    except (message.DecodeError, json_format.ParseError, UnicodeDecodeError) as error:
        raise Refusal(f"proto: {error}") from error
    # The servers refuse a field of the wrong wire type, which this library takes for an unknown
    # one. So unknown fields are refused too, although the servers would skip them.
    size = result.ByteSize()
    result.DiscardUnknownFields()
    if result.ByteSize() != size:
        raise Refusal("proto: wrong wireType, or an unknown field")
    return result
