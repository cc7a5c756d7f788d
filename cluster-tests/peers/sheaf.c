/* Sheaf as a peer, through its C library. params: "async" or nothing.
 * With -DFORTRAN, sheaf.f90 does the writing. */
#include <sheaf.h>
#include <string.h>

#include "bench.h"

#define OK(call) ((call) == SHEAF_OK ? (void)0 : fail(__FILE__, __LINE__, sheaf_error_message()))

static sheaf_handle in;
static int64_t shape[3], start[3], count[3], memory[3], offset[3];
static int async;

static void describe(const Job *j) {
    for (int d = 0; d < 3; d++) {
        shape[d] = j->shape[d], start[d] = j->box.start[d], count[d] = j->box.count[d];
        memory[d] = j->memory[d], offset[d] = j->ghosts;
    }
    async = !strcmp(j->params, "async");
}

#ifdef FORTRAN
void fortran_open(const char *path, int length, int vars);
void fortran_step(const double *data, int vars, const int64_t *shape, const int64_t *start, const int64_t *memory,
                  const int64_t *ghosts, int async);
void fortran_close(void);

void write_open(const Job *j) {
    const char *path = in_dir(j, "out.bp");
    describe(j);
    fortran_open(path, strlen(path), j->vars);
}

void write_step(const Job *j, int step, const double *data) { fortran_step(data, j->vars, shape, start, memory, offset, async); }

void write_close(const Job *j) { fortran_close(); }
#else
static sheaf_handle out;

void write_open(const Job *j) {
    describe(j);
    OK(sheaf_open_writer(in_dir(j, "out.bp"), SHEAF_CREATE, 0, &out));
}

void write_step(const Job *j, int step, const double *data) {
    OK(sheaf_begin_step(out));
    for (int v = 0; v < j->vars; v++, data += j->held) {
        if (j->ghosts) OK(sheaf_put_inside(out, var_name(v), SHEAF_FLOAT64, data, 3, shape, start, count, memory, offset, 0));
        else OK(sheaf_put(out, var_name(v), SHEAF_FLOAT64, data, 3, shape, start, count, 0));
    }
    OK(async ? sheaf_end_step_async(out, NULL) : sheaf_end_step(out));
}

void write_close(const Job *j) { OK(sheaf_close(out)); }
#endif

void read_open(const Job *j) {
    describe(j);
    OK(sheaf_open_reader(in_dir(j, "out.bp"), &in));
}

void read_step(const Job *j, int step, double *data) {
    for (int v = 0; v < j->vars; v++, data += j->cells)
        OK(sheaf_read(in, var_name(v), step, SHEAF_DEFAULT, 3, start, count, NULL, SHEAF_FLOAT64, data, j->cells));
}

void read_close(const Job *j) { OK(sheaf_close(in)); }

void list_all(const Job *j) { CHECK(!"sheaf bench times the listing"); }
