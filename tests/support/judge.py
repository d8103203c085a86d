"""What libotf2's own reader finds in an archive."""

import functools
import hashlib
import subprocess
from pathlib import Path

from . import libotf2_api, raw_text
from .model import Trace
from .paths import cached_folder
from .records import ANCHOR, DEFINITIONS, EVENTS, MARKERS

CALL_KINDS = ("enter", "leave", "calling_context_enter", "calling_context_leave")

_DUMP = Path(__file__).with_name("dump.c")
_COMMON_PARAMETERS = {
    "Evt": ["uint64_t at_location", "uint64_t at_time", "uint64_t position", "void *data", "OTF2_AttributeList *list"],
    "GlobalDef": ["void *data"],
}


def _statements(layout, parameters):
    variables = {parameter.field: parameter.variable for parameter in parameters}
    for field in layout.current_fields:
        if field.items:
            count, *arrays = (parameter.variable for parameter in parameters if parameter.role != "field")
            yield f'put_number(" count=", {count}); for (uint32_t i = 0; i < {count}; i++) {{'
            for index, (item, array) in enumerate(zip(field.items, arrays, strict=True)):
                value = f"bits({arrays[index - 1]}[i], {array}[i])" if item.wire == "value" else f"{array}[i]"
                value += ".unsigned_int" if item.name == "bits" else ""
                yield f'put_number(" {raw_text.item_label(layout.kind, index)}=", {value});'
            yield "}"
        elif field.wire == "value":
            yield f'put_number(" {field.name}=", bits(type, value));'
        else:
            yield f'put_{"text" if field.wire == "str" else "number"}(" {field.name}=", {variables[field.name]});'


def _callbacks(reader, layouts):
    """Every callback is registered, since libotf2 turns a record that has none into one of an older kind."""
    lines, registration = [], []
    for kind, parameters in libotf2_api.callbacks(reader).items():
        declarations = _COMMON_PARAMETERS[reader] + [parameter.declaration for parameter in parameters]
        body = [f'put("{kind}");', *_statements(layouts[kind], parameters)]
        if reader == "Evt":
            opening = 'put_number("", at_time); put_number(" ", at_location); put(" ");'
            body = [f'if (!wanted("{kind}")) return OTF2_CALLBACK_SUCCESS;', opening, *body, "put_attributes(list);"]
        lines += [f"static OTF2_CallbackCode on_{kind}({', '.join(declarations)}) {{", *body]
        lines.append('put("\\n"); return OTF2_CALLBACK_SUCCESS; }')
        registration.append(f"OTF2_{reader}ReaderCallbacks_Set{libotf2_api.camel_case(kind)}Callback(all, on_{kind});")
    return [*lines, f"static void register_{reader}(OTF2_{reader}ReaderCallbacks *all) {{", *registration, "}"]


@functools.cache
def _dumper():
    generated = "\n".join([*_callbacks("Evt", EVENTS), *_callbacks("GlobalDef", DEFINITIONS), ""])

    def build(folder):
        (folder / "callbacks.inc").write_text(generated)
        flags = ["-O1", "-Werror=incompatible-pointer-types", "-Wno-deprecated-declarations", "-I", folder]
        subprocess.run(["cc", *flags, _DUMP, "-o", folder / "dump", "-lotf2"], check=True)

    digest = hashlib.sha256(generated.encode() + _DUMP.read_bytes()).hexdigest()
    return cached_folder(f"judge-{digest[:16]}", build) / "dump"


def _dump(anchor, *arguments):
    result = subprocess.run([_dumper(), anchor, *arguments], capture_output=True, check=False)
    assert result.returncode == 0, f"libotf2 cannot read {anchor}: {result.stderr.decode(errors='replace')}"
    return result.stdout


def event_text(anchor, kinds=()):
    """The events, or those of some kinds, as `print --raw --by-location` shows them but for list items' names."""
    return _dump(anchor, "events", *kinds)


def definitions(anchor):
    """The records of the anchor, the global definitions and the markers."""
    return raw_text.parse_definitions(_dump(anchor, "definitions"))


def read(anchor, kinds=()):
    """The archive as a model.Trace, with mapping tables and clock offsets applied."""
    records = [record for record in definitions(anchor) if record.kind not in ANCHOR]
    return Trace(
        definitions=[record for record in records if record.kind in DEFINITIONS],
        streams=raw_text.parse_events(event_text(anchor, kinds)),
        markers=[record for record in records if record.kind in MARKERS],
    )
