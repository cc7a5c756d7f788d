/* Every mistake gets a status and a message, and the program goes on. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void writing(void) {
    sheaf_handle w, other, options;
    int64_t n;
    double x[] = {1, 2};
    OK(sheaf_options(&options));
    FAILS(sheaf_set_option(options, "file", "1"), SHEAF_BAD_ARGUMENT, "there is no option \"file\"");
    FAILS(sheaf_set_option(options, "lease", "3"), SHEAF_BAD_ARGUMENT, "such as 30s");
    FAILS(sheaf_steps(options, &n), SHEAF_BAD_HANDLE, "options");
    OK(sheaf_set_option(options, "rank", "0"));
    FAILS(sheaf_open_writer("out.bp", SHEAF_CREATE, options, &w), SHEAF_BAD_ARGUMENT, "together");
    FAILS(sheaf_open_writer(NULL, SHEAF_CREATE, 0, &w), SHEAF_BAD_ARGUMENT, "the path is null");
    FAILS(sheaf_open_writer("out.bp", SHEAF_CREATE, 0, NULL), SHEAF_BAD_ARGUMENT, "null");
    FAILS(sheaf_open_writer("out.bp", 7, 0, &w), SHEAF_BAD_ARGUMENT, "not a mode");
    FAILS(sheaf_open_writer("no/out.bp", SHEAF_CREATE, 0, &w), SHEAF_NOT_FOUND, "no/out.bp");
    setenv("SHEAF_LEASE", "soon", 1);
    FAILS(sheaf_open_writer("out.bp", SHEAF_CREATE, 0, &w), SHEAF_BAD_ARGUMENT, "SHEAF_LEASE");
    unsetenv("SHEAF_LEASE");
    /* The check of a world of one rank sees what the program has set since its last call. */
    sheaf_communicator world = {.size = 1, .world_size = 1};
    setenv("PMI_RANK", "0", 1);
    setenv("PMI_SIZE", "2", 1);
    FAILS(sheaf_open_reader_on(&world, "out.bp", 0, &other), SHEAF_BAD_ARGUMENT, "MPI_COMM_WORLD has 1 rank, but PMI_SIZE=2");
    unsetenv("PMI_RANK");
    unsetenv("PMI_SIZE");

    OK(sheaf_open_writer("out.bp", SHEAF_CREATE, 0, &w));
    FAILS(sheaf_open_writer("out.bp", SHEAF_CREATE, 0, &other), SHEAF_EXISTS, "out.bp");
    FAILS(sheaf_open_writer("out.bp", SHEAF_REPLACE, 0, &other), SHEAF_BUSY, "another job");
    FAILS(sheaf_put_string(w, "s", ""), SHEAF_BAD_ARGUMENT, "no step has begun");
    OK(sheaf_begin_step(w));
    FAILS(sheaf_begin_step(w), SHEAF_BAD_ARGUMENT, "has begun already");
    FAILS(sheaf_put(w, "x", SHEAF_FLOAT64, NULL, 1, NULL, NULL, LIST(2), 0), SHEAF_BAD_ARGUMENT, "the data is null");
    FAILS(sheaf_put(w, "x", SHEAF_FLOAT64, x, 1, LIST(2), NULL, LIST(2), 0), SHEAF_BAD_ARGUMENT, "start is null");
    FAILS(sheaf_put(w, "x", 3, x, 1, NULL, NULL, LIST(2), 0), SHEAF_BAD_ARGUMENT, "3 is not a numeric type");
    FAILS(sheaf_put(w, "x", SHEAF_FLOAT64, x, 33, NULL, NULL, LIST(2), 0), SHEAF_BAD_ARGUMENT, "not 33");
    FAILS(sheaf_put(w, "x", SHEAF_FLOAT64, x, 1, NULL, NULL, LIST(-2), 0), SHEAF_BAD_ARGUMENT, "[-2]");
    FAILS(sheaf_put(w, "x", SHEAF_FLOAT64, x, 2, NULL, NULL, LIST(1LL << 40, 1LL << 40), 0), SHEAF_BAD_ARGUMENT, "no array");
    FAILS(sheaf_put(w, "x", SHEAF_FLOAT64, x, 1, NULL, NULL, LIST(2), 8), SHEAF_BAD_ARGUMENT, "flags");
    FAILS(sheaf_put(w, "\xff", SHEAF_FLOAT64, x, 1, NULL, NULL, LIST(2), 0), SHEAF_BAD_ARGUMENT, "UTF-8");
    FAILS(sheaf_put(w, "x", SHEAF_FLOAT64, x, 0, NULL, NULL, NULL, SHEAF_JOINED), SHEAF_BAD_ARGUMENT, "needs an axis");
    void *hole = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FAILS(sheaf_put(w, "x", SHEAF_FLOAT64, hole, 1, NULL, NULL, LIST(2), SHEAF_NOW), SHEAF_BAD_ARGUMENT, "the address");
    FAILS(sheaf_set_attribute(w, "a", SHEAF_STRING_ARRAY, (const char *[]){NULL}, 1), SHEAF_BAD_ARGUMENT, "a string is null");
    FAILS(sheaf_count_blocks(w, "x", 0, &n), SHEAF_BAD_HANDLE, "does not take a writer");
    OK(sheaf_put(w, "x", SHEAF_FLOAT64, x, 1, LIST(2), LIST(0), LIST(2), 0));
    OK(sheaf_end_step(w));

    pid_t child = fork();
    if (!child) {
        FAILS(sheaf_close(w), SHEAF_FORKED, "forked");
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);

    OK(sheaf_begin_step(w));
    OK(sheaf_put(w, "x", SHEAF_FLOAT64, x, 1, LIST(2), LIST(0), LIST(2), 0));
    OK(sheaf_flush(w));
    OK(sheaf_abort(w, "the solver diverged"));
    FAILS(sheaf_close(w), SHEAF_BAD_HANDLE, "has been closed");
    FAILS(sheaf_begin_step(0), SHEAF_BAD_HANDLE, "never opened");
}

static void reading(void) {
    sheaf_handle r;
    int64_t n;
    double x[2];
    char why[200];
    FAILS(sheaf_open_reader("/proc/self/exe", &r), SHEAF_NOT_BP, "not a BP file");
    OK(sheaf_open_reader("out.bp", &r));
    OK(sheaf_steps(r, &n));
    OK(sheaf_failure(r, why, sizeof why, NULL));
    CHECK(n == 1 && strstr(why, "the solver diverged"));
    FAILS(sheaf_read(r, "X", 0, -1, 0, NULL, NULL, NULL, SHEAF_FLOAT64, x, 2), SHEAF_NOT_FOUND, "the nearest is \"x\"");
    FAILS(sheaf_read(r, "x", 1, -1, 0, NULL, NULL, NULL, SHEAF_FLOAT64, x, 2), SHEAF_NOT_FOUND, "step 1");
    FAILS(sheaf_read(r, "x", 0, -1, 0, NULL, NULL, NULL, SHEAF_INT64, x, 2), SHEAF_BAD_ARGUMENT, "float64, not int64");
    FAILS(sheaf_read(r, "x", 0, -1, 0, NULL, NULL, NULL, SHEAF_FLOAT64, x, 1), SHEAF_BAD_ARGUMENT, "the buffer has 8");
    FAILS(sheaf_read(r, "x", 0, -1, 0, NULL, NULL, NULL, SHEAF_FLOAT64, NULL, 2), SHEAF_BAD_ARGUMENT, "null");
    FAILS(sheaf_read(r, "x", 0, -1, 1, LIST(1), LIST(2), NULL, SHEAF_FLOAT64, x, 2), SHEAF_BAD_ARGUMENT, "outside the shape");
    FAILS(sheaf_variable_name(r, 1, why, sizeof why, NULL), SHEAF_NOT_FOUND, "there are 1");
    FAILS(sheaf_variable_name(r, 0, NULL, 5, NULL), SHEAF_BAD_ARGUMENT, "null");
    FAILS(sheaf_inquire_variable(r, "x", NULL), SHEAF_BAD_ARGUMENT, "null");
    FAILS(sheaf_inquire_attribute(r, "x", NULL, NULL), SHEAF_NOT_FOUND, "attribute");
    FAILS(sheaf_next_step(r, 0, &n), SHEAF_BAD_HANDLE, "follower");
    OK(sheaf_close(r));
}

static _Atomic int waited;

static void *wait_for_step(void *follower) {
    int64_t step;
    CHECK(!*sheaf_error_message()); /* each thread has its own */
    FAILS(sheaf_next_step(*(sheaf_handle *)follower, -1, &step), SHEAF_CANCELLED, "cancelled");
    waited = 1;
    return NULL;
}

static void *follow_until_closed(void *follower) {
    int64_t step;
    while (sheaf_next_step(*(sheaf_handle *)follower, -1, &step) != SHEAF_BAD_HANDLE) {}
    return NULL;
}

int main(void) {
    writing();
    reading();

    sheaf_handle f;
    int64_t step;
    pthread_t thread;
    OK(sheaf_follow("later.bp", &f));
    CHECK(sheaf_next_step(f, 0.01, &step) == SHEAF_NO_STEP && sheaf_count_blocks(f, "x", 0, &step) == SHEAF_NO_STEP);
    CHECK(!pthread_create(&thread, NULL, wait_for_step, &f));
    for (; !waited; usleep(1000)) OK(sheaf_cancel(f));
    CHECK(!pthread_join(thread, NULL));
    /* Closing does not wait for a thread that would wait for ever. */
    CHECK(!pthread_create(&thread, NULL, follow_until_closed, &f));
    usleep(10000);
    OK(sheaf_close(f));
    CHECK(!pthread_join(thread, NULL));
    CHECK(!strcmp(sheaf_status_name(SHEAF_BUSY), "SHEAF_BUSY") && *sheaf_status_name(-1) && *sheaf_version());
}
