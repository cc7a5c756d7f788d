// What the C++ programs share. With MPI, the even and the odd ranks form a communicator each if SPLIT is set.
#pragma once

#include <adios2.h>

#include <complex>
#include <cstdint>
#include <cstdlib>
#include <string>

struct World {
    int rank = 0, size = 1;
    std::string prefix;  // of this communicator's outputs

#if ADIOS2_USE_MPI
    MPI_Comm comm = MPI_COMM_WORLD;

    World() {
        int provided;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
        MPI_Comm_rank(comm, &rank);
        if (std::getenv("SPLIT")) {
            prefix = rank % 2 ? "odd-" : "even-";
            MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comm);
        }
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &size);
    }
    ~World() { MPI_Finalize(); }
    adios2::ADIOS adios() const { return adios2::ADIOS(MPI_COMM_WORLD); }
    adios2::Engine open(adios2::IO &io, const std::string &name, adios2::Mode mode) const { return io.Open(prefix + name, mode, comm); }
#else
    adios2::ADIOS adios() const { return adios2::ADIOS(); }
    adios2::Engine open(adios2::IO &io, const std::string &name, adios2::Mode mode) const { return io.Open(name, mode); }
#endif
};

// Calls a generic function with a zero of each type of number.
template <class Function>
void forEachType(Function f) {
    f(int8_t{}), f(int16_t{}), f(int32_t{}), f(int64_t{}), f(uint8_t{}), f(uint16_t{}), f(uint32_t{}), f(uint64_t{});
    f(float{}), f(double{}), f(std::complex<float>{}), f(std::complex<double>{});
}
