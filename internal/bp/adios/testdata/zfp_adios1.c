/* Writes adios1_zfp.bp and adios1_zfp_fortran.bp, and prints the CRC-32 of each array as ADIOS reads it. See README.md. */
#include <adios.h>
#include <adios_read.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

/* Fortran's adios_declare_group calls this too. */
int adios_common_declare_group(int64_t *, const char *, enum ADIOS_FLAG fortran, const char *, const char *, const char *time, int);

enum { N = 210 };
static double doubles[N];
static float floats[N];
static int64_t group, file;

static void put(const char *name, int type, const char *count, const char *shape, const char *start, const char *transform) {
    int64_t variable = adios_define_var(group, name, "", type, count, shape, start);
    adios_set_transform(variable, transform);
    adios_write_byid(file, variable, type == adios_real ? (void *)floats : doubles);
}

static void begin(const char *path, enum ADIOS_FLAG fortran) {
    adios_common_declare_group(&group, path, fortran, "", "", "t", adios_stat_minmax);
    adios_select_method(group, "POSIX1", "", "");
    adios_open(&file, path, path, "w", 0);
}

/* ADIOS misreads an array that has a time dimension, so its twin with an axis of one cell stands in. */
static void end(const char *path) {
    adios_close(file);
    ADIOS_FILE *in = adios_read_open_file(path, ADIOS_READ_METHOD_BP, 0);
    for (int i = 0; i < in->nvars; i++) {
        const char *name = in->var_namelist[i], *read = strncmp(name, "timed", 5) ? name : "twin";
        if (strstr(name, "__adios__")) continue;
        double cells[N];
        adios_schedule_read(in, adios_selection_writeblock(0), read, 0, 1, cells);
        adios_perform_reads(in, 1);
        printf("%s %s %08lx\n", path, name, crc32(0, (void *)cells, N * adios_type_size(adios_inq_var(in, read)->type, NULL)));
    }
    adios_read_close(in);
}

int main(void) {
    for (int i = 0; i < N; i++) floats[i] = doubles[i] = 100 * sin(i / 7.0);
    adios_init_noxml(0);
    begin("adios1_zfp.bp", adios_flag_no);
    put("accuracy", adios_double, "5,6,7", "5,6,7", "0,0,0", "zfp:accuracy=0.01");
    put("precision", adios_real, "10,21", "10,21", "0,0", "zfp:precision=14");
    put("rate", adios_real, "210", "210", "0", "zfp:rate=9.5");
    put("local", adios_double, "10,21", "", "", "zfp:rate=12");
    put("timed", adios_double, "t,10,21", "10,21", "0,0", "zfp:accuracy=0.01");
    put("timed_local", adios_double, "t,10,21", "", "", "zfp:accuracy=0.01");
    put("twin", adios_double, "1,10,21", "1,10,21", "0,0,0", "zfp:accuracy=0.01");
    end("adios1_zfp.bp");
    begin("adios1_zfp_fortran.bp", adios_flag_yes);
    put("rate", adios_double, "5,6,7", "5,6,7", "0,0,0", "zfp:rate=12");
    put("timed", adios_double, "10,21,t", "10,21", "0,0", "zfp:accuracy=0.01");
    put("twin", adios_double, "10,21,1", "10,21,1", "0,0,0", "zfp:accuracy=0.01");
    end("adios1_zfp_fortran.bp");
    return adios_finalize(0);
}
