// One call of Put, apart from the variable, whose selection may change as soon as the call returns.
#pragma once

#include <adios2/core/IO.h>

#include <memory>
#include <string>
#include <vector>

#include "parameters.h"
#include "ranks.h"

namespace sheaf_adios2 {

using adios2::Dims;

enum class Kind { Value, Global, Joined, Local };

// What all blocks of a variable have in common in a step. Axes are in the program's order.
struct Definition {
    std::string name;
    int type = 0;
    Kind kind = Kind::Value;
    Dims shape;                // a joined array's has adios2::JoinedDim until the step ends
    bool fixedShape = false;   // the shape cannot change during the step
    bool lastPutWins = false;  // a rank's put replaces its earlier ones
};

// How long a block's data is the engine's to read.
enum class Lifetime {
    Call,      // until Put returns
    Deferred,  // until PerformPuts or EndStep returns
    Owned,     // until the step ends
    Span,      // the same, but the program may change it until then
};

struct Block {
    Dims start, count;
    Dims memoryStart, memoryCount;  // empty unless the block lies inside a larger array
    const void *data = nullptr;     // for a string, its characters and a NUL
    size_t bytes = 0;               // of the block alone
    Lifetime lifetime = Lifetime::Call;
    int compression = 0;
};

struct PutCall {
    // Throws a Refusal for a put that Sheaf cannot store.
    PutCall(adios2::core::VariableBase &variable, const void *data, const adios2::core::IO &io, Format format, const Ranks &ranks);

    Definition definition;
    Block block;
    adios2::DataType adiosType;
    std::shared_ptr<adios2::core::Operator> lossyOperator;
};

// Copies a block to target, without the cells around it.
void pack(const Block &block, size_t elementSize, bool columnMajor, std::byte *target);

}  // namespace sheaf_adios2
