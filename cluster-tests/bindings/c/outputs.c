/* Keeps the last outputs, and recovers, moves and removes whole ones. */
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void write_checkpoint(sheaf_handle options, int32_t n) {
    sheaf_handle w;
    OK(sheaf_open_writer("c.bp", SHEAF_REPLACE, options, &w));
    OK(sheaf_begin_step(w));
    OK(sheaf_put(w, "n", SHEAF_INT32, &n, 1, LIST(1), LIST(0), LIST(1), 0));
    OK(sheaf_end_step(w));
    OK(sheaf_close(w));
}

static int32_t number_in(const char *path) {
    sheaf_handle r;
    int32_t n;
    OK(sheaf_open_reader(path, &r));
    OK(sheaf_read(r, "n", 0, SHEAF_DEFAULT, 1, NULL, NULL, NULL, SHEAF_INT32, &n, 1));
    OK(sheaf_close(r));
    return n;
}

static sheaf_output_info info_of(const char *path) {
    sheaf_handle r;
    sheaf_output_info info;
    OK(sheaf_open_reader(path, &r));
    OK(sheaf_inquire_output(r, &info));
    OK(sheaf_close(r));
    return info;
}

/* This comes before any other call, after which a child could not use the library. */
static void recover(void) {
    sheaf_handle options, w;
    int status;
    if (fork() == 0) {
        OK(sheaf_open_writer("crashed.bp", SHEAF_CREATE, 0, &w));
        for (int32_t n = 0; n < 2; n++) {
            OK(sheaf_begin_step(w));
            OK(sheaf_put(w, "n", SHEAF_INT32, &n, 1, LIST(1), LIST(0), LIST(1), 0));
            OK(sheaf_end_step(w));
        }
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0 && !info_of("crashed.bp").finished);
    setenv("SHEAF_EXPORT", "crashed.h5", 1);
    for (int twice = 0; twice < 2; twice++) OK(sheaf_recover("crashed.bp", 0));
    unsetenv("SHEAF_EXPORT");
    CHECK(info_of("crashed.bp").finished && info_of("crashed.bp").steps == 2);
    OK(sheaf_options(&options));
    OK(sheaf_set_option(options, "keep_steps", "1"));
    OK(sheaf_recover("crashed.bp", options));
    CHECK(info_of("crashed.bp").steps == 1);

    OK(sheaf_open_writer("crashed.bp", SHEAF_APPEND, 0, &w));
    OK(sheaf_begin_step(w));
    OK(sheaf_end_step(w));
    FAILS(sheaf_recover("crashed.bp", 0), SHEAF_BUSY, "crashed.bp");
    OK(sheaf_close(w));
    OK(sheaf_remove("crashed.bp", 0));
    FAILS(sheaf_recover("crashed.bp", 0), SHEAF_NOT_FOUND, "crashed.bp");
}

int main(void) {
    sheaf_handle options, w;
    recover();
    OK(sheaf_options(&options));
    OK(sheaf_set_option(options, "keep", "3"));
    for (int n = 1; n <= 5; n++) write_checkpoint(options, n);
    FAILS(sheaf_open_writer("c.bp", SHEAF_CREATE, options, &w), SHEAF_BAD_ARGUMENT, "keep is for replacing");
    FAILS(sheaf_open_writer("c.bp", SHEAF_APPEND, options, &w), SHEAF_BAD_ARGUMENT, "keep is for replacing");
    CHECK(number_in("c.bp") == 5 && number_in("c.1.bp") == 4 && number_in("c.2.bp") == 3 && access("c.3.bp", F_OK));

    OK(sheaf_move("c.2.bp", "kept.bp", SHEAF_CREATE, 0));
    FAILS(sheaf_move("c.1.bp", "kept.bp", SHEAF_CREATE, options), SHEAF_EXISTS, "kept.bp");
    FAILS(sheaf_move("c.1.bp", "kept.bp", SHEAF_APPEND, 0), SHEAF_BAD_ARGUMENT, "mode");
    FAILS(sheaf_move("c.1.bp", NULL, SHEAF_CREATE, 0), SHEAF_BAD_ARGUMENT, "the new path");
    FAILS(sheaf_move("c.2.bp", "other.bp", SHEAF_CREATE, 0), SHEAF_NOT_FOUND, "c.2.bp");
    CHECK(number_in("kept.bp") == 3);
    OK(sheaf_move("c.1.bp", "kept.bp", SHEAF_REPLACE, 0));
    CHECK(number_in("kept.bp") == 4);

    OK(sheaf_open_writer("c.bp", SHEAF_APPEND, 0, &w));
    FAILS(sheaf_move("c.bp", "other.bp", SHEAF_CREATE, 0), SHEAF_BUSY, "c.bp");
    FAILS(sheaf_remove("c.bp", 0), SHEAF_BUSY, "c.bp");
    OK(sheaf_close(w));
    OK(sheaf_remove("c.bp", options));
    FAILS(sheaf_remove("c.bp", 0), SHEAF_NOT_FOUND, "c.bp");
    FAILS(sheaf_remove(NULL, 0), SHEAF_BAD_ARGUMENT, "the path");
    OK(sheaf_remove("kept.bp", 0));
}
