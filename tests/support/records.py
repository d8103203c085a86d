"""The layout of every OTF2 record, stated apart from the program's own table.

A row is the id, the kind (with `!` when the record has no length) and the fields in wire order. A list is
`name:COUNT_TYPE[item fields]`, s64 is a signed c64, and the fields after `|` are absent from older archives.
"""

import re
from typing import NamedTuple

UNDEFINED = 2**32 - 1
UNDEFINED64 = 2**64 - 1
BITS = {"u8": 8, "u16": 16, "u32": 32, "c32": 32, "s32": 32, "u64": 64, "c64": 64, "s64": 64}

# Stored for the sake of old readers; libotf2 does not hand them out.
LEGACY_FIELDS = {"region_type", "group_type_pre12", "string_value"}
ADDED_IN_3_2 = {"mpi_probe", "mpi_mrecv", "mpi_imrecv_request", "mpi_imrecv"}


class Field(NamedTuple):
    name: str
    wire: str  # for a list, that of its count
    items: tuple = ()
    added_later: bool = False


class Layout(NamedTuple):
    id: int
    kind: str
    has_length: bool
    fields: tuple

    @property
    def current_fields(self):
        return [field for field in self.fields if field.name not in LEGACY_FIELDS]


def _layouts(text):
    layouts = {}
    for row in text.replace("\n    ", " ").strip().splitlines():
        number, kind, *words = row.split()
        fields, added_later = [], False
        for word in words:
            if word == "|":
                added_later = True
                continue
            name, wire, items = re.fullmatch(r"(\w+):(\w+)(?:\[(.*)\])?", word).groups()
            items = tuple(Field(*item.split(":")) for item in items.split(",")) if items else ()
            fields.append(Field(name, wire, items, added_later))
        layouts[kind.rstrip("!")] = Layout(int(number), kind.rstrip("!"), not kind.endswith("!"), tuple(fields))
    return layouts


EVENTS = _layouts("""
10 buffer_flush stop_time:u64
11 measurement_on_off measurement_mode:u8
12 enter! region:c32
13 leave! region:c32
14 mpi_send receiver:c32 communicator:c32 msg_tag:c32 msg_length:c64
15 mpi_isend receiver:c32 communicator:c32 msg_tag:c32 msg_length:c64 request_id:c64
16 mpi_isend_complete! request_id:c64
17 mpi_irecv_request! request_id:c64
18 mpi_recv sender:c32 communicator:c32 msg_tag:c32 msg_length:c64
19 mpi_irecv sender:c32 communicator:c32 msg_tag:c32 msg_length:c64 request_id:c64
20 mpi_request_test! request_id:c64
21 mpi_request_cancelled! request_id:c64
22 mpi_collective_begin
23 mpi_collective_end collective_op:u8 communicator:c32 root:c32 size_sent:c64 size_received:c64
24 omp_fork! number_of_requested_threads:c32
25 omp_join
26 omp_acquire_lock lock_id:c32 acquisition_order:c32
27 omp_release_lock lock_id:c32 acquisition_order:c32
28 omp_task_create! task_id:c64
29 omp_task_switch! task_id:c64
30 omp_task_complete! task_id:c64
31 metric metric:c32 values:u8[type:u8,bits:c64]
32 parameter_string parameter:c32 string:c32
33 parameter_int parameter:c32 value:s64
34 parameter_unsigned_int parameter:c32 value:c64
35 rma_win_create win:c32
36 rma_win_destroy win:c32
37 rma_collective_begin
38 rma_collective_end collective_op:u8 sync_level:c32 win:c32 root:c32 bytes_sent:c64 bytes_received:c64
39 rma_group_sync sync_level:c32 win:c32 group:c32
40 rma_request_lock win:c32 remote:c32 lock_id:c64 lock_type:u8
41 rma_acquire_lock win:c32 remote:c32 lock_id:c64 lock_type:u8
42 rma_try_lock win:c32 remote:c32 lock_id:c64 lock_type:u8
43 rma_release_lock win:c32 remote:c32 lock_id:c64
44 rma_sync win:c32 remote:c32 sync_type:u8
45 rma_wait_change win:c32
46 rma_put win:c32 remote:c32 bytes:c64 matching_id:c64
47 rma_get win:c32 remote:c32 bytes:c64 matching_id:c64
48 rma_atomic win:c32 remote:c32 type:u8 bytes_sent:c64 bytes_received:c64 matching_id:c64
49 rma_op_complete_blocking win:c32 matching_id:c64
50 rma_op_complete_non_blocking win:c32 matching_id:c64
51 rma_op_test win:c32 matching_id:c64
52 rma_op_complete_remote win:c32 matching_id:c64
53 thread_fork model:u8 number_of_requested_threads:c32
54 thread_join model:u8
55 thread_team_begin thread_team:c32
56 thread_team_end thread_team:c32
57 thread_acquire_lock model:u8 lock_id:c32 acquisition_order:c32
58 thread_release_lock model:u8 lock_id:c32 acquisition_order:c32
59 thread_task_create thread_team:c32 creating_thread:c32 generation_number:c32
60 thread_task_switch thread_team:c32 creating_thread:c32 generation_number:c32
61 thread_task_complete thread_team:c32 creating_thread:c32 generation_number:c32
62 thread_create thread_contingent:c32 sequence_count:c64
63 thread_begin thread_contingent:c32 sequence_count:c64
64 thread_wait thread_contingent:c32 sequence_count:c64
65 thread_end thread_contingent:c32 sequence_count:c64
66 calling_context_enter calling_context:c32 unwind_distance:c32
67 calling_context_leave calling_context:c32
68 calling_context_sample calling_context:c32 unwind_distance:c32 interrupt_generator:c32
69 io_create_handle handle:c32 mode:u8 creation_flags:c32 status_flags:c32
70 io_destroy_handle handle:c32
71 io_duplicate_handle old_handle:c32 new_handle:c32 status_flags:c32
72 io_seek handle:c32 offset_request:s64 whence:u8 offset_result:c64
73 io_change_status_flags handle:c32 status_flags:c32
74 io_delete_file io_paradigm:u8 file:c32
75 io_operation_begin handle:c32 mode:u8 operation_flags:c32 bytes_request:c64 matching_id:c64
76 io_operation_test handle:c32 matching_id:c64
77 io_operation_issued handle:c32 matching_id:c64
78 io_operation_complete handle:c32 bytes_result:c64 matching_id:c64
79 io_operation_cancelled handle:c32 matching_id:c64
80 io_acquire_lock handle:c32 lock_type:u8
81 io_release_lock handle:c32 lock_type:u8
82 io_try_lock handle:c32 lock_type:u8
83 program_begin program_name:c32 arguments:c32[item:c32]
84 program_end exit_status:s64
85 non_blocking_collective_request request_id:c64
86 non_blocking_collective_complete collective_op:u8 communicator:c32 root:c32 size_sent:c64 size_received:c64
    request_id:c64
87 comm_create communicator:c32
88 comm_destroy communicator:c32
89 mpi_probe sender:c32 communicator:c32 msg_tag:c32 message_id:c64
90 mpi_mrecv message_id:c64 msg_length:c64
91 mpi_imrecv_request message_id:c64 request_id:c64
92 mpi_imrecv request_id:c64 msg_length:c64
""")

DEFINITIONS = _layouts("""
5 clock_properties timer_resolution:c64 global_offset:c64 trace_length:c64 | realtime_timestamp:c64
6 paradigm paradigm:u8 name:c32 paradigm_class:u8
7 paradigm_property paradigm:u8 property:u8 type:u8 value:value
8 io_paradigm self:u8 identification:c32 name:c32 io_paradigm_class:u8 io_paradigm_flags:c32
    properties:u8[property:u8,type:u8,value:value]
10 string self:c32 string:str
11 attribute self:c32 name:c32 type:u8 | description:c32
12 system_tree_node self:c32 name:c32 class_name:c32 parent:c32
13 location_group self:c32 name:c32 location_group_type:u8 system_tree_parent:c32 | creating_location_group:c32
14 location self:c64 name:c32 location_type:u8 number_of_events:c64 location_group:c32
15 region self:c32 name:c32 description:c32 region_type:u8 source_file:c32 begin_line_number:c32
    end_line_number:c32 | canonical_name:c32 region_role:u8 paradigm:u8 region_flags:c32
16 callsite self:c32 source_file:c32 line_number:c32 entered_region:c32 left_region:c32
17 callpath self:c32 parent:c32 region:c32
18 group self:c32 name:c32 group_type_pre12:u8 members:c32[item:c64] | group_type:u8 paradigm:u8 group_flags:c32
19 metric_member self:c32 name:c32 description:c32 metric_type:u8 metric_mode:u8 value_type:u8 base:u8
    exponent:s64 unit:c32
20 metric_class self:c32 metrics:u8[item:c32] metric_occurrence:u8 | recorder_kind:u8
21 metric_instance self:c32 metric_class:c32 recorder:c64 metric_scope:u8 scope:c64
22 comm self:c32 name:c32 group:c32 parent:c32 | flags:c32
23 parameter self:c32 name:c32 parameter_type:u8
24 rma_win self:c32 name:c32 comm:c32 | flags:c32
25 metric_class_recorder metric:c32 recorder:c64
26 system_tree_node_property system_tree_node:c32 name:c32 string_value:c32 | type:u8 value:value
27 system_tree_node_domain system_tree_node:c32 system_tree_domain:u8
28 location_group_property location_group:c32 name:c32 string_value:c32 | type:u8 value:value
29 location_property location:c64 name:c32 string_value:c32 | type:u8 value:value
30 cart_dimension self:c32 name:c32 size:c32 cart_periodicity:u8
31 cart_topology self:c32 name:c32 communicator:c32 dimensions:u8[item:c32]
32 cart_coordinate cart_topology:c32 rank:c32 coordinates:u8[item:c32]
33 source_code_location self:c32 file:c32 line_number:c32
34 calling_context self:c32 region:c32 source_code_location:c32 parent:c32
35 calling_context_property calling_context:c32 name:c32 type:u8 value:value
36 interrupt_generator self:c32 name:c32 interrupt_generator_mode:u8 base:u8 exponent:s64 period:c64
37 io_file_property io_file:c32 name:c32 type:u8 value:value
38 io_regular_file self:c32 name:c32 scope:c32
39 io_directory self:c32 name:c32 scope:c32
40 io_handle self:c32 name:c32 file:c32 io_paradigm:u8 io_handle_flags:c32 comm:c32 parent:c32
41 io_pre_created_handle_state io_handle:c32 mode:u8 status_flags:c32
42 callpath_parameter callpath:c32 parameter:c32 type:u8 value:value
43 inter_comm self:c32 name:c32 group_a:c32 group_b:c32 common_communicator:c32 flags:c32
""")

MARKERS = _layouts("""
5 marker_definition self:c32 group:str category:str severity:u8
6 marker time:c64 duration:c64 marker:c32 scope_type:u8 scope:c64 text:str
""")

# What `print --definitions` shows of the anchor file.
ANCHOR = _layouts("""
0 archive machine:str creator:str description:str trace_id:u64
0 archive_property name:str value:str
""")
