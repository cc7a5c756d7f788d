/* What the library's Go and C share. */
#ifndef SHEAF_INTERNAL_H
#define SHEAF_INTERNAL_H

#include "sheaf.h"

/* cgo has no const, so these give the exported functions the types of sheaf.h. */
typedef const char const_char;
typedef const int64_t const_int64;
typedef const void *const_pointer;
typedef const sheaf_communicator const_communicator;
typedef const sheaf_query_scope const_query_scope;

/* A round of the exchange that opens an output, as internal/cluster/collective defines it. */
enum { ROUND_BYTES = 65, FLAG_UNABLE = 2 };

/* Whether signals are blocked while a thread is in Go, as guest.h explains. The build tag
 * "masked" forces that, so that it can be tested on x86-64. */
#if defined(__x86_64__) && !defined(FORCE_MASKED)
enum { MASKED = 0 };
#else
enum { MASKED = 1 };
#endif

/* message.c */
void set_message(const char *text, int length);

/* call.c */
int call_allreduce(const sheaf_communicator *communicator, void *data, int bytes);
void admit_signals(void);
void hold_sigpipe(void);
void release_sigpipe(void);

/* interrupt.c */
void catch_interrupts(void);
void release_interrupts(void);
int await_interrupt(void);

/* start.c. Reports whether the program has forked since the last call. */
int has_forked(void);

/* exit.c */
void set_open_outputs(const char *paths);
void note_progress(void);

#endif
