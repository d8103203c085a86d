/* The ranks are balanced, and on each of them thread 1 takes four times as long as the others. */
#include <mpi.h>
#include <time.h>

int main(int count, char **words) {
    int provided = 0;
    double sum = 1;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
    for (int step = 0; step < 10; step++) {
#pragma omp parallel for schedule(static, 1) num_threads(3)
        for (int i = 0; i < 3; i++) nanosleep(&(struct timespec){0, i == 1 ? 20000000 : 5000000}, NULL);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
