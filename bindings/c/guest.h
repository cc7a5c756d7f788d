/* How the Go runtime is kept from disturbing the program, and the program from disturbing it.
 *
 * Start. Loading the library runs no Go: scripts/library.sh takes the runtime's constructor out
 * of the loader's list, and the first call runs it. The runtime's threads inherit that call's
 * default floating-point mode and its mask, which blocks every signal.
 *
 * Dispositions. Go sets only that of SIGSEGV, and only if it is the default, which a forked child gets
 * back. It preempts without SIGURG, and a SIGPIPE that its sockets raise is blocked and dropped.
 *
 * Calls. Go runs on the caller's thread, but on a goroutine's stack of a few kilobytes, which a
 * handler without SA_ONSTACK would overflow. On x86-64 that stack is made as large as a thread's,
 * once, and never shrinks. Handlers then run whenever they would have, and a call costs no system
 * call. Elsewhere Go keeps live words below the stack pointer, where the kernel puts a handler's
 * frame. There a call blocks signals, and one that waits admits them every few milliseconds. */
#ifndef SHEAF_GUEST_H
#define SHEAF_GUEST_H

#include <fenv.h>
#include <signal.h>

#include "internal.h"

/* What a call has taken from its thread, and must give back. */
struct call {
#ifdef __x86_64__
    unsigned floating_point; /* MXCSR. Go does not use the x87 unit. */
#else
    fenv_t floating_point;
#endif
    sigset_t mask;
    int keep_sigpipe; /* one was pending before the call, and is the program's */
};

/* call.c. After an enter that returns SHEAF_OK the thread may call Go, and must leave. */
int enter(struct call *call);
void leave(struct call *call);
int in_call(void);
void block_signals(sigset_t *old);
void give_signal_stack(void);

/* start.c. start_runtime returns a status, and does nothing after its first success. */
enum runtime_state { UNSTARTED, RUNNING, FORKED };
extern _Atomic enum runtime_state runtime_state;
int start_runtime(void);

/* memory.c. reserve_memory comes before the start, and returns a status. trim_reserve comes after. */
int reserve_memory(void);
void trim_reserve(void);

/* message.c. fail keeps a message for the calling thread, and returns status. */
int fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
