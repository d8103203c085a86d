"""Pallas's kinds of event, and its names for their fields."""

from enum import IntEnum


class Named(IntEnum):
    """Prints as Pallas's enumerations do, in every version of Python."""

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)


class Record(Named):
    """The kind of an event, with the number that Pallas stores."""

    MEASUREMENT_ON_OFF = 1
    ENTER = 2
    LEAVE = 3
    MPI_SEND = 4
    MPI_ISEND = 5
    MPI_ISEND_COMPLETE = 6
    MPI_IRECV_REQUEST = 7
    MPI_RECV = 8
    MPI_IRECV = 9
    MPI_REQUEST_TEST = 10
    MPI_REQUEST_CANCELLED = 11
    MPI_COLLECTIVE_BEGIN = 12
    MPI_COLLECTIVE_END = 13
    OMP_FORK = 14
    OMP_JOIN = 15
    OMP_ACQUIRE_LOCK = 16
    OMP_RELEASE_LOCK = 17
    OMP_TASK_CREATE = 18
    OMP_TASK_SWITCH = 19
    OMP_TASK_COMPLETE = 20
    METRIC = 21
    PARAMETER_STRING = 22
    PARAMETER_INT = 23
    PARAMETER_UNSIGNED_INT = 24
    THREAD_FORK = 25
    THREAD_JOIN = 26
    THREAD_TEAM_BEGIN = 27
    THREAD_TEAM_END = 28
    THREAD_ACQUIRE_LOCK = 29
    THREAD_RELEASE_LOCK = 30
    THREAD_TASK_CREATE = 31
    THREAD_TASK_SWITCH = 32
    THREAD_TASK_COMPLETE = 33
    THREAD_CREATE = 34
    THREAD_BEGIN = 35
    THREAD_WAIT = 36
    THREAD_END = 37
    IO_CREATE_HANDLE = 38
    IO_DESTROY_HANDLE = 39
    IO_DUPLICATE_HANDLE = 40
    IO_SEEK = 41
    IO_CHANGE_STATUS_FLAGS = 42
    IO_DELETE_FILE = 43
    IO_OPERATION_BEGIN = 44
    IO_OPERATION_TEST = 45
    IO_OPERATION_ISSUED = 46
    IO_OPERATION_COMPLETE = 47
    IO_OPERATION_CANCELLED = 48
    IO_ACQUIRE_LOCK = 49
    IO_RELEASE_LOCK = 50
    IO_TRY_LOCK = 51
    PROGRAM_BEGIN = 52
    PROGRAM_END = 53
    NON_BLOCKING_COLLECTIVE_REQUEST = 54
    NON_BLOCKING_COLLECTIVE_COMPLETE = 55
    COMM_CREATE = 56
    COMM_DESTROY = 57
    GENERIC = 58
    BUFFER_FLUSH = 59


# Our name of a field, Pallas's key in Event.data, and its label in Event.guessName() if it shows there.
Field = tuple[str, str, str]

_MESSAGE = (
    ("communicator", "communicator", "comm="),
    ("msg_tag", "msgTag", "tag="),
    ("msg_length", "msgLength", "len="),
)
_SEND = (("receiver", "receiver", "dest="), *_MESSAGE)
_RECEIVE = (("sender", "sender", "src="), *_MESSAGE)
_REQUEST = (("request_id", "requestID", "req="),)
_LOCK = (("lock_id", "lockID", "lockID="), ("acquisition_order", "acquisitionOrder", ""))
_TASK = (("task_id", "taskID", "taskID="),)
_REGION = (("region", "region_ref", ""),)

# The kinds that Pallas can write. Any other keeps the fields and the names that it has here.
FIELDS: dict[str, tuple[Field, ...]] = {
    "enter": _REGION,
    "leave": _REGION,
    "mpi_send": _SEND,
    "mpi_isend": _SEND + _REQUEST,
    "mpi_recv": _RECEIVE,
    "mpi_irecv": _RECEIVE + _REQUEST,
    "mpi_isend_complete": _REQUEST,
    "mpi_irecv_request": _REQUEST,
    "mpi_collective_end": (
        ("collective_op", "collectiveOp", "op="),
        ("communicator", "communicator", "comm="),
        ("root", "root", "root="),
        ("size_sent", "sizeSent", "sent="),
        ("size_received", "sizeReceived", "recv="),
    ),
    "omp_fork": (("number_of_requested_threads", "numberOfRequestThreads", "nThreads="),),
    "thread_fork": (("number_of_requested_threads", "numberOfRequestThreads", "nThreads= "),),
    "generic": (("name", "event_name", ""),),
    **dict.fromkeys(("omp_acquire_lock", "omp_release_lock", "thread_acquire_lock", "thread_release_lock"), _LOCK),
    **dict.fromkeys(("omp_task_create", "omp_task_switch", "omp_task_complete"), _TASK),
    **dict.fromkeys(("thread_task_create", "thread_task_switch", "thread_task_complete"), ()),
    **dict.fromkeys(("thread_begin", "thread_end", "thread_team_begin", "thread_team_end"), ()),
    **dict.fromkeys(("mpi_collective_begin", "omp_join", "thread_join"), ()),
}
