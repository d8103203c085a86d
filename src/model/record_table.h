/* Every record of the model: X(KIND, kind, number, fields). The numbers are stored in files: never renumber.
 *
 * A field is F(name, width, meaning), with the suffixes of tmill__width and tmill__meaning. The fields of a list's
 * items are I(...), and follow the list's COUNT. Fields stand in the order that OTF2 stores them. */
#ifndef TMILL_MODEL_RECORD_TABLE_H
#define TMILL_MODEL_RECORD_TABLE_H

/* clang-format off */
#define TMILL_EVENTS(X, F, I) \
    X(BUFFER_FLUSH, buffer_flush, 10, F(stop_time, U64, TIME)) \
    X(MEASUREMENT_ON_OFF, measurement_on_off, 11, F(measurement_mode, U8, MEASUREMENT)) \
    X(ENTER, enter, 12, F(region, C32, REGION)) \
    X(LEAVE, leave, 13, F(region, C32, REGION)) \
    X(MPI_SEND, mpi_send, 14, F(receiver, C32, RANK) F(communicator, C32, COMM) F(msg_tag, C32, NUMBER) \
        F(msg_length, C64, NUMBER)) \
    X(MPI_ISEND, mpi_isend, 15, F(receiver, C32, RANK) F(communicator, C32, COMM) F(msg_tag, C32, NUMBER) \
        F(msg_length, C64, NUMBER) F(request_id, C64, NUMBER)) \
    X(MPI_ISEND_COMPLETE, mpi_isend_complete, 16, F(request_id, C64, NUMBER)) \
    X(MPI_IRECV_REQUEST, mpi_irecv_request, 17, F(request_id, C64, NUMBER)) \
    X(MPI_RECV, mpi_recv, 18, F(sender, C32, RANK) F(communicator, C32, COMM) F(msg_tag, C32, NUMBER) \
        F(msg_length, C64, NUMBER)) \
    X(MPI_IRECV, mpi_irecv, 19, F(sender, C32, RANK) F(communicator, C32, COMM) F(msg_tag, C32, NUMBER) \
        F(msg_length, C64, NUMBER) F(request_id, C64, NUMBER)) \
    X(MPI_REQUEST_TEST, mpi_request_test, 20, F(request_id, C64, NUMBER)) \
    X(MPI_REQUEST_CANCELLED, mpi_request_cancelled, 21, F(request_id, C64, NUMBER)) \
    X(MPI_COLLECTIVE_BEGIN, mpi_collective_begin, 22, ) \
    X(MPI_COLLECTIVE_END, mpi_collective_end, 23, F(collective_op, U8, COLLECTIVE) F(communicator, C32, COMM) \
        F(root, C32, RANK) F(size_sent, C64, NUMBER) F(size_received, C64, NUMBER)) \
    X(OMP_FORK, omp_fork, 24, F(number_of_requested_threads, C32, NUMBER)) \
    X(OMP_JOIN, omp_join, 25, ) \
    X(OMP_ACQUIRE_LOCK, omp_acquire_lock, 26, F(lock_id, C32, NUMBER) F(acquisition_order, C32, NUMBER)) \
    X(OMP_RELEASE_LOCK, omp_release_lock, 27, F(lock_id, C32, NUMBER) F(acquisition_order, C32, NUMBER)) \
    X(OMP_TASK_CREATE, omp_task_create, 28, F(task_id, C64, NUMBER)) \
    X(OMP_TASK_SWITCH, omp_task_switch, 29, F(task_id, C64, NUMBER)) \
    X(OMP_TASK_COMPLETE, omp_task_complete, 30, F(task_id, C64, NUMBER)) \
    X(METRIC, metric, 31, F(metric, C32, METRIC) F(count, U8, COUNT) I(type, U8, VALUE_TYPE) I(value, C64, VALUE)) \
    X(PARAMETER_STRING, parameter_string, 32, F(parameter, C32, PARAMETER) F(string, C32, STRING)) \
    X(PARAMETER_INT, parameter_int, 33, F(parameter, C32, PARAMETER) F(value, S64, SIGNED)) \
    X(PARAMETER_UNSIGNED_INT, parameter_unsigned_int, 34, F(parameter, C32, PARAMETER) F(value, C64, NUMBER)) \
    X(RMA_WIN_CREATE, rma_win_create, 35, F(win, C32, RMA_WIN)) \
    X(RMA_WIN_DESTROY, rma_win_destroy, 36, F(win, C32, RMA_WIN)) \
    X(RMA_COLLECTIVE_BEGIN, rma_collective_begin, 37, ) \
    X(RMA_COLLECTIVE_END, rma_collective_end, 38, F(collective_op, U8, COLLECTIVE) F(sync_level, C32, SYNC_LEVEL) \
        F(win, C32, RMA_WIN) F(root, C32, RANK) F(bytes_sent, C64, NUMBER) F(bytes_received, C64, NUMBER)) \
    X(RMA_GROUP_SYNC, rma_group_sync, 39, F(sync_level, C32, SYNC_LEVEL) F(win, C32, RMA_WIN) F(group, C32, GROUP)) \
    X(RMA_REQUEST_LOCK, rma_request_lock, 40, F(win, C32, RMA_WIN) F(remote, C32, RANK) F(lock_id, C64, NUMBER) \
        F(lock_type, U8, LOCK)) \
    X(RMA_ACQUIRE_LOCK, rma_acquire_lock, 41, F(win, C32, RMA_WIN) F(remote, C32, RANK) F(lock_id, C64, NUMBER) \
        F(lock_type, U8, LOCK)) \
    X(RMA_TRY_LOCK, rma_try_lock, 42, F(win, C32, RMA_WIN) F(remote, C32, RANK) F(lock_id, C64, NUMBER) \
        F(lock_type, U8, LOCK)) \
    X(RMA_RELEASE_LOCK, rma_release_lock, 43, F(win, C32, RMA_WIN) F(remote, C32, RANK) F(lock_id, C64, NUMBER)) \
    X(RMA_SYNC, rma_sync, 44, F(win, C32, RMA_WIN) F(remote, C32, RANK) F(sync_type, U8, SYNC_TYPE)) \
    X(RMA_WAIT_CHANGE, rma_wait_change, 45, F(win, C32, RMA_WIN)) \
    X(RMA_PUT, rma_put, 46, F(win, C32, RMA_WIN) F(remote, C32, RANK) F(bytes, C64, NUMBER) \
        F(matching_id, C64, NUMBER)) \
    X(RMA_GET, rma_get, 47, F(win, C32, RMA_WIN) F(remote, C32, RANK) F(bytes, C64, NUMBER) \
        F(matching_id, C64, NUMBER)) \
    X(RMA_ATOMIC, rma_atomic, 48, F(win, C32, RMA_WIN) F(remote, C32, RANK) F(type, U8, ATOMIC) \
        F(bytes_sent, C64, NUMBER) F(bytes_received, C64, NUMBER) F(matching_id, C64, NUMBER)) \
    X(RMA_OP_COMPLETE_BLOCKING, rma_op_complete_blocking, 49, F(win, C32, RMA_WIN) F(matching_id, C64, NUMBER)) \
    X(RMA_OP_COMPLETE_NON_BLOCKING, rma_op_complete_non_blocking, 50, F(win, C32, RMA_WIN) \
        F(matching_id, C64, NUMBER)) \
    X(RMA_OP_TEST, rma_op_test, 51, F(win, C32, RMA_WIN) F(matching_id, C64, NUMBER)) \
    X(RMA_OP_COMPLETE_REMOTE, rma_op_complete_remote, 52, F(win, C32, RMA_WIN) F(matching_id, C64, NUMBER)) \
    X(THREAD_FORK, thread_fork, 53, F(model, U8, PARADIGM) F(number_of_requested_threads, C32, NUMBER)) \
    X(THREAD_JOIN, thread_join, 54, F(model, U8, PARADIGM)) \
    X(THREAD_TEAM_BEGIN, thread_team_begin, 55, F(thread_team, C32, COMM)) \
    X(THREAD_TEAM_END, thread_team_end, 56, F(thread_team, C32, COMM)) \
    X(THREAD_ACQUIRE_LOCK, thread_acquire_lock, 57, F(model, U8, PARADIGM) F(lock_id, C32, NUMBER) \
        F(acquisition_order, C32, NUMBER)) \
    X(THREAD_RELEASE_LOCK, thread_release_lock, 58, F(model, U8, PARADIGM) F(lock_id, C32, NUMBER) \
        F(acquisition_order, C32, NUMBER)) \
    X(THREAD_TASK_CREATE, thread_task_create, 59, F(thread_team, C32, COMM) F(creating_thread, C32, NUMBER) \
        F(generation_number, C32, NUMBER)) \
    X(THREAD_TASK_SWITCH, thread_task_switch, 60, F(thread_team, C32, COMM) F(creating_thread, C32, NUMBER) \
        F(generation_number, C32, NUMBER)) \
    X(THREAD_TASK_COMPLETE, thread_task_complete, 61, F(thread_team, C32, COMM) F(creating_thread, C32, NUMBER) \
        F(generation_number, C32, NUMBER)) \
    X(THREAD_CREATE, thread_create, 62, F(thread_contingent, C32, COMM) F(sequence_count, C64, NUMBER)) \
    X(THREAD_BEGIN, thread_begin, 63, F(thread_contingent, C32, COMM) F(sequence_count, C64, NUMBER)) \
    X(THREAD_WAIT, thread_wait, 64, F(thread_contingent, C32, COMM) F(sequence_count, C64, NUMBER)) \
    X(THREAD_END, thread_end, 65, F(thread_contingent, C32, COMM) F(sequence_count, C64, NUMBER)) \
    X(CALLING_CONTEXT_ENTER, calling_context_enter, 66, F(calling_context, C32, CALLING_CONTEXT) \
        F(unwind_distance, C32, NUMBER)) \
    X(CALLING_CONTEXT_LEAVE, calling_context_leave, 67, F(calling_context, C32, CALLING_CONTEXT)) \
    X(CALLING_CONTEXT_SAMPLE, calling_context_sample, 68, F(calling_context, C32, CALLING_CONTEXT) \
        F(unwind_distance, C32, NUMBER) F(interrupt_generator, C32, INTERRUPT_GENERATOR)) \
    X(IO_CREATE_HANDLE, io_create_handle, 69, F(handle, C32, IO_HANDLE) F(mode, U8, ACCESS) \
        F(creation_flags, C32, CREATION_FLAG) F(status_flags, C32, STATUS_FLAG)) \
    X(IO_DESTROY_HANDLE, io_destroy_handle, 70, F(handle, C32, IO_HANDLE)) \
    X(IO_DUPLICATE_HANDLE, io_duplicate_handle, 71, F(old_handle, C32, IO_HANDLE) F(new_handle, C32, IO_HANDLE) \
        F(status_flags, C32, STATUS_FLAG)) \
    X(IO_SEEK, io_seek, 72, F(handle, C32, IO_HANDLE) F(offset_request, S64, SIGNED) F(whence, U8, SEEK) \
        F(offset_result, C64, NUMBER)) \
    X(IO_CHANGE_STATUS_FLAGS, io_change_status_flags, 73, F(handle, C32, IO_HANDLE) F(status_flags, C32, STATUS_FLAG)) \
    X(IO_DELETE_FILE, io_delete_file, 74, F(io_paradigm, U8, IO_PARADIGM) F(file, C32, IO_FILE)) \
    X(IO_OPERATION_BEGIN, io_operation_begin, 75, F(handle, C32, IO_HANDLE) F(mode, U8, IO_MODE) \
        F(operation_flags, C32, OPERATION_FLAG) F(bytes_request, C64, NUMBER) F(matching_id, C64, NUMBER)) \
    X(IO_OPERATION_TEST, io_operation_test, 76, F(handle, C32, IO_HANDLE) F(matching_id, C64, NUMBER)) \
    X(IO_OPERATION_ISSUED, io_operation_issued, 77, F(handle, C32, IO_HANDLE) F(matching_id, C64, NUMBER)) \
    X(IO_OPERATION_COMPLETE, io_operation_complete, 78, F(handle, C32, IO_HANDLE) F(bytes_result, C64, NUMBER) \
        F(matching_id, C64, NUMBER)) \
    X(IO_OPERATION_CANCELLED, io_operation_cancelled, 79, F(handle, C32, IO_HANDLE) F(matching_id, C64, NUMBER)) \
    X(IO_ACQUIRE_LOCK, io_acquire_lock, 80, F(handle, C32, IO_HANDLE) F(lock_type, U8, LOCK)) \
    X(IO_RELEASE_LOCK, io_release_lock, 81, F(handle, C32, IO_HANDLE) F(lock_type, U8, LOCK)) \
    X(IO_TRY_LOCK, io_try_lock, 82, F(handle, C32, IO_HANDLE) F(lock_type, U8, LOCK)) \
    X(PROGRAM_BEGIN, program_begin, 83, F(program_name, C32, STRING) F(count, C32, COUNT) I(argument, C32, STRING)) \
    X(PROGRAM_END, program_end, 84, F(exit_status, S64, SIGNED)) \
    X(NON_BLOCKING_COLLECTIVE_REQUEST, non_blocking_collective_request, 85, F(request_id, C64, NUMBER)) \
    X(NON_BLOCKING_COLLECTIVE_COMPLETE, non_blocking_collective_complete, 86, F(collective_op, U8, COLLECTIVE) \
        F(communicator, C32, COMM) F(root, C32, RANK) F(size_sent, C64, NUMBER) F(size_received, C64, NUMBER) \
        F(request_id, C64, NUMBER)) \
    X(COMM_CREATE, comm_create, 87, F(communicator, C32, COMM)) \
    X(COMM_DESTROY, comm_destroy, 88, F(communicator, C32, COMM)) \
    X(MPI_PROBE, mpi_probe, 89, F(sender, C32, RANK) F(communicator, C32, COMM) F(msg_tag, C32, NUMBER) \
        F(message_id, C64, NUMBER)) \
    X(MPI_MRECV, mpi_mrecv, 90, F(message_id, C64, NUMBER) F(msg_length, C64, NUMBER)) \
    X(MPI_IMRECV_REQUEST, mpi_imrecv_request, 91, F(message_id, C64, NUMBER) F(request_id, C64, NUMBER)) \
    X(MPI_IMRECV, mpi_imrecv, 92, F(request_id, C64, NUMBER) F(msg_length, C64, NUMBER)) \
    X(GENERIC, generic, 200, F(name, C32, STRING)) \
    X(OPAQUE, opaque, 201, F(pallas_kind, C32, NUMBER) F(count, U8, COUNT) I(byte, U8, NUMBER))

#define TMILL_DEFINITIONS(X, F, I) \
    X(ARCHIVE, archive, 1, F(machine, TEXT, TEXT) F(creator, TEXT, TEXT) F(description, TEXT, TEXT) \
        F(trace_id, U64, NUMBER)) \
    X(ARCHIVE_PROPERTY, archive_property, 2, F(name, TEXT, TEXT) F(value, TEXT, TEXT)) \
    X(CLOCK_PROPERTIES, clock_properties, 5, F(timer_resolution, C64, NUMBER) F(global_offset, C64, NUMBER) \
        F(trace_length, C64, NUMBER) F(realtime_timestamp, C64, NUMBER)) \
    X(PARADIGM, paradigm, 6, F(paradigm, U8, PARADIGM) F(name, C32, STRING) F(paradigm_class, U8, PARADIGM_CLASS)) \
    X(PARADIGM_PROPERTY, paradigm_property, 7, F(paradigm, U8, PARADIGM) F(property, U8, PARADIGM_PROPERTY) \
        F(type, U8, VALUE_TYPE) F(value, TYPED, VALUE)) \
    X(IO_PARADIGM, io_paradigm, 8, F(self, U8, IO_PARADIGM) F(identification, C32, STRING) F(name, C32, STRING) \
        F(io_paradigm_class, U8, IO_CLASS) F(io_paradigm_flags, C32, IO_PARADIGM_FLAG) F(count, U8, COUNT) \
        I(property, U8, IO_PROPERTY) I(type, U8, VALUE_TYPE) I(value, TYPED, VALUE)) \
    X(STRING, string, 10, F(self, C32, STRING) F(string, TEXT, TEXT)) \
    X(ATTRIBUTE, attribute, 11, F(self, C32, ATTRIBUTE) F(name, C32, STRING) F(type, U8, VALUE_TYPE) \
        F(description, C32, STRING)) \
    X(SYSTEM_TREE_NODE, system_tree_node, 12, F(self, C32, NODE) F(name, C32, STRING) F(class_name, C32, STRING) \
        F(parent, C32, NODE)) \
    X(LOCATION_GROUP, location_group, 13, F(self, C32, LOCATION_GROUP) F(name, C32, STRING) \
        F(location_group_type, U8, LOCATION_GROUP_TYPE) F(system_tree_parent, C32, NODE) \
        F(creating_location_group, C32, LOCATION_GROUP)) \
    X(LOCATION, location, 14, F(self, C64, LOCATION) F(name, C32, STRING) F(location_type, U8, LOCATION_TYPE) \
        F(number_of_events, C64, NUMBER) F(location_group, C32, LOCATION_GROUP)) \
    X(REGION, region, 15, F(self, C32, REGION) F(name, C32, STRING) F(description, C32, STRING) \
        F(region_type, U8, LEGACY) F(source_file, C32, STRING) F(begin_line_number, C32, NUMBER) \
        F(end_line_number, C32, NUMBER) F(canonical_name, C32, STRING) F(region_role, U8, ROLE) \
        F(paradigm, U8, PARADIGM) F(region_flags, C32, REGION_FLAG)) \
    X(CALLSITE, callsite, 16, F(self, C32, CALLSITE) F(source_file, C32, STRING) F(line_number, C32, NUMBER) \
        F(entered_region, C32, REGION) F(left_region, C32, REGION)) \
    X(CALLPATH, callpath, 17, F(self, C32, CALLPATH) F(parent, C32, CALLPATH) F(region, C32, REGION)) \
    X(GROUP, group, 18, F(self, C32, GROUP) F(name, C32, STRING) F(group_type_pre12, U8, LEGACY) F(count, C32, COUNT) \
        I(member, C64, NUMBER) F(group_type, U8, GROUP_TYPE) F(paradigm, U8, PARADIGM) \
        F(group_flags, C32, GROUP_FLAG)) \
    X(METRIC_MEMBER, metric_member, 19, F(self, C32, METRIC_MEMBER) F(name, C32, STRING) F(description, C32, STRING) \
        F(metric_type, U8, METRIC_TYPE) F(metric_mode, U8, METRIC_MODE) F(value_type, U8, VALUE_TYPE) \
        F(base, U8, BASE) F(exponent, S64, SIGNED) F(unit, C32, STRING)) \
    X(METRIC_CLASS, metric_class, 20, F(self, C32, METRIC) F(count, U8, COUNT) I(member, C32, METRIC_MEMBER) \
        F(metric_occurrence, U8, OCCURRENCE) F(recorder_kind, U8, RECORDER)) \
    X(METRIC_INSTANCE, metric_instance, 21, F(self, C32, METRIC) F(metric_class, C32, METRIC) \
        F(recorder, C64, LOCATION) F(metric_scope, U8, METRIC_SCOPE) F(scope, C64, NUMBER)) \
    X(COMM, comm, 22, F(self, C32, COMM) F(name, C32, STRING) F(group, C32, GROUP) F(parent, C32, COMM) \
        F(flags, C32, COMM_FLAG)) \
    X(PARAMETER, parameter, 23, F(self, C32, PARAMETER) F(name, C32, STRING) F(parameter_type, U8, PARAMETER_TYPE)) \
    X(RMA_WIN, rma_win, 24, F(self, C32, RMA_WIN) F(name, C32, STRING) F(comm, C32, COMM) F(flags, C32, COMM_FLAG)) \
    X(METRIC_CLASS_RECORDER, metric_class_recorder, 25, F(metric, C32, METRIC) F(recorder, C64, LOCATION)) \
    X(SYSTEM_TREE_NODE_PROPERTY, system_tree_node_property, 26, F(system_tree_node, C32, NODE) F(name, C32, STRING) \
        F(string_value, C32, LEGACY) F(type, U8, VALUE_TYPE) F(value, TYPED, VALUE)) \
    X(SYSTEM_TREE_NODE_DOMAIN, system_tree_node_domain, 27, F(system_tree_node, C32, NODE) \
        F(system_tree_domain, U8, DOMAIN)) \
    X(LOCATION_GROUP_PROPERTY, location_group_property, 28, F(location_group, C32, LOCATION_GROUP) \
        F(name, C32, STRING) F(string_value, C32, LEGACY) F(type, U8, VALUE_TYPE) F(value, TYPED, VALUE)) \
    X(LOCATION_PROPERTY, location_property, 29, F(location, C64, LOCATION) F(name, C32, STRING) \
        F(string_value, C32, LEGACY) F(type, U8, VALUE_TYPE) F(value, TYPED, VALUE)) \
    X(CART_DIMENSION, cart_dimension, 30, F(self, C32, CART_DIMENSION) F(name, C32, STRING) F(size, C32, NUMBER) \
        F(cart_periodicity, U8, BOOLEAN)) \
    X(CART_TOPOLOGY, cart_topology, 31, F(self, C32, CART_TOPOLOGY) F(name, C32, STRING) F(communicator, C32, COMM) \
        F(count, U8, COUNT) I(dimension, C32, CART_DIMENSION)) \
    X(CART_COORDINATE, cart_coordinate, 32, F(cart_topology, C32, CART_TOPOLOGY) F(rank, C32, NUMBER) \
        F(count, U8, COUNT) I(coordinate, C32, NUMBER)) \
    X(SOURCE_CODE_LOCATION, source_code_location, 33, F(self, C32, SOURCE) F(file, C32, STRING) \
        F(line_number, C32, NUMBER)) \
    X(CALLING_CONTEXT, calling_context, 34, F(self, C32, CALLING_CONTEXT) F(region, C32, REGION) \
        F(source_code_location, C32, SOURCE) F(parent, C32, CALLING_CONTEXT)) \
    X(CALLING_CONTEXT_PROPERTY, calling_context_property, 35, F(calling_context, C32, CALLING_CONTEXT) \
        F(name, C32, STRING) F(type, U8, VALUE_TYPE) F(value, TYPED, VALUE)) \
    X(INTERRUPT_GENERATOR, interrupt_generator, 36, F(self, C32, INTERRUPT_GENERATOR) F(name, C32, STRING) \
        F(interrupt_generator_mode, U8, INTERRUPT_MODE) F(base, U8, BASE) F(exponent, S64, SIGNED) \
        F(period, C64, NUMBER)) \
    X(IO_FILE_PROPERTY, io_file_property, 37, F(io_file, C32, IO_FILE) F(name, C32, STRING) F(type, U8, VALUE_TYPE) \
        F(value, TYPED, VALUE)) \
    X(IO_REGULAR_FILE, io_regular_file, 38, F(self, C32, IO_FILE) F(name, C32, STRING) F(scope, C32, NODE)) \
    X(IO_DIRECTORY, io_directory, 39, F(self, C32, IO_FILE) F(name, C32, STRING) F(scope, C32, NODE)) \
    X(IO_HANDLE, io_handle, 40, F(self, C32, IO_HANDLE) F(name, C32, STRING) F(file, C32, IO_FILE) \
        F(io_paradigm, U8, IO_PARADIGM) F(io_handle_flags, C32, HANDLE_FLAG) F(comm, C32, COMM) \
        F(parent, C32, IO_HANDLE)) \
    X(IO_PRE_CREATED_HANDLE_STATE, io_pre_created_handle_state, 41, F(io_handle, C32, IO_HANDLE) F(mode, U8, ACCESS) \
        F(status_flags, C32, STATUS_FLAG)) \
    X(CALLPATH_PARAMETER, callpath_parameter, 42, F(callpath, C32, CALLPATH) F(parameter, C32, PARAMETER) \
        F(type, U8, VALUE_TYPE) F(value, TYPED, VALUE)) \
    X(INTER_COMM, inter_comm, 43, F(self, C32, COMM) F(name, C32, STRING) F(group_a, C32, GROUP) \
        F(group_b, C32, GROUP) F(common_communicator, C32, COMM) F(flags, C32, COMM_FLAG)) \
    X(MARKER_DEFINITION, marker_definition, 100, F(self, C32, MARKER) F(group, TEXT, TEXT) F(category, TEXT, TEXT) \
        F(severity, U8, SEVERITY)) \
    X(MARKER, marker, 101, F(time, C64, TIME) F(duration, C64, NUMBER) F(marker, C32, MARKER) \
        F(scope_type, U8, MARKER_SCOPE) F(scope, C64, NUMBER) F(text, TEXT, TEXT))

/* What only OTF 1 has. Each holds a line of that format, in its short form and without the line end. A definition is
 * `mapped` if others of the model say the same. */
#define TMILL_OTF1_EVENTS(X, F, I) \
    X(OTF1_RECORD, otf1_record, 202, F(count, C32, COUNT) I(byte, U8, NUMBER))

#define TMILL_OTF1_DEFINITIONS(X, F, I) \
    X(OTF1_DEFINITION, otf1_definition, 110, F(mapped, U8, BOOLEAN) F(text, TEXT, TEXT)) \
    X(OTF1_SNAPSHOT, otf1_snapshot, 111, F(time, C64, TIME) F(location, C64, LOCATION) F(text, TEXT, TEXT)) \
    X(OTF1_STATISTIC, otf1_statistic, 112, F(time, C64, TIME) F(location, C64, LOCATION) F(text, TEXT, TEXT))

#define TMILL_ALL_EVENTS(X, F, I) TMILL_EVENTS(X, F, I) TMILL_OTF1_EVENTS(X, F, I)
#define TMILL_ALL_DEFINITIONS(X, F, I) TMILL_DEFINITIONS(X, F, I) TMILL_OTF1_DEFINITIONS(X, F, I)
/* clang-format on */

#endif
