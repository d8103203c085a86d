"""Writes a model.Trace with libotf2 3.2, the one inside the `otf2` wheel."""

import ctypes
import os
from ctypes import c_double, c_int64, c_uint8, c_uint32, c_uint64, c_void_p

from _otf2.Config import lib_path

from .libotf2_api import camel_case, writer_parameters
from .records import BITS, DEFINITIONS, EVENTS, MARKERS

CHUNK_SIZE = 256 * 1024
_WRITE, _POSIX, _UNCOMPRESSED = 0, 1, 1
_DENSE, _SPARSE = 0, 1

_library = ctypes.CDLL(lib_path())
_PreFlush = ctypes.CFUNCTYPE(c_uint8, c_void_p, c_uint8, c_uint64, c_void_p, ctypes.c_bool)


class _FlushCallbacks(ctypes.Structure):
    _fields_ = (("pre_flush", _PreFlush), ("post_flush", c_void_p))


_ALWAYS_FLUSH = _FlushCallbacks(_PreFlush(lambda *_: 1), None)


def _call(name, *arguments):
    status = getattr(_library, f"OTF2_{name}")(*arguments)
    assert status == 0, f"OTF2_{name} failed with {status}"


def _handle(name, *arguments):
    function = getattr(_library, f"OTF2_{name}")
    function.restype = c_void_p
    handle = function(*arguments)
    assert handle, f"OTF2_{name} failed"
    return c_void_p(handle)


def _c_type(wire):
    """A typed value is a union of 64 bits, which is passed like an integer."""
    return {8: c_uint8, 32: c_uint32, 64: c_uint64}[BITS.get(wire, 64)]


def _argument(field, value):
    return value if field.wire == "str" else _c_type(field.wire)(value)


def _arguments(reader, layout, record):
    fields = {field.name: field for field in layout.fields}
    for parameter in writer_parameters(reader, layout.kind):
        if parameter.role == "field":
            yield _argument(fields[parameter.field], record.fields[parameter.field])
        elif parameter.role == "count":
            (field,) = (field for field in layout.fields if field.items)
            items = [item if isinstance(item, tuple) else (item,) for item in record.fields[field.name]]
            yield _c_type(field.wire)(len(items))
            for index, item_field in enumerate(field.items):
                yield (_c_type(item_field.wire) * len(items))(*(item[index] for item in items))


def _write_events(archive, location, events):
    writer = _handle("Archive_GetEvtWriter", archive, c_uint64(location))
    attributes = _handle("AttributeList_New")
    for time, record in events:
        for attribute, value_type, bits in record.attributes:
            _call("AttributeList_AddAttribute", attributes, c_uint32(attribute), c_uint8(value_type), c_uint64(bits))
        arguments = _arguments("Evt", EVENTS[record.kind], record)
        _call(f"EvtWriter_{camel_case(record.kind)}", writer, attributes, c_uint64(time), *arguments)
    _call("AttributeList_Delete", attributes)
    _call("Archive_CloseEvtWriter", archive, writer)


def _write_local_definitions(archive, location, stream):
    writer = _handle("Archive_GetDefWriter", archive, c_uint64(location))
    for mapping_type, table in stream.mappings.items():
        sparse = isinstance(table, dict)
        ids = _handle("IdMap_Create", c_uint8(_SPARSE if sparse else _DENSE), c_uint64(len(table)))
        for local, mapped in table.items() if sparse else enumerate(table):
            _call("IdMap_AddIdPair", ids, c_uint64(local), c_uint64(mapped))
        _call("DefWriter_WriteMappingTable", writer, c_uint8(mapping_type), ids)
        _library.OTF2_IdMap_Free(ids)
    for time, offset in stream.clock_offsets:
        _call("DefWriter_WriteClockOffset", writer, c_uint64(time), c_int64(offset), c_double(0.5))
    _call("Archive_CloseDefWriter", archive, writer)


def _write_markers(archive, markers):
    writer = _handle("Archive_GetMarkerWriter", archive)
    for record in markers:
        arguments = (_argument(field, record.fields[field.name]) for field in MARKERS[record.kind].fields)
        _call(
            "MarkerWriter_WriteMarker" if record.kind == "marker" else "MarkerWriter_WriteDefMarker", writer, *arguments
        )
    _call("Archive_CloseMarkerWriter", archive, writer)


def write(trace, folder, name="traces", chunk_size=CHUNK_SIZE):
    """Writes `folder/name.otf2` and the files that belong to it, and returns that path."""
    folder.mkdir(parents=True, exist_ok=True)
    sizes = c_uint64(chunk_size), c_uint64(chunk_size)
    archive = _handle("Archive_Open", os.fsencode(folder), os.fsencode(name), _WRITE, *sizes, _POSIX, _UNCOMPRESSED)
    _call("Archive_SetFlushCallbacks", archive, ctypes.byref(_ALWAYS_FLUSH), None)
    _call("Archive_SetSerialCollectiveCallbacks", archive)
    _call("Archive_SetMachineName", archive, trace.machine)
    _call("Archive_SetCreator", archive, trace.creator)
    _call("Archive_SetDescription", archive, trace.description)
    for key, value in trace.properties.items():
        _call("Archive_SetProperty", archive, key, value, False)

    _call("Archive_OpenEvtFiles", archive)
    _call("Archive_OpenDefFiles", archive)
    for location, stream in trace.streams.items():
        _write_events(archive, location, stream.events)
        _write_local_definitions(archive, location, stream)
    _call("Archive_CloseEvtFiles", archive)
    _call("Archive_CloseDefFiles", archive)

    writer = _handle("Archive_GetGlobalDefWriter", archive)
    for record in trace.definitions:
        arguments = _arguments("GlobalDef", DEFINITIONS[record.kind], record)
        _call(f"GlobalDefWriter_Write{camel_case(record.kind)}", writer, *arguments)
    if trace.markers:
        _write_markers(archive, trace.markers)
    _call("Archive_Close", archive)
    return folder / f"{name}.otf2"
