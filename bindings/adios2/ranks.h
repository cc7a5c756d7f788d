// Collective calls on ADIOS2's communicator, which needs no MPI of ours.
#pragma once

#include <adios2/helper/adiosComm.h>
#include <sheaf.h>

#include <functional>
#include <string>
#include <vector>

namespace sheaf_adios2 {

class Ranks {
public:
    explicit Ranks(const adios2::helper::Comm &comm) : rank(comm.Rank()), size(comm.Size()), comm_(comm) {}

    const int rank, size;
    bool isRoot() const { return rank == 0; }

    // Returns the bitwise OR of all ranks' flags.
    unsigned combine(unsigned flags) const;

    // Returns all ranks' messages on rank 0, and none elsewhere.
    std::vector<std::string> gather(const std::string &message) const;

    // Returns rank 0's message.
    std::string broadcast(const std::string &message) const;

    // Does some work for an output on rank 0 alone. All ranks get its result, or throw its error.
    std::string onRoot(const std::string &path, const std::function<std::string()> &work) const;

    // The result is valid for as long as ADIOS2's communicator.
    sheaf_communicator forSheaf() const;

private:
    const adios2::helper::Comm &comm_;
};

}  // namespace sheaf_adios2
