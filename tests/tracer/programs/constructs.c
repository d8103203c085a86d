/* Uses each construct of OpenMP that the tracer wraps, and prints what it computes. */
#include <omp.h>
#include <stdio.h>

static long fibonacci(int n) {
    long a = 0, b = 0;
    if (n < 2) return n;
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b)
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

static void loops(void) {
    long sum = 0, order = 0;
#pragma omp parallel for schedule(dynamic, 3) num_threads(3)
    for (int i = 0; i < 100; i++) {
#pragma omp atomic
        sum += i;
    }
#pragma omp parallel for schedule(runtime) num_threads(2)
    for (int i = 0; i < 100; i++) {
#pragma omp critical(named)
        sum += i;
    }
#pragma omp parallel sections num_threads(3)
    {
#pragma omp section
        sum++;
#pragma omp section
        order++;
    }
#pragma omp parallel num_threads(3) reduction(+ : sum)
    {
        int copied = 0;
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < 9; i++) {
#pragma omp ordered
            order = order * 3 + i;
        }
#pragma omp single copyprivate(copied)
        copied = 7;
        sum += copied;
    }
    printf("loops %ld %ld\n", sum, order);
}

static void locks(void) {
    omp_lock_t lock;
    omp_nest_lock_t nested;
    int count = 0, other = 0;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nested);
#pragma omp parallel num_threads(3)
    for (int i = 0; i < 10; i++) {
        if (!omp_test_lock(&lock)) omp_set_lock(&lock);
        count++;
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nested);
        omp_set_nest_lock(&nested);
        other++;
        omp_unset_nest_lock(&nested);
        omp_unset_nest_lock(&nested);
    }
    printf("locks %d %d\n", count, other);
}

static void tasks(int size) {
    long result = 0, sum = 0, reduced = 0, copied = 0;
    _Alignas(64) int values[40];
    for (int i = 0; i < 40; i++) values[i] = i * size;
#pragma omp parallel num_threads(3)
#pragma omp single
    {
#pragma omp task untied shared(result)
        result = fibonacci(10);
#pragma omp taskloop reduction(+ : sum) num_tasks(5)
        for (int i = 0; i < 100; i++) sum += i;
#pragma omp taskloop firstprivate(values) num_tasks(4)
        for (int i = 0; i < 40; i++) {
#pragma omp atomic
            copied += values[i];
        }
#pragma omp taskgroup
        {
            omp_event_handle_t event;
#pragma omp task detach(event) firstprivate(values) depend(out : copied)
            {
                copied += values[39];
                omp_fulfill_event(event);
            }
#pragma omp task if (0) depend(in : copied)
            copied *= 2;
        }
    }
#pragma omp parallel num_threads(3) reduction(task, + : reduced)
    {
#pragma omp task in_reduction(+ : reduced)
        reduced += 5;
    }
    printf("tasks %ld %ld %ld %ld %ld\n", result, sum, copied, reduced, fibonacci(3));
}

static void teams(void) {
    int count = 0;
    omp_set_max_active_levels(2);
    for (int round = 0; round < 6; round++) {
#pragma omp parallel num_threads(1 + round % 3)
#pragma omp parallel num_threads(2)
#pragma omp atomic
        count++;
    }
#pragma omp parallel num_threads(3)
    {
        if (omp_get_thread_num() == 1) {
#pragma omp cancel parallel
        }
#pragma omp barrier
    }
    printf("teams %d\n", count);
}

int main(int count, char **words) {
    loops();
    locks();
    tasks(count);
    teams();
    return 0;
}
