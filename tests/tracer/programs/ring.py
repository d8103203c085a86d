"""The same ring as ring.F90, with pickled objects."""

import time

from mpi4py import MPI

world = MPI.COMM_WORLD
for step in range(5):
    time.sleep(0.08 if world.rank == 1 else 0)
    request = world.isend(step, (world.rank + 1) % world.size)
    world.recv(source=(world.rank - 1) % world.size)
    request.wait()
total = sum(world.allgather(1))
if world.rank == 0:
    print("sum", total)
