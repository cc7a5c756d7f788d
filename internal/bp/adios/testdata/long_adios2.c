// Writes attributes and variables of long double, which Python cannot. See README.md.
#include <adios2_c.h>

int main(int argc, char **argv) {
	const long double thirds[] = {1.0L / 3, -2.0L / 3}, zero = 0;
	const size_t two = 2, start = 0;
	adios2_adios *adios = adios2_init_serial();
	adios2_io *io = adios2_declare_io(adios, "out");
	adios2_step_status status;
	if (argc != 3) return 2;
	adios2_set_engine(io, argv[1]);
	adios2_set_parameter(io, "Profile", "Off");
	adios2_define_attribute_array(io, "thirds", adios2_type_long_double, thirds, 2);
	adios2_define_attribute(io, "zero", adios2_type_long_double, &zero);
	adios2_engine *engine = adios2_open(io, argv[2], adios2_mode_write);
	adios2_begin_step(engine, adios2_step_mode_append, -1, &status);
	adios2_put(engine, adios2_define_variable(io, "one", adios2_type_long_double, 0, 0, 0, 0, 1), &zero, adios2_mode_sync);
	adios2_put(engine, adios2_define_variable(io, "two", adios2_type_long_double, 1, &two, &start, &two, 1), thirds, adios2_mode_sync);
	adios2_end_step(engine);
	adios2_close(engine);
	return adios2_finalize(adios);
}
