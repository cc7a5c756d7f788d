/* Writes out.bp through ADIOS2's C interface. */
#include <adios2_c.h>
#include <stdint.h>
#include <stdlib.h>

#define OK(call) ((call) == adios2_error_none ? (void)0 : exit(1))

int main(void) {
    int rank = 0, size = 1;
#if ADIOS2_USE_MPI
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    adios2_adios *adios = adios2_init_mpi(MPI_COMM_WORLD);
#else
    adios2_adios *adios = adios2_init_serial();
#endif
    adios2_io *io = adios2_declare_io(adios, "out");
    const size_t shape[] = {2 * size, 3}, start[] = {2 * rank, 0}, count[] = {2, 3}, corner[] = {1, 1}, memory[] = {4, 5};
    const size_t each[] = {adios2_local_value_dim};
    adios2_variable *field = adios2_define_variable(io, "T", adios2_type_double, 2, shape, start, count, adios2_constant_dims_true);
    adios2_variable *mine = adios2_define_variable(io, "mine", adios2_type_int8_t, 2, NULL, NULL, count, adios2_constant_dims_false);
    adios2_variable *ranks = adios2_define_variable(io, "ranks", adios2_type_int32_t, 1, each, NULL, NULL, adios2_constant_dims_false);
    adios2_variable *text = adios2_define_variable(io, "text", adios2_type_string, 0, NULL, NULL, NULL, adios2_constant_dims_true);
    adios2_define_variable_attribute(io, "units", adios2_type_string, "K", "T", "/");
    OK(adios2_set_memory_selection(field, 2, corner, memory));

    adios2_engine *engine = adios2_open(io, "out.bp", adios2_mode_write);
    for (int step = 0; step < 3; step++) {
        double cells[20];
        int8_t bytes[6];
        for (int i = 0; i < 20; i++) bytes[i % 6] = cells[i] = i + 20 * step + rank;
        adios2_step_status status;
        OK(adios2_begin_step(engine, adios2_step_mode_append, -1, &status));
        OK(adios2_put(engine, field, cells, adios2_mode_deferred));
        OK(adios2_put(engine, mine, bytes, adios2_mode_sync));
        OK(adios2_put(engine, ranks, &rank, adios2_mode_deferred));
        OK(adios2_put(engine, text, step ? "later" : "first", adios2_mode_deferred));
        OK(adios2_end_step(engine));
    }
    OK(adios2_close(engine));
    OK(adios2_finalize(adios));
#if ADIOS2_USE_MPI
    MPI_Finalize();
#endif
}
