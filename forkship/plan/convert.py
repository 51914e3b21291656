"""Checks a document against a schema and builds the schema's frozen objects."""

import re
from collections.abc import Callable
from functools import cache
from types import MappingProxyType
from typing import Any, TypeVar, cast

from msgspec import inspect

from forkship.errors import InputError, unknown_name
from forkship.plan.documents import Blank, Items, Place, Table, Text, Value, as_list

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_type_info: Callable[[type], inspect.Type] = cache(inspect.type_info)


def convert(document: Table, schema: type[T]) -> T:
    return cast(T, _convert(document, _type_info(schema), "the file", document.place))


def _convert(value: Value, info: inspect.Type, name: str, outer: Place, meaning: str = "") -> Any:
    def wrong(expected: str) -> InputError:
        kinds = {Table: "a mapping", Items: "a list", type(None): "null"}
        found = kinds.get(type(value)) or (repr(str(value)) if value else "nothing")
        remedy = "put quotes around text that holds { or ': '" if isinstance(value, Table) else ""
        return InputError(place, f"wrong value for {name}", expected=expected, found=found, remedy=remedy)

    place = outer if value is None else value.place
    match info:
        case inspect.Metadata():
            return _convert(
                value, info.type, name, place, (info.extra_json_schema or {}).get("description", "")
            )
        case inspect.UnionType():  # always `X | None`
            return _convert(value, info.types[0], name, place, meaning)
        case inspect.StructType() | inspect.DictType():
            if not isinstance(value, Table) and value != "":
                raise wrong("`key: value` lines")
            table = value if isinstance(value, Table) else Table()
            if isinstance(info, inspect.StructType):
                return _struct(table, info, place)
            return _mapping(table, info, name)
        case inspect.VarTupleType():
            if isinstance(value, Table) or value is None:
                raise wrong("a list")
            items = as_list(value)
            if len(items) < (info.min_length or 0):
                raise wrong("a list that is not empty")
            return tuple(_convert(item, info.item_type, f"an item of {name}", place) for item in items)
    if isinstance(value, Blank):
        raise InputError(
            place,
            f"{name} has no value",
            remedy='put quotes around text that starts with #; write "" for empty text',
        )
    if not isinstance(value, Text):
        raise wrong(meaning or "a single value")
    match info:
        case inspect.BoolType():
            if value.lower() not in _BOOLEANS:
                raise wrong("true or false")
            return _BOOLEANS[value.lower()]
        case inspect.IntType():
            if not re.fullmatch(r"[0-9]{1,9}", value) or int(value) < (info.ge or 0):
                raise wrong(f"a whole number from {info.ge or 0} up")
            return int(value)
        case inspect.LiteralType():
            if value not in info.values:
                raise unknown_name(place, f"value for {name}", value, map(str, info.values))
        case inspect.StrType():
            if info.pattern and not re.fullmatch(info.pattern, value):
                raise wrong(meaning)
    return value


def _mapping(table: Table, info: inspect.DictType, name: str) -> MappingProxyType[str, Any]:
    converted = {}
    for key, value in table.items():
        _convert(key, info.key_type, f"a key of {name}", key.place)
        if value is not None:
            converted[key] = _convert(value, info.value_type, f"'{key}'", key.place)
    return MappingProxyType(converted)


def _struct(table: Table, info: inspect.StructType, place: Place) -> Any:
    fields = {field.encode_name: field for field in info.fields}
    for key in table:
        if key not in fields:
            raise unknown_name(key.place, "key", key, fields)
    values = {
        fields[key].name: _convert(value, fields[key].type, f"'{key}'", key.place)
        for key, value in table.items()
        if value is not None
    }
    for name, field in fields.items():
        if field.required and field.name not in values:
            raise InputError(place, f"the key '{name}' is missing")
    return info.cls(**values)
