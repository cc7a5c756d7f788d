// Memory for the blocks that a step copies.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <vector>

namespace sheaf_adios2 {

// An Arena keeps its memory from step to step, so that only the first step pays for page faults.
class Arena {
public:
    // The memory stays where it is until reset.
    std::byte *allocate(size_t size) {
        size = (size + kAlignment - 1) / kAlignment * kAlignment;
        if (active_ == 0 || size > chunks_[active_ - 1].size - used_) beginChunk(size);
        std::byte *memory = chunks_[active_ - 1].memory.get() + used_;
        used_ += size;
        return memory;
    }

    void reset() { active_ = 0; }

private:
    static constexpr size_t kAlignment = 64;  // that of payloads in the file, which makes writing fastest
    static constexpr size_t kLeastChunk = 4 << 20;

    struct Free {
        void operator()(std::byte *memory) const { operator delete(memory, std::align_val_t{kAlignment}); }
    };
    struct Chunk {
        std::unique_ptr<std::byte, Free> memory;
        size_t size = 0;
    };

    void beginChunk(size_t size) {
        size = std::max(size, kLeastChunk);
        if (active_ == chunks_.size()) chunks_.emplace_back();
        Chunk &chunk = chunks_[active_];
        // Replacing a chunk that is far too large bounds the total when large blocks move about.
        if (chunk.size < size || chunk.size / 2 > size) {
            chunk = {};
            chunk.memory.reset(static_cast<std::byte *>(operator new(size, std::align_val_t{kAlignment})));
            chunk.size = size;
        }
        active_++;
        used_ = 0;
    }

    std::vector<Chunk> chunks_;
    size_t active_ = 0;  // the chunks in use
    size_t used_ = 0;    // the bytes in use in the last of those
};

}  // namespace sheaf_adios2
