/* The one call from libsheaf-adios2.so into the engine's library. */
#ifndef SHEAF_ADIOS2_OPEN_H
#define SHEAF_ADIOS2_OPEN_H

#ifdef __cplusplus
extern "C" {
#endif

/* A call of adios2::core::IO::Open, with its arguments as the C++ ABI passes them. */
struct open_call {
    void *io;         /* core::IO */
    const void *name; /* std::string */
    int mode;         /* adios2::Mode */
    void *comm;       /* helper::Comm, or null for that of the IO's ADIOS object */
    const char *metadata;
    unsigned long metadata_size;
    const char *symbol; /* the overload */
    /* Makes the call in ADIOS2, and returns its core::Engine. */
    void *(*proceed)(const struct open_call *call);
};

/* Chooses the engine for a call, and then has it proceed. Both may throw. */
__attribute__((visibility("default"))) void *sheaf_adios2_open(const struct open_call *call);

#ifdef __cplusplus
}
#endif
#endif
