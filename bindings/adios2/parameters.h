// What an IO asks of its engine.
#pragma once

#include <adios2/core/IO.h>

#include <cstdint>
#include <string>

namespace sheaf_adios2 {

// The engine that the program asked for. They differ in when they take a put's data, and in which put wins.
enum class Format { BP3, BP4, BP5 };

struct Parameters {
    // Throws std::invalid_argument for a value that ADIOS2 would refuse too.
    Parameters(const adios2::core::IO &io, Format format, int ranks);

    // Returns how many of an output's steps an append keeps.
    int64_t stepsToKeep(int64_t stored) const;

    int files = 0;  // 0 if the program gives no number
    bool async = false;
    size_t minDeferredSize = 0;  // smaller deferred puts are as good as sync ones
    int64_t appendAfterSteps = -1;
};

// Returns an IO's parameter in lower case, or no text. The key must be in lower case too.
std::string parameter(const adios2::core::IO &io, const std::string &key);

// Returns a parameter or transport that only ADIOS2 can honour, or no text.
std::string unsupportedParameter(const adios2::core::IO &io);

}  // namespace sheaf_adios2
