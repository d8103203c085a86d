/* Particles on a line repel each other. Each pair is visited once, from the particle with the higher number, so the
 * work for a particle grows with its number. docs/guides/slow-mpi-program.md finds what that does to the ranks. */
#include <mpi.h>

enum { PARTICLES = 6000, STEPS = 10 };
static double position[PARTICLES], force[PARTICLES];

static int owner(int particle, int ranks) {
#ifdef CYCLIC
    return particle % ranks;
#else
    return particle * ranks / PARTICLES;
#endif
}

/* A function that is inlined would count as its caller. */
static __attribute__((noinline)) void compute_forces(int rank, int ranks) {
    for (int i = 0; i < PARTICLES; i++) force[i] = 0;
    for (int i = 0; i < PARTICLES; i++) {
        if (owner(i, ranks) != rank) continue;
        for (int j = 0; j < i; j++) {
            double distance = position[i] - position[j], push = distance / (distance * distance + 1);
            force[i] += push;
            force[j] -= push;
        }
    }
}

static __attribute__((noinline)) void move_particles(void) {
    MPI_Allreduce(MPI_IN_PLACE, force, PARTICLES, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < PARTICLES; i++) position[i] += 0.001 * force[i];
}

int main(int argc, char **argv) {
    int rank = 0, ranks = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < PARTICLES; i++) position[i] = i;
    for (int step = 0; step < STEPS; step++) {
        compute_forces(rank, ranks);
        move_particles();
    }
    MPI_Finalize();
    return 0;
}
