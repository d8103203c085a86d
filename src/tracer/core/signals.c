/* Finishing the trace when a signal ends the process, and taking samples.
 *
 * Our handler stands in front of whatever the program wants for a signal. The program must not see it: Python and Open
 * MPI, for two, install their own handlers only where they find the default. So sigaction() and signal() are wrapped,
 * and keep the program's wishes in a table. The handler calls the program's function if there is one. If the action is
 * the default, it has the trace finished and then lets the signal do its work. */
#include "tracer/core/core.h"

#include <dlfcn.h>
#include <unistd.h>

static const int watched[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,  SIGUSR1,
                              SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, TRACER_SAMPLE_SIGNAL};

static struct sigaction wishes[NSIG];
static bool is_watched[NSIG];

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    static int (*_Atomic real)(int, const struct sigaction *, struct sigaction *);
    if (!real) real = (int (*)(int, const struct sigaction *, struct sigaction *))dlsym(RTLD_NEXT, "sigaction");
    return real(number, action, old);
}

static bool is_fault(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
}

/* A launcher may kill the other ranks outright once this one is gone, so they get the time for one more round. */
void tmill__tracer_abort(void) {
    bool has_others = tracer_is_own_process() && tracer.recording && tracer.has_rank && tracer.ranks;
    tracer_finish(TRACER_DIES);
    if (has_others) nanosleep(&(struct timespec){0, TRACER_WRITE_PERIOD + TRACER_WRITE_PERIOD / 2}, NULL);
}

static void finish_for(int number) {
    if (is_fault(number) || number == SIGABRT)
        tmill__tracer_abort();
    else
        tracer_finish(TRACER_DIES);
}

static void handle(int number, siginfo_t *about, void *context);

static int install(int number, const struct sigaction *wish) {
    struct sigaction action = *wish;
    bool has_function = wish->sa_handler != SIG_DFL && wish->sa_handler != SIG_IGN;
    if (wish->sa_handler == SIG_IGN && number != TRACER_SAMPLE_SIGNAL) return real_sigaction(number, wish, NULL);
    if (!has_function) {
        action.sa_flags = SA_ONSTACK | SA_RESTART;
        sigfillset(&action.sa_mask);
        sigdelset(&action.sa_mask, SIGSEGV);
        sigdelset(&action.sa_mask, SIGBUS);
    }
    /* A sample in a handler that reports a crash would pass for the place of the crash. */
    if (is_fault(number) || number == SIGABRT) sigaddset(&action.sa_mask, TRACER_SAMPLE_SIGNAL);
    action.sa_flags = (int)((unsigned)action.sa_flags & ~(unsigned)SA_RESETHAND) | SA_SIGINFO;
    action.sa_sigaction = handle;
    return real_sigaction(number, &action, NULL);
}

static void handle(int number, siginfo_t *about, void *context) {
    int saved = errno;
    bool faulted = is_fault(number) && about->si_code > 0;
    if (number == TRACER_SAMPLE_SIGNAL && about->si_code == SI_TIMER && about->si_value.sival_ptr == &tracer) {
        if (tracer_self) tracer_add_sample(tracer_self);
        errno = saved;
        return;
    }
    if (tracer_is_writer && (faulted || number == SIGABRT)) tracer_abandon_writer();
    if (faulted && tracer_self && tracer_self->unwinding) {
        pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
        siglongjmp(*tracer_self->unwinding, 1);
    }
    const struct sigaction wish = wishes[number];
    if (wish.sa_handler != SIG_DFL && wish.sa_handler != SIG_IGN) {
        if ((unsigned)wish.sa_flags & (unsigned)SA_RESETHAND) {
            wishes[number].sa_handler = SIG_DFL;
            install(number, &wishes[number]);
        }
        if (wish.sa_flags & SA_SIGINFO)
            wish.sa_sigaction(number, about, context);
        else
            wish.sa_handler(number);
        /* When the handler returns, abort() ends the process without asking us. */
        if (number == SIGABRT && about->si_code == SI_TKILL && about->si_pid == tracer.id) finish_for(number);
    } else if (wish.sa_handler == SIG_DFL && number != TRACER_SAMPLE_SIGNAL) {
        finish_for(number);
        real_sigaction(number, &wish, NULL);
        if (!faulted) raise(number); /* a fault comes again by itself, with its address */
        errno = saved;
    }
}

void tracer_watch_signals(void) {
    for (size_t i = 0; i < TMILL_COUNT(watched); i++) {
        int number = watched[i];
        if (number == TRACER_SAMPLE_SIGNAL && !tracer.with_stacks) continue;
        is_watched[number] = !real_sigaction(number, NULL, &wishes[number]) && !install(number, &wishes[number]);
    }
}

/* A child changes its actions directly. After vfork() the table is still its parent's. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
TRACER_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction before;
    if (number <= 0 || number >= NSIG || !is_watched[number]) return real_sigaction(number, action, old);
    if (real_sigaction(number, NULL, &before)) return -1;
    if (before.sa_sigaction == handle) before = wishes[number];
    if (action && tracer_is_own_process() && action->sa_sigaction != handle) {
        tracer_shelter shelter = tracer_take_shelter();
        wishes[number] = *action;
        install(number, &wishes[number]);
        tracer_leave_shelter(&shelter);
    } else if (action && real_sigaction(number, action, NULL)) {
        return -1;
    }
    if (old) *old = before;
    return 0;
}

static sighandler_t set_handler(const char *real_name, int number, sighandler_t handler, unsigned flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
    if (number <= 0 || number >= NSIG || !is_watched[number] || handler == SIG_ERR)
        return ((sighandler_t(*)(int, sighandler_t))dlsym(RTLD_NEXT, real_name))(number, handler);
    if (!(flags & SA_NODEFER)) sigaddset(&action.sa_mask, number);
    return sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

TRACER_EXPORT sighandler_t signal(int number, sighandler_t handler) {
    return set_handler("signal", number, handler, SA_RESTART);
}

/* What signal() is in a program that is compiled as strict ISO C. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
TRACER_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler("__sysv_signal", number, handler, SA_RESETHAND | SA_NODEFER);
}
