/* The runtime that a call to one of libgomp's entry points would have reached without us. */
#ifndef TMILL_TRACER_OPENMP_RUNTIMES_H
#define TMILL_TRACER_OPENMP_RUNTIMES_H

#include <stdbool.h>

/* clang-format off */
#define GOMP_FUNCTIONS(X) \
    X(GOMP_parallel) X(GOMP_parallel_reductions) X(GOMP_parallel_sections) X(GOMP_parallel_loop_static) \
    X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) X(GOMP_parallel_loop_runtime) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) X(GOMP_parallel_loop_nonmonotonic_guided) \
    X(GOMP_parallel_loop_nonmonotonic_runtime) X(GOMP_parallel_loop_maybe_nonmonotonic_runtime) \
    X(GOMP_barrier) X(GOMP_barrier_cancel) X(GOMP_loop_end) X(GOMP_loop_end_cancel) X(GOMP_sections_end) \
    X(GOMP_sections_end_cancel) X(GOMP_single_copy_start) X(GOMP_single_copy_end) X(GOMP_critical_start) \
    X(GOMP_critical_end) X(GOMP_critical_name_start) X(GOMP_critical_name_end) X(GOMP_ordered_start) \
    X(GOMP_ordered_end) X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull) X(GOMP_taskwait) X(GOMP_taskwait_depend) \
    X(GOMP_taskgroup_end) X(omp_set_lock) X(omp_unset_lock) X(omp_test_lock) X(omp_set_nest_lock) \
    X(omp_unset_nest_lock) X(omp_test_nest_lock) X(omp_set_lock_) X(omp_unset_lock_) X(omp_test_lock_) \
    X(omp_set_nest_lock_) X(omp_unset_nest_lock_) X(omp_test_nest_lock_) \
    X(omp_get_thread_num) X(omp_get_num_threads) X(omp_get_max_threads)
/* clang-format on */
#define GOMP_AS_CONSTANT(name) FUNCTION_##name,
enum { GOMP_FUNCTIONS(GOMP_AS_CONSTANT) GOMP_FUNCTION_COUNT };

typedef void (*gomp_function)(void);

typedef struct gomp_runtime {
    gomp_function functions[GOMP_FUNCTION_COUNT];
    bool is_recorded; /* not so for LLVM's, which has these entry points too but reports through OMPT, nor for stubs */
} gomp_runtime;

/* `code` is an address in the caller. If no runtime has the function, the program ends as the dynamic linker would have
 * ended it. */
const gomp_runtime *gomp_runtime_of(const void *code, unsigned function);

#endif
