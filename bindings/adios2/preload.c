/* Takes the place of adios2::core::IO::Open, and passes each call to the engine's library.
 *
 * This is C so that preloading it brings no second ADIOS2, HDF5 or C++ runtime into a process.
 * The engine's library is loaded late, and binds to those that the program has loaded itself.
 */
#define _GNU_SOURCE
#include <adios2/common/ADIOSConfig.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "open.h"

#define OPEN "_ZN6adios24core2IO4OpenERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS_4ModeE"
#define OPEN_ON_COMM OPEN "NS_6helper4CommE"    /* up to 2.10 */
#define OPEN_WITH_METADATA OPEN_ON_COMM "PKcm" /* from 2.11 */

#define ENGINE "libsheaf-adios2-engine.so"

#define nullptr NULL /* it ends ADIOS2_FEATURE_LIST */

#define REBUILD "Build it for this program's ADIOS2, with make adios2 ADIOS2_PREFIX=DIR, or take it out of LD_PRELOAD.\n"

/* Exit handlers are skipped: they might wait for other ranks, or open another output. */
#define STOP(...) (fflush(NULL), dprintf(STDERR_FILENO, "sheaf: " __VA_ARGS__), _exit(EXIT_FAILURE))

static void *adios2_core;
static __typeof__(sheaf_adios2_open) *engine_open;

/* Python loads ADIOS2 with RTLD_LOCAL, where RTLD_NEXT would not find it. */
static int find_core(struct dl_phdr_info *object, size_t size, void *path) {
    (void)size;
    const char *name = basename(object->dlpi_name);
    if (!strstr(name, "libadios2_core") || strstr(name, "libadios2_core_mpi")) return 0;
    *(const char **)path = object->dlpi_name;
    return 1;
}

static int has_feature(const char *const *features, const char *wanted) {
    for (; *features; features++)
        if (strcmp(*features, wanted) == 0) return 1;
    return 0;
}

/* ADIOS2's core classes have no stable layout. It varies with the release, and with some options of the build. */
static void check_build(void) {
    const char *release = dlsym(adios2_core, "adios2_version_str");
    if (!release || strcmp(release, ADIOS2_VERSION_STR) != 0)
        STOP("libsheaf-adios2.so was built for ADIOS2 %s, and this program uses %s. " REBUILD, ADIOS2_VERSION_STR,
             release ? release : "an older release");

    static const char *const built[] = {ADIOS2_FEATURE_LIST};
    static const char *const options[] = {"DERIVED_VARIABLE", "GPU_SUPPORT", "KOKKOS", NULL};
    const char *const *loaded = dlsym(adios2_core, "adios2_feature_list");
    for (const char *const *option = options; loaded && *option; option++)
        if (has_feature(built, *option) != has_feature(loaded, *option))
            STOP("libsheaf-adios2.so was built for an ADIOS2 that differs from this program's in the option %s. " REBUILD, *option);
}

/* The engine's library lies beside this one, at the end of any link. It is located as early as can be, because
 * LD_PRELOAD may have a relative path, and the program may change its working directory. */
static char engine_path[PATH_MAX + sizeof ENGINE];

__attribute__((constructor)) static void locate_engine(void) {
    Dl_info self;
    if (*engine_path) return;
    if (dladdr(engine_path, &self) && realpath(self.dli_fname, engine_path))
        strcpy(strrchr(engine_path, '/') + 1, ENGINE);
    else
        strcpy(engine_path, ENGINE);
}

static void load_engine(void) {
    const char *path = NULL;
    if (!dl_iterate_phdr(find_core, &path) || !(adios2_core = dlopen(path, RTLD_LAZY | RTLD_NOLOAD)))
        STOP("libsheaf-adios2.so needs ADIOS2 as a shared library, and this program has not loaded libadios2_core.so.\n");
    check_build();
    locate_engine(); /* another library's constructor may be opening an output before ours has run */
    void *engine = dlopen(engine_path, RTLD_NOW | RTLD_LOCAL);
    if (!engine || !(engine_open = (__typeof__(engine_open))dlsym(engine, "sheaf_adios2_open")))
        STOP("libsheaf-adios2.so cannot load its engine: %s. Keep it in one folder with " ENGINE " and libsheaf.so.1.\n", dlerror());
}

/* The overloads differ only in trailing arguments, which one that lacks them ignores. */
static void *proceed(const struct open_call *call) {
    void *(*original)(void *, const void *, int, void *, const char *, unsigned long) =
        (__typeof__(original))dlsym(adios2_core, call->symbol);
    return original(call->io, call->name, call->mode, call->comm, call->metadata, call->metadata_size);
}

static void *intercept(struct open_call call) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_engine);
    call.proceed = proceed;
    return engine_open(&call);
}

void *io_open(void *io, const void *name, int mode) __asm__(OPEN);
void *io_open(void *io, const void *name, int mode) {
    return intercept((struct open_call){.io = io, .name = name, .mode = mode, .symbol = OPEN});
}

void *io_open_on_comm(void *io, const void *name, int mode, void *comm) __asm__(OPEN_ON_COMM);
void *io_open_on_comm(void *io, const void *name, int mode, void *comm) {
    return intercept((struct open_call){.io = io, .name = name, .mode = mode, .comm = comm, .symbol = OPEN_ON_COMM});
}

void *io_open_with_metadata(void *io, const void *name, int mode, void *comm, const char *metadata, unsigned long size)
    __asm__(OPEN_WITH_METADATA);
void *io_open_with_metadata(void *io, const void *name, int mode, void *comm, const char *metadata, unsigned long size) {
    return intercept((struct open_call){.io = io, .name = name, .mode = mode, .comm = comm, .metadata = metadata,
                                        .metadata_size = size, .symbol = OPEN_WITH_METADATA});
}
