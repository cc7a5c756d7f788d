/* Makes the data, times one peer and checks what it reads. docs/reference/performance.md has the method. */
#define _GNU_SOURCE
#include "bench.h"

#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_VARS = 100, MIB = 1 << 20 };

static Job job;
static double blocked;
static struct { int seen; double min, max; } listing[MAX_VARS];

#define BLOCKING(call) do { double t = MPI_Wtime(); call; blocked += MPI_Wtime() - t; } while (0)

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: rank %d: failed: %s\n", file, line, job.rank, what);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

const char *var_name(int var) {
    static char names[MAX_VARS][16];
    if (!*names[var]) snprintf(names[var], sizeof *names, "v%02d", var);
    return names[var];
}

const char *in_dir(const Job *j, const char *name) {
    static char path[4096];
    char number[16] = "";
    if (j->outputs > 1) snprintf(number, sizeof number, "%d-", j->output);
    CHECK(snprintf(path, sizeof path, "%s/%s%s", j->dir, number, name) < (int)sizeof path);
    return path;
}

static uint64_t splitmix64(uint64_t h) {
    h += 0x9e3779b97f4a7c15;
    h = (h ^ (h >> 30)) * 0xbf58476d1ce4e5b9;
    h = (h ^ (h >> 27)) * 0x94d049bb133111eb;
    return h ^ (h >> 31);
}

static uint64_t arch(uint64_t t) { return (t % 256) * (256 - t % 256); }

static double value(int var, int step, size_t z, size_t y, size_t x) {
    if (x == 0 && y == job.shape[1] / 2) return -(step + 1);
    uint64_t cell = ((var * job.shape[0] + z) * job.shape[1] + y) * job.shape[2] + x;
    uint64_t smooth = arch(x + 16 * var) + arch(y + 32) + arch(z + 64);
    return (double)(int64_t)((smooth << 36) + (splitmix64(cell) >> 24)) * 0x1p-50;
}

/* Returns a row of a writer's array, past its ghost cells. */
static double *row(double *data, int var, size_t z, size_t y) {
    return data + ((var * job.memory[0] + z + job.ghosts) * job.memory[1] + y + job.ghosts) * job.memory[2] + job.ghosts;
}

static void fill(double *data) {
    const Box *b = &job.box;
    for (int v = 0; v < job.vars; v++)
        for (size_t z = 0; z < b->count[0]; z++)
            for (size_t y = 0; y < b->count[1]; y++)
                for (size_t x = 0; x < b->count[2]; x++)
                    row(data, v, z, y)[x] = value(v, 0, b->start[0] + z, y, x);
}

/* Updates the only cells that depend on the step. */
static void stamp(double *data, int step) {
    for (int v = 0; v < job.vars; v++)
        for (size_t z = 0; z < job.block[0]; z++) *row(data, v, z, job.block[1] / 2) = -(step + 1);
}

/* Compares every dz-th plane and every dx-th column with the formula. */
static void verify(const double *data, int step, size_t dz, size_t dx) {
    const Box *b = &job.box;
    for (int v = 0; v < job.vars; v++, data += job.cells)
        for (size_t z = 0; z < b->count[0]; z += dz)
            for (size_t y = 0; y < b->count[1]; y++)
                for (size_t x = 0; x < b->count[2]; x += dx)
                    CHECK(data[(z * b->count[1] + y) * b->count[2] + x] ==
                          value(v, step, b->start[0] + z, b->start[1] + y, x));
}

void listed(const char *name, double min, double max) {
    int v;
    CHECK(sscanf(name + (*name == '/'), "v%d", &v) == 1 && v >= 0 && v < job.vars);
    listing[v].seen++, listing[v].min = min, listing[v].max = max;
}

static void verify_listing(void) {
    for (int v = 0; v < job.vars; v++) {
        double max = -INFINITY;
        for (size_t z = 0; z < job.shape[0]; z++)
            for (size_t y = 0; y < job.shape[1]; y++)
                for (size_t x = 0; x < job.shape[2]; x++) max = fmax(max, value(v, 0, z, y, x));
        CHECK(listing[v].seen == 1 && listing[v].min == -job.steps && listing[v].max == max);
    }
}

/* Memory touched in advance and freed just before the peer needs it, because a
 * virtual machine may hand idle pages back to its host within seconds. */
static struct { char *base; size_t held, per_step; } reserve;
static double peak_mib; /* peak resident size, not counting the reserve */

static void note_peak(void) {
    FILE *f = fopen("/proc/self/status", "r");
    char line[256];
    double kib = 0;
    CHECK(f);
    while (fgets(line, sizeof line, f) && sscanf(line, "VmHWM: %lf", &kib) != 1) {}
    fclose(f);
    peak_mib = fmax(peak_mib, kib / 1024 - (double)reserve.held / MIB);
}

static void release(size_t size) {
    if (!size) return;
    note_peak();
    reserve.held -= size;
    CHECK(munmap(reserve.base + reserve.held, size) == 0);
    int fd = open("/proc/self/clear_refs", O_WRONLY); /* restarts VmHWM */
    CHECK(fd >= 0 && write(fd, "5", 1) == 1 && close(fd) == 0);
}

static char *touched(size_t size) {
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, size, MADV_HUGEPAGE); /* only a hint */
    for (size_t at = 0; at < size; at += 4096) memory[at] = 1;
    return memory;
}

/* caching says whether each step adds its size to the page cache. */
static void warm_up(int caching) {
    size_t step = job.vars * job.cells * sizeof(double), huge = 2 * MIB;
    size_t size = (step * (caching * job.outputs * job.steps + 2) + 256 * MIB / job.ranks) / huge * huge;
    reserve.base = touched(size);
    reserve.held = size;
    reserve.per_step = caching * step / huge * huge;
    MPI_Barrier(MPI_COMM_WORLD);
    release(size - job.outputs * job.steps * reserve.per_step);
}

/* A name ending in ".N" is synced by rank N, anything else by rank 0. */
static int sync_entry(const char *path, const struct stat *st, int type, struct FTW *at) {
    const char *dot = strrchr(path + at->base, '.');
    if ((dot ? atoi(dot + 1) : 0) % job.ranks != job.rank) return 0;
    int fd = open(path, O_RDONLY);
    return fd < 0 || fsync(fd) || close(fd);
}

static void sync_output(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(nftw(job.dir, sync_entry, 8, FTW_PHYS) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void write_output(double *data, int sleep_ms) {
    BLOCKING(write_open(&job));
    for (int s = 0; s < job.steps; s++) {
        if (s && sleep_ms) usleep(sleep_ms * 1000);
        release(reserve.per_step);
        stamp(data, job.output + s);
        BLOCKING(write_step(&job, s, data));
        if (job.durable) BLOCKING(sync_output());
    }
    BLOCKING(write_close(&job));
    if (job.durable) BLOCKING(sync_output());
}

/* Compares every value that this rank wrote with what the peer reads. */
static void read_back(double *data) {
    double *all = (double *)touched(job.vars * job.cells * sizeof *all);
    for (job.output = 0; job.output < job.outputs; job.output++) {
        read_open(&job);
        for (int s = 0; s < job.steps; s++) {
            stamp(data, job.output + s);
            read_step(&job, s, all);
            const double *got = all;
            for (int v = 0; v < job.vars; v++)
                for (size_t z = 0; z < job.block[0]; z++)
                    for (size_t y = 0; y < job.block[1]; y++, got += job.block[2])
                        CHECK(memcmp(got, row(data, v, z, y), job.block[2] * sizeof *got) == 0);
        }
        read_close(&job);
    }
}

static void read_all(double *data) {
    BLOCKING(read_open(&job));
    for (int s = 0; s < job.steps; s++) {
        release(reserve.per_step);
        BLOCKING(read_step(&job, s, data));
        verify(data, s, job.block[0], job.shape[2]);
    }
    BLOCKING(read_close(&job));
}

/* Gives this rank its share of the array along one axis. */
static void split(int axis) {
    size_t n = job.shape[axis], from = n * job.rank / job.ranks;
    job.box.start[axis] = from;
    job.box.count[axis] = n * (job.rank + 1) / job.ranks - from;
    CHECK(job.box.count[axis] > 0);
}

int main(int argc, char **argv) {
    if (argc != 14) {
        fprintf(stderr, "usage: %s write|durable|checkpoint|input|read|read-cold|slice|open DIR ENGINE PARAMS "
                        "WRITERS STEPS VARS BZ BY BX SLEEP_MS WARM_UP GHOSTS\n", argv[0]);
        return 2;
    }
    const char *mode = argv[1];
    job.dir = argv[2], job.engine = argv[3], job.params = argv[4];
    job.writers = atoi(argv[5]), job.steps = atoi(argv[6]), job.vars = atoi(argv[7]);
    for (int d = 0; d < 3; d++)
        job.box.count[d] = job.shape[d] = (job.block[d] = atol(argv[8 + d])) * (d ? 1 : job.writers);
    job.durable = !strcmp(mode, "durable");
    job.ghosts = atol(argv[13]);
    job.outputs = 1;
    if (!strcmp(mode, "checkpoint")) job.outputs = job.steps, job.steps = 1;
    /* An input is written for a later run, which checks it. */
    int checked = job.durable || !strcmp(mode, "write") || !strcmp(mode, "checkpoint");
    int writing = checked || !strcmp(mode, "input"), listing_only = !strcmp(mode, "open"), cold = !strcmp(mode, "read-cold");

    /* BP5's background writer calls MPI from its own thread. */
    int threads = strstr(job.params, "AsyncWrite") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, got;
    MPI_Init_thread(&argc, &argv, threads, &got);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    CHECK(got >= threads && job.vars <= MAX_VARS && (!writing || job.writers == job.ranks));

    split(cold || !strcmp(mode, "read") ? 1 : 0);
    if (!strcmp(mode, "slice")) job.box.start[1] = job.shape[1] / 2, job.box.count[1] = 1;
    job.cells = job.box.count[0] * job.box.count[1] * job.box.count[2];
    for (int d = 0; d < 3; d++) job.memory[d] = job.box.count[d] + 2 * job.ghosts;
    job.held = job.memory[0] * job.memory[1] * job.memory[2];
    double *data = (double *)touched(job.vars * job.held * sizeof *data);
    if (writing) fill(data);
    if (atoi(argv[12])) warm_up(writing || cold);

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    if (writing) for (; job.output < job.outputs; job.output++) write_output(data, atoi(argv[11]));
    else if (listing_only) BLOCKING(list_all(&job));
    else read_all(data);
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = MPI_Wtime() - start;
    note_peak();
    double mine[3] = {seconds, blocked, peak_mib}, max[3];

    if (listing_only) verify_listing();
    else if (checked) read_back(data);
    else if (!writing) verify(data, job.steps - 1, 1, 1);
    MPI_Reduce(mine, max, 3, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (job.rank == 0) printf("RESULT %.6f %.6f %.1f\n", max[0], max[1], max[2]);
    MPI_Finalize();
    return 0;
}
