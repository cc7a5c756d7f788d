/* Steps that are ended without waiting. Rank 1 is a second writer in this process. */
#include <pthread.h>

#include "check.h"

enum { N = 1 << 15 };
static double a[N];
static sheaf_handle ranks[2], late;

static void *open_rank(void *writer) {
    sheaf_handle options;
    OK(sheaf_options(&options));
    FAILS(sheaf_set_option(options, "buffer", "-1"), SHEAF_BAD_ARGUMENT, "a size such as");
    OK(sheaf_set_option(options, "buffer", "600KiB"));
    OK(sheaf_set_option(options, "rank", writer == ranks ? "0" : "1"));
    OK(sheaf_set_option(options, "size", "2"));
    OK(sheaf_open_writer("out.bp", SHEAF_CREATE, options, writer));
    OK(sheaf_close(options));
    return NULL;
}

static void *close_rank(void *writer) {
    OK(sheaf_close(*(sheaf_handle *)writer));
    return NULL;
}

static void on_both(void *(*body)(void *)) {
    pthread_t other;
    CHECK(pthread_create(&other, NULL, body, ranks + 1) == 0);
    body(ranks);
    CHECK(pthread_join(other, NULL) == 0);
}

static void put(sheaf_handle w, const char *name, double value, int flags) {
    for (int i = 0; i < N; i++) a[i] = value;
    OK(sheaf_put(w, name, SHEAF_FLOAT64, a, 1, LIST(N), LIST(0), LIST(N), flags));
}

static void holds(sheaf_handle r, const char *name, int step, double value) {
    OK(sheaf_read(r, name, step, SHEAF_DEFAULT, 1, NULL, NULL, NULL, SHEAF_FLOAT64, a, N));
    for (int i = 0; i < N; i++) CHECK(a[i] == value);
}

/* Two blocks that overlap. */
static void refusable(sheaf_handle w, sheaf_handle *pending) {
    OK(sheaf_begin_step(w));
    put(w, "a", 0, 0);
    put(w, "a", 0, 0);
    OK(sheaf_end_step_async(w, pending));
}

static void close_late(void) { OK(sheaf_close(late)); }

/* Ends steps with a time limit, while the other rank is behind. */
static void end_within(void) {
    sheaf_handle pending;
    FAILS(sheaf_end_step_within(ranks[0], 0, &pending), SHEAF_BAD_ARGUMENT, "no step has begun");
    OK(sheaf_begin_step(ranks[0]));
    FAILS(sheaf_end_step_within(ranks[0], 0, &pending), SHEAF_PENDING, "still pending");
    FAILS(sheaf_wait_step(pending, 0.01), SHEAF_PENDING, "still pending");
    OK(sheaf_begin_step(ranks[1]));
    put(ranks[1], "a", 0, 0);
    put(ranks[1], "b", 0, 0);
    put(ranks[1], "a", 0, 0);
    FAILS(sheaf_end_step_async_within(ranks[1], -1, NULL), SHEAF_PENDING, "may not fit");
    FAILS(sheaf_end_step(ranks[1]), SHEAF_REFUSED, "overlap");
    FAILS(sheaf_wait_step(pending, -1), SHEAF_REFUSED, "overlap");
    OK(sheaf_close(pending));
}

/* A put that is refused, or meets a bad address, adds nothing, and gives its part of the buffer back. */
static void strided(void) {
    enum { CELLS = 20000 };
    static struct { double x, y; } points[CELLS];
    static double back[CELLS];
    const int64_t count = CELLS, apart = sizeof *points;
    sheaf_handle options, w, r;
    for (int i = 0; i < CELLS; i++) points[i].y = i;
    OK(sheaf_options(&options));
    OK(sheaf_set_option(options, "buffer", "1MiB"));
    OK(sheaf_open_writer("strided.bp", SHEAF_CREATE, options, &w));
    OK(sheaf_close(options));
    OK(sheaf_begin_step_async(w));
    for (int n = 0; n < 20; n++) {
        FAILS(sheaf_put_strided(w, "y", SHEAF_FLOAT64, (void *)8192, 1, NULL, NULL, &count, &apart, 0), SHEAF_BAD_ARGUMENT, "address");
        FAILS(sheaf_put(w, "y", SHEAF_INT64, (void *)8192, 1, NULL, NULL, &count, SHEAF_NOW), SHEAF_BAD_ARGUMENT, "address");
        FAILS(sheaf_put_strided(w, "", SHEAF_FLOAT64, points, 1, NULL, NULL, &count, &apart, 0), SHEAF_BAD_ARGUMENT, "name");
    }
    FAILS(sheaf_put_strided(w, "y", SHEAF_FLOAT64, points, 1, NULL, NULL, &count, NULL, 0), SHEAF_BAD_ARGUMENT, "strides is null");
    FAILS(sheaf_put_strided(w, "y", SHEAF_FLOAT64, (void *)8, 1, NULL, NULL, &count, &apart, 0), SHEAF_BAD_ARGUMENT, "null pointer");
    FAILS(sheaf_put(w, "y", SHEAF_FLOAT64, points, 1, NULL, NULL, &count, SHEAF_SWAPPED), SHEAF_BAD_ARGUMENT, "flags");
    OK(sheaf_put_strided(w, "y", SHEAF_FLOAT64, &points[0].y, 1, NULL, NULL, &count, &apart, 0));
    points[7].y = -1;
    OK(sheaf_end_step_async(w, NULL));
    OK(sheaf_close(w));
    OK(sheaf_open_reader("strided.bp", &r));
    OK(sheaf_read(r, "y", 0, SHEAF_DEFAULT, 1, NULL, NULL, NULL, SHEAF_FLOAT64, back, CELLS));
    OK(sheaf_close(r));
    for (int i = 0; i < CELLS; i++) CHECK(back[i] == i);
}

int main(void) {
    sheaf_handle first, w, r;
    int done;
    int64_t steps;
    atexit(close_late);
    strided();
    on_both(open_rank);

    /* Rank 0 gets two steps ahead, so neither its puts nor its ends can have waited. */
    FAILS(sheaf_end_step_async(ranks[0], NULL), SHEAF_BAD_ARGUMENT, "no step has begun");
    OK(sheaf_begin_step(ranks[0]));
    put(ranks[0], "a", 1, 0);
    OK(sheaf_end_step_async(ranks[0], &first));
    OK(sheaf_begin_step_async(ranks[0]));
    put(ranks[0], "a", 2, SHEAF_NOW);
    a[0] = -1;
    OK(sheaf_end_step_async(ranks[0], NULL));
    CHECK(sheaf_steps(ranks[0], &steps) == SHEAF_OK && steps == 2);
    CHECK(sheaf_step_done(first, &done) == SHEAF_OK && !done);
    FAILS(sheaf_wait_step(first, 0), SHEAF_PENDING, "still pending");
    FAILS(sheaf_wait(ranks[0], 0.01), SHEAF_PENDING, "out.bp");
    FAILS(sheaf_wait(first, 0), SHEAF_BAD_HANDLE, "a pending step");
    FAILS(sheaf_step_done(first, NULL), SHEAF_BAD_ARGUMENT, "null");
    FAILS(sheaf_end_step_within(ranks[0], 0, NULL), SHEAF_BAD_ARGUMENT, "null");
    for (int n = 0; n < 3; n++) {
        OK(sheaf_begin_step(ranks[1]));
        OK(sheaf_end_step_async(ranks[1], NULL));
    }
    /* A step that is larger than the buffer. */
    const char *names[] = {"a", "b", "c", "d", "e"};
    OK(sheaf_begin_step_async(ranks[0]));
    for (int v = 0; v < 5; v++) put(ranks[0], names[v], 3 + v, SHEAF_NOW);
    OK(sheaf_end_step_async(ranks[0], NULL));
    OK(sheaf_wait(ranks[0], -1));
    end_within();
    on_both(close_rank);
    CHECK(sheaf_step_done(first, &done) == SHEAF_OK && done);
    OK(sheaf_wait_step(first, 0));
    OK(sheaf_close(first));
    OK(sheaf_open_reader("out.bp", &r));
    holds(r, "a", 0, 1);
    holds(r, "a", 1, 2);
    for (int v = 0; v < 5; v++) holds(r, names[v], 2, 3 + v);

    /* A refusal is reported once, to whoever waits first. */
    OK(sheaf_open_writer("once.bp", SHEAF_CREATE, 0, &w));
    refusable(w, &first);
    FAILS(sheaf_wait_step(first, -1), SHEAF_REFUSED, "overlap");
    OK(sheaf_wait(w, -1));
    refusable(w, NULL);
    FAILS(sheaf_wait(w, -1), SHEAF_REFUSED, "overlap");
    refusable(w, NULL);
    FAILS(sheaf_close(w), SHEAF_REFUSED, "overlap");

    OK(sheaf_open_writer("late.bp", SHEAF_CREATE, 0, &late));
    OK(sheaf_begin_step(late));
    OK(sheaf_end_step_async(late, NULL));
    OK(sheaf_open_writer("refused.bp", SHEAF_CREATE, 0, &r));
    OK(sheaf_open_writer("unclosed.bp", SHEAF_CREATE, 0, &w));
    for (int n = 0; n < 20; n++) {
        OK(sheaf_begin_step(w));
        put(w, "a", n, 0);
        OK(sheaf_end_step_async(w, NULL));
    }
    refusable(r, NULL);
}
