"""The columns of each table, as docs/tables.md gives them."""

from typing import NamedTuple

import pyarrow as pa

_OPERATION = "location:id start_time:time end_time:time? duration:time?"
_COLUMNS = {
    "calls": "location:id group:text thread:text depth:int name:text start_time:time end_time:time? duration:time?"
    " exclusive:time?",
    "metrics": "location:id group:text metric_id:int metric_name:text time:time value_int:int? value_real:real?",
    "messages": "location:id time:time direction:text peer:id? communicator:text? tag:int? bytes:bytes?",
    "collectives": f"{_OPERATION} kind:text operation:text? communicator:text? root:id? bytes_sent:bytes?"
    " bytes_received:bytes?",
    "transfers": f"{_OPERATION} operation:text window:text peer:id? bytes_sent:bytes? bytes_received:bytes?",
    "io": f"{_OPERATION} operation:text paradigm:text? file:text? handle:int? bytes_requested:bytes? bytes:bytes?"
    " offset:bytes?",
    "locations": "location:id thread:text type:text group:text location_group:int? location_group_name:text node:text?"
    " rank:int?",
    "regions": "region:int name:text canonical_name:text? paradigm:text role:text file:text? begin_line:int"
    " end_line:int",
    "metric_definitions": "metric_id:int metric_name:text description:text? unit:text? mode:text? value_type:text?"
    " scale:real? occurrence:text scope_type:text? scope:text? recorder:id?",
    "attributes": "location:id time:time record:text name:text value_int:int? value_real:real? value_text:text?"
    " call_id:int?",
}
_IDS = {"calls": " call_id:int parent_id:int? region:int"} | dict.fromkeys(
    ["metrics", "messages", "collectives", "transfers", "io"], " call_id:int?"
)
_ARROW = {"id": pa.uint64(), "bytes": pa.uint64(), "int": pa.int64(), "real": pa.float64(), "text": pa.string()}


class Column(NamedTuple):
    name: str
    type: str
    nullable: bool


def columns(table, with_ids=False):
    words = (_COLUMNS[table] + (_IDS.get(table, "") if with_ids else "")).split()
    return [Column(*word.rstrip("?").split(":"), word.endswith("?")) for word in words]


def arrow_schema(table, with_ids=False, time_unit="ns"):
    types = _ARROW | {"time": pa.int64() if time_unit == "ns" else pa.float64()}
    return pa.schema(pa.field(name, types[type], nullable) for name, type, nullable in columns(table, with_ids))
