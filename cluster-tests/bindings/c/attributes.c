/* Names stay as given, attributes have a value in each step, and both hold for ADIOS2's BP5 too. */
#include <unistd.h>

#include "check.h"

static void write_steps(void) {
    sheaf_handle w, options;
    OK(sheaf_options(&options));
    OK(sheaf_set_option(options, "exact_names", "true"));
    OK(sheaf_open_writer("out.bp", SHEAF_CREATE, options, &w));
    for (int32_t n = 0; n < 2; n++) {
        OK(sheaf_begin_step(w));
        OK(sheaf_put(w, "/n", SHEAF_INT32, &n, 0, NULL, NULL, NULL, 0));
        OK(sheaf_set_attribute(w, "/n/count", SHEAF_INT32, &n, 1));
        if (n == 1) OK(sheaf_set_attribute_list(w, "list", SHEAF_INT32, &n, 1));
        if (n == 1) OK(sheaf_set_attribute(w, "/list", SHEAF_STRING_ARRAY, (const char *[]){"one"}, 1));
        OK(sheaf_end_step(w));
    }
    FAILS(sheaf_set_attribute_list(w, "text", SHEAF_STRING, "a", 1), SHEAF_BAD_ARGUMENT, "not a numeric type");
    OK(sheaf_close(w));
}

static void read_steps(void) {
    sheaf_handle r;
    char text[20];
    int type, is_list;
    int32_t n;
    int64_t count;
    OK(sheaf_open_reader("out.bp", &r));
    CHECK(sheaf_variable_name(r, 0, text, sizeof text, NULL) == SHEAF_OK && !strcmp(text, "/n"));
    CHECK(sheaf_read(r, "n", 1, SHEAF_DEFAULT, 0, NULL, NULL, NULL, SHEAF_INT32, &n, 1) == SHEAF_OK && n == 1);
    for (int step = 0; step < 2; step++) {
        CHECK(sheaf_count_attributes_at(r, step, &count) == SHEAF_OK && count == 1 + 2 * step);
        CHECK(sheaf_attribute_name_at(r, step, step, text, sizeof text, NULL) == SHEAF_OK && !strcmp(text, "/n/count"));
        CHECK(sheaf_read_attribute_at(r, "n/count", step, SHEAF_INT32, &n, 1) == SHEAF_OK && n == step);
    }
    CHECK(sheaf_read_attribute(r, "n/count", SHEAF_INT32, &n, 1) == SHEAF_OK && n == 1);
    CHECK(sheaf_inquire_attribute_at(r, "/n/count", 1, &type, &count, &is_list) == SHEAF_OK && !is_list);
    OK(sheaf_inquire_attribute_at(r, "list", SHEAF_DEFAULT, &type, &count, &is_list));
    CHECK(type == SHEAF_INT32 && count == 1 && is_list);
    OK(sheaf_inquire_attribute_at(r, "/list", 1, &type, &count, &is_list));
    CHECK(type == SHEAF_STRING_ARRAY && count == 1 && is_list);
    FAILS(sheaf_inquire_attribute(r, "list/", NULL, NULL), SHEAF_NOT_FOUND, "could be any of");
    FAILS(sheaf_inquire_attribute_at(r, "list", 0, NULL, NULL, NULL), SHEAF_NOT_FOUND, "step 0");
    FAILS(sheaf_count_attributes_at(r, 2, &count), SHEAF_NOT_FOUND, "step");
    FAILS(sheaf_count_attributes_at(r, -2, &count), SHEAF_NOT_FOUND, "step");
    OK(sheaf_close(r));
}

static void read_bp5(void) {
    sheaf_handle r;
    char text[20];
    double x;
    OK(sheaf_open_reader("adios2_bp5.bp", &r));
    CHECK(sheaf_read(r, "grid", 2, SHEAF_DEFAULT, 2, LIST(1, 3), LIST(1, 1), NULL, SHEAF_FLOAT64, &x, 1) == SHEAF_OK && x == 207);
    CHECK(sheaf_read_attribute_string_at(r, "phase", 1, 0, text, sizeof text, NULL) == SHEAF_OK && !strcmp(text, "from step 0"));
    OK(sheaf_close(r));
    OK(sheaf_open_reader("adios2_bp5_odd.bp", &r));
    OK(sheaf_read(r, "zfp", SHEAF_DEFAULT, SHEAF_DEFAULT, 1, LIST(400), LIST(1), NULL, SHEAF_FLOAT64, &x, 1));
    CHECK(x > 99.9 && x < 100.1);
    OK(sheaf_close(r));
}

int main(int argc, char **argv) {
    write_steps();
    read_steps();
    CHECK(argc == 2 && chdir(argv[1]) == 0);
    read_bp5();
}
