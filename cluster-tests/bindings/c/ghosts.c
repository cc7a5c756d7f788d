/* Two ranks write the columns of an array from inside ghost cells, and read its rows back into them. */
#include "check.h"

int main(void) {
    sheaf_handle w, r;
    int rank;
    int32_t t[6][8];
    int64_t shape[] = {4, 6}, memory[] = {6, 8}, start[2], count[2];
    OK(sheaf_open_writer("out.bp", SHEAF_CREATE, 0, &w));
    OK(sheaf_place(w, &rank, NULL));
    for (int i = 0; i < 6; i++)
        for (int j = 0; j < 8; j++) t[i][j] = 10 * (i - 1) + 3 * rank + j - 2;
    OK(sheaf_begin_step(w));
    OK(sheaf_put_inside(w, "T", SHEAF_INT32, t, 2, shape, LIST(0, 3 * rank), LIST(4, 3), memory, LIST(1, 2), 0));
    OK(sheaf_end_step(w));
    OK(sheaf_close(w));

    OK(sheaf_open_together("out.bp", 0, &r));
    OK(sheaf_share(r, 2, shape, start, count));
    memset(t, -1, sizeof t);
    FAILS(sheaf_read_inside(r, "T", 0, SHEAF_DEFAULT, 2, NULL, NULL, NULL, SHEAF_INT32, t, memory, LIST(3, 0)),
          SHEAF_BAD_ARGUMENT, "does not lie inside the memory shape [6 8]");
    FAILS(sheaf_read_inside(r, "T", 0, SHEAF_DEFAULT, 2, start, count, NULL, SHEAF_INT32, t, memory, NULL),
          SHEAF_BAD_ARGUMENT, "offset is null");
    FAILS(sheaf_read_inside(r, "T", 0, SHEAF_DEFAULT, 2, start, count, NULL, SHEAF_INT32, t, LIST(-6, 8), LIST(1, 1)),
          SHEAF_BAD_ARGUMENT, "no array has the shape");
    OK(sheaf_read_inside(r, "T", 0, SHEAF_DEFAULT, 2, start, count, NULL, SHEAF_INT32, t, memory, LIST(2, 1)));
    for (int i = -2; i < 4; i++)
        for (int j = -1; j < 7; j++) {
            int inside = i >= 0 && i < count[0] && j >= 0 && j < count[1];
            CHECK(t[i + 2][j + 1] == (inside ? 10 * (start[0] + i) + start[1] + j : -1));
        }
    OK(sheaf_close(r));
}
