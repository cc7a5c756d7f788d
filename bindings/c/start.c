//go:build cgo

/* Starts the Go runtime, at the first call that needs it. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "guest.h"

/* scripts/library.sh gives these two parts of the runtime their names: its constructor, and
 * its table of what to do about each signal. They are weak so that "go build ./..." links. */
extern void (*const __start_go_constructor[])(int, char **) __attribute__((weak, visibility("hidden")));
extern struct {
    int32_t flags;
    const char *name;
    intptr_t name_length;
} go_signal_table[] __attribute__((weak, visibility("hidden")));

/* Through this, a thread that ends gives its goroutine back to the runtime. Go checks it for null. */
extern void (*x_crosscall2_ptr)(void (*)(void *), void *, int, size_t) __attribute__((weak));

_Atomic enum runtime_state runtime_state;
static void (*go_fault_handler)(int); /* for SIGSEGV, or null if Go has installed none */
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

/* A fork waits for a start that is under way. Its child has none of the runtime's threads. */
static void lock(void) { pthread_mutex_lock(&starting); }
static void unlock(void) { pthread_mutex_unlock(&starting); }

/* Closes the two ways into Go that are not calls: a fault, and the end of the thread that forked. Either
 * could wait for a lock that a lost thread holds. A copy of the library can then take SIGSEGV for itself. */
static void retire_runtime(void) {
    struct sigaction fault;
    sigaction(SIGSEGV, NULL, &fault);
    if (go_fault_handler && fault.sa_handler == go_fault_handler) signal(SIGSEGV, SIG_DFL);
    x_crosscall2_ptr = NULL;
    runtime_state = FORKED;
}

static void note_fork(void) {
    if (runtime_state == RUNNING) retire_runtime();
    unlock();
}

static atomic_int forked;

static void note_child(void) {
    forked = 1;
    unlock();
}

int has_forked(void) { return atomic_exchange(&forked, 0); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, note_child, note_fork); }

static int is_entry(int number, const char *name) {
    return go_signal_table[number].name_length > (intptr_t)strlen(name) && !memcmp(go_signal_table[number].name, name, strlen(name));
}

static int check_signal_table(void) {
    if (is_entry(SIGHUP, "SIGHUP") && is_entry(SIGSEGV, "SIGSEGV") && is_entry(SIGRTMAX, "signal")) return SHEAF_OK;
    return fail(SHEAF_FAILED, "libsheaf was built with a Go whose table of signals it does not know: build it with the version in go.mod");
}

/* Go would install handlers for five signals, add SA_ONSTACK to the program's, and unblock
 * SIGCHLD, SIGPROF, SIGRTMIN and more on its threads. No setting stops that, but it leaves alone
 * a signal that has no flags in its table. The C library's own signals keep theirs. */
static void hide_signals(void) {
    struct sigaction fault;
    sigaction(SIGSEGV, NULL, &fault);
    for (int number = 1; number <= SIGRTMAX; number++) {
        int internal = number > SIGSYS && number < SIGRTMIN, unclaimed = number == SIGSEGV && fault.sa_handler == SIG_DFL;
        if (!internal && !unclaimed) go_signal_table[number].flags = 0;
    }
}

/* Returns what the runtime expects to find at argv, where a new process has it: the arguments,
 * the environment and the auxiliary vector. The runtime keeps it for good. */
static char **startup_vector(void) {
    static const unsigned long tags[] = {AT_PAGESZ, AT_HWCAP, AT_HWCAP2, AT_SECURE, AT_SYSINFO_EHDR};
    enum { TAGS = sizeof tags / sizeof *tags };
    size_t variables = 0;
    while (environ && environ[variables]) variables++;
    char **vector = calloc(2 + variables + 2 + 2 * (TAGS + 1), sizeof *vector), **next = vector, *settings;
    const char *given = getenv("GODEBUG");
    if (!vector || asprintf(&settings, "GODEBUG=%s,asyncpreemptoff=1,gcshrinkstackoff=1", given ? given : "") < 0) {
        free(vector);
        return NULL;
    }
    *next++ = program_invocation_name;
    *next++ = NULL;
    *next++ = settings; /* the first of two with one name counts */
    for (size_t i = 0; i < variables; i++) *next++ = environ[i];
    *next++ = NULL;
    for (int i = 0; i < TAGS; i++) {
        *next++ = (char *)tags[i];
        *next++ = (char *)getauxval(tags[i]);
    }
    return vector;
}

static int start(void) {
    char **vector = startup_vector();
    if (!vector) return fail(SHEAF_FAILED, "there is no memory left to start Sheaf: raise ulimit -v");
    int status = check_signal_table();
    if (status == SHEAF_OK) status = reserve_memory();
    if (status != SHEAF_OK) {
        free(vector[2]);
        free(vector);
        return status;
    }
    hide_signals();
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    __start_go_constructor[0](1, vector);
    struct sigaction fault;
    sigaction(SIGSEGV, NULL, &fault);
    if (go_signal_table[SIGSEGV].flags) go_fault_handler = fault.sa_handler;
    /* A call to Go waits for the packages' initializers, one of which raises that limit. */
    give_signal_stack();
    goAdoptThread();
    setrlimit(RLIMIT_NOFILE, &files);
    trim_reserve();
    runtime_state = RUNNING;
    return SHEAF_OK;
}

int start_runtime(void) {
    lock();
    int status = runtime_state == UNSTARTED ? start() : SHEAF_OK;
    unlock();
    return status;
}
