"""Builds programs with either MPI, and runs them under our tracer."""

import json
import os
from collections import Counter

from . import mpi, raw_text, tools
from .otf2_library import built
from .program import PROGRAM, run, start

MPIS = ["openmpi", "mpich"]


def program(source, implementation, *flags):
    compiler = {"c": "mpicc", "cpp": "mpicxx", "F90": "mpif90"}[source.split(".")[1]]
    tag = f"-DFOR_{implementation}{''.join(flags).replace('-', '_')}"  # the last flag tells the builds apart
    path = f"tests/tracer/programs/{source}"
    return built(path, "-g", *flags, tag, compiler=tools.required(f"{compiler}.{implementation}"))


def recorded(*command, flags=()):
    return [PROGRAM, "record", "-o", "run.tmill", *flags, "--", *command]


def launch(implementation, folder, *jobs, **variables):
    """Starts several jobs, each a number of ranks and then a command, in one launch on this machine."""
    words = [word for ranks, *command in jobs for word in (":", "-np", ranks, *command)][1:]
    if implementation == "openmpi":
        flags, env = ["--oversubscribe", "--bind-to", "none"], mpi.environment(**variables)
    else:
        flags, env = ["-launcher", "fork"], os.environ | {"UCX_TLS": "self,sm"} | variables
    launcher = tools.required(f"mpirun.{implementation}")
    return start(*flags, *words, program=launcher, env=env, cwd=folder, stdin=mpi.endless_input())


def analysis(trace, *flags):
    return json.loads(run("analyze", trace, "--json", *flags).stdout)


class Recording:
    """A trace's raw records."""

    def __init__(self, trace, *flags):
        self.definitions = raw_text.parse_definitions(run("print", trace, "--raw", "--definitions", *flags).stdout)
        streams = raw_text.parse_events(run("print", trace, "--raw", "--by-location", *flags).stdout)
        self.events = {location: [record for _, record in stream.events] for location, stream in streams.items()}
        self.strings = {id: fields["string"].decode() for id, fields in self.defined("string").items()}
        self._regions, self._contexts = self.defined("region"), self.defined("calling_context")

    def defined(self, wanted):
        return {fields["self"]: fields for kind, fields, _ in self.definitions if kind == wanted}

    def names(self, kind):
        return Counter(self.strings[fields["name"]] for fields in self.defined(kind).values())

    def of_kind(self, kind, location):
        return [record for record in self.events[location] if record.kind == kind]

    def path(self, context):
        fields = self._contexts.get(context)
        return (*self.path(fields["parent"]), self.strings[self._regions[fields["region"]]["name"]]) if fields else ()

    def paths(self, kind, location):
        return Counter(self.path(record.fields["calling_context"]) for record in self.of_kind(kind, location))
