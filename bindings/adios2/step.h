// One rank's blocks of a step, from Put until libsheaf has them.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "arena.h"
#include "ledger.h"
#include "put.h"

namespace sheaf_adios2 {

// A Step holds blocks back, since an array's shape may not be known until the step ends. It copies a block only if
// the program is about to get its memory back, and the block cannot be written at once.
class Step {
public:
    // With inBackground, no put waits for the disk.
    Step(bool columnMajor, bool inBackground) : columnMajor_(columnMajor), inBackground_(inBackground) {}

    void begin(sheaf_handle writer);

    // Returns memory that lasts until the next step begins.
    std::byte *allocate(size_t bytes) { return lasting_.allocate(bytes); }

    void add(PutCall put);

    // Lets the program reuse the memory of its deferred puts.
    void releaseDeferred();

    // Does so too, and writes what can be written, to free the copies.
    void writeEarly();

    // Gives each global array the shape that its variable has now.
    void updateShapes(const adios2::core::IO &io);

    // Reports whether rank 0 must hear of this step's arrays: one is joined, new or reshaped.
    bool hasNews() const;
    std::vector<Contribution> report();

    // Passes all blocks to libsheaf. They must stay as they are until its step has ended.
    void finish(const std::vector<Join> &joins, int rank);

private:
    struct Variable : Definition {
        std::vector<Block> blocks;  // in the order of the puts
        size_t passed = 0;          // how many of them libsheaf has
        size_t rows = 0;            // along the joined axis
        bool hasSpan = false;
    };
    struct BlockIndex {
        size_t variable, block;
    };

    size_t find(Definition &&definition);
    void reshape(Variable &variable, const Dims &shape);
    void copy(Block &block, const Definition &definition);
    bool release(BlockIndex index);
    void pass(Variable &variable, size_t end);

    const bool columnMajor_, inBackground_;
    sheaf_handle writer_ = 0;
    Arena lasting_;
    Arena transient_;  // for the copies that writeEarly frees
    std::vector<Variable> variables_;
    std::unordered_map<std::string, size_t> positions_;  // in variables_
    std::vector<BlockIndex> deferred_;
    bool hasSpans_ = false;

    // These last from step to step.
    std::unordered_map<std::string, Dims> reportedShapes_;
    std::unordered_map<std::string, int> compression_;
};

}  // namespace sheaf_adios2
