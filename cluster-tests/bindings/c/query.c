/* A constant holds in every step, of a read and of a query, and a bookmark keeps its steps. */
#include "check.h"

static void write_steps(int mode) {
    sheaf_handle w;
    OK(sheaf_open_writer("out.bp", mode, 0, &w));
    OK(sheaf_set_attribute(w, "T/units", SHEAF_STRING, "K", 1));
    for (int step = 0; step < 3; step++) {
        OK(sheaf_begin_step(w));
        double T[] = {step, step + 10, step + 20};
        int32_t types[] = {1, 2, 2};
        OK(sheaf_put(w, "T", SHEAF_FLOAT64, T, 1, LIST(3), LIST(0), LIST(3), SHEAF_NOW));
        if (step == 0) OK(sheaf_put(w, "types", SHEAF_INT32, types, 1, LIST(3), LIST(0), LIST(3), SHEAF_NOW));
        OK(sheaf_end_step(w));
    }
    OK(sheaf_close(w));
}

static void list(sheaf_handle r) {
    int flag;
    int32_t types[3];
    int64_t count;
    char name[20];
    CHECK(sheaf_is_constant(r, "types", &flag) == SHEAF_OK && flag);
    CHECK(sheaf_is_constant(r, "T", &flag) == SHEAF_OK && !flag);
    CHECK(sheaf_shape_changes(r, "T", &flag) == SHEAF_OK && !flag);
    CHECK(sheaf_read(r, "types", 2, SHEAF_DEFAULT, 1, NULL, NULL, NULL, SHEAF_INT32, types, 3) == SHEAF_OK && types[2] == 2);
    FAILS(sheaf_count_blocks(r, "types", 3, &count), SHEAF_NOT_FOUND, "step 3");
    CHECK(sheaf_count_variable_attributes(r, "T", &count) == SHEAF_OK && count == 1);
    CHECK(sheaf_variable_attribute_name(r, "T", 0, 0, name, sizeof name, NULL) == SHEAF_OK && !strcmp(name, "units"));
}

static void query(sheaf_handle r) {
    sheaf_handle m;
    sheaf_matches_info info;
    int64_t steps[2], indices[2];
    double T[2];
    char name[20];
    int type;
    OK(sheaf_query(r, "T < 15 && types == 2", &(sheaf_query_scope){.first_step = 1}, &m));
    CHECK(sheaf_inquire_matches(m, &info) == SHEAF_OK && info.count == 2 && info.columns == 2 && info.axes == 1);
    CHECK(sheaf_match_places(m, steps, NULL, indices, 2) == SHEAF_OK && steps[1] == 2 && indices[1] == 1);
    CHECK(sheaf_match_column(m, 1, &type, name, sizeof name, NULL) == SHEAF_OK && type == SHEAF_INT32 && !strcmp(name, "types"));
    CHECK(sheaf_match_values(m, 0, SHEAF_FLOAT64, T, 2) == SHEAF_OK && T[0] == 11 && T[1] == 12);
    FAILS(sheaf_match_values(m, 1, SHEAF_FLOAT64, T, 2), SHEAF_BAD_ARGUMENT, "int32");
    FAILS(sheaf_match_values(m, 2, SHEAF_FLOAT64, T, 2), SHEAF_NOT_FOUND, "column 2");
    FAILS(sheaf_match_places(m, steps, NULL, NULL, 1), SHEAF_BAD_ARGUMENT, "there are 2 matches");
    FAILS(sheaf_inquire_matches(r, &info), SHEAF_BAD_HANDLE, "a reader");
    OK(sheaf_close(m));
    FAILS(sheaf_query(r, "U > 1", NULL, &m), SHEAF_NOT_FOUND, "\"U\"");
    FAILS(sheaf_query(r, "T > 1", &(sheaf_query_scope){.first_step = 3}, &m), SHEAF_NOT_FOUND, "step 3");
}

int main(void) {
    sheaf_handle r;
    char bookmark[4096];
    write_steps(SHEAF_CREATE);
    OK(sheaf_open_reader("out.bp", &r));
    OK(sheaf_bookmark(r, bookmark, sizeof bookmark, NULL));
    OK(sheaf_close(r));

    write_steps(SHEAF_APPEND);
    OK(sheaf_reopen(bookmark, &r));
    list(r);
    query(r);
    OK(sheaf_close(r));

    write_steps(SHEAF_REPLACE);
    FAILS(sheaf_reopen(bookmark, &r), SHEAF_NOT_FOUND, "replaced");
    FAILS(sheaf_reopen("out.bp", &r), SHEAF_BAD_ARGUMENT, "not a bookmark");
}
