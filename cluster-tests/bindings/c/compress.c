/* Of three arrays of 1 MiB, one is compressed by the option, one by name, and one not. */
#include <sys/stat.h>

#include "check.h"

enum { N = 1 << 17 };
static int64_t a[N], got[N];

int main(void) {
    const char *names[] = {"option", "named", "plain"};
    sheaf_handle options, w, r;
    for (int i = 0; i < N; i++) a[i] = i;
    OK(sheaf_options(&options));
    OK(sheaf_set_option(options, "compression", "10"));
    FAILS(sheaf_open_writer("out.bp", SHEAF_CREATE, options, &w), SHEAF_BAD_ARGUMENT, "from 0 to 9");
    OK(sheaf_set_option(options, "compression", "1"));
    OK(sheaf_set_option(options, "files", "1"));
    OK(sheaf_open_writer("out.bp", SHEAF_CREATE, options, &w));
    FAILS(sheaf_set_compression(w, "named", -1), SHEAF_BAD_ARGUMENT, "level");
    FAILS(sheaf_set_compression(w, NULL, 1), SHEAF_BAD_ARGUMENT, "null");
    FAILS(sheaf_set_lossy_compression(w, "named", 1, 0.5, 3), SHEAF_BAD_ARGUMENT, "not both");
    OK(sheaf_set_lossy_compression(w, "named", 9, 100, 0)); /* integers stay exact */
    OK(sheaf_set_compression(w, "plain", 0));
    OK(sheaf_begin_step(w));
    for (int v = 0; v < 3; v++) OK(sheaf_put(w, names[v], SHEAF_INT64, a, 1, LIST(N), LIST(0), LIST(N), 0));
    OK(sheaf_end_step(w));
    OK(sheaf_close(w));

    struct stat file;
    CHECK(stat("out.bp", &file) == 0 && file.st_size > 8 * N && file.st_size < 12 * N);
    OK(sheaf_open_reader("out.bp", &r));
    for (int v = 0; v < 3; v++) {
        memset(got, 0, sizeof got);
        OK(sheaf_read(r, names[v], 0, SHEAF_DEFAULT, 1, NULL, NULL, NULL, SHEAF_INT64, got, N));
        CHECK(memcmp(a, got, sizeof a) == 0);
    }
}
