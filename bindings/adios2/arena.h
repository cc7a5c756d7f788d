// Memory for the blocks that a step copies.
#pragma once

#include <sys/mman.h>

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
        if (active_ == 0 || size > sizeOf(chunks_[active_ - 1]) - used_) beginChunk(size);
        std::byte *memory = chunks_[active_ - 1].get() + used_;
        used_ += size;
        return memory;
    }

    void reset() { active_ = 0; }

private:
    static constexpr size_t kAlignment = 64;  // that of payloads in the file, which makes writing fastest
    static constexpr size_t kLeastChunk = 4 << 20;

    // Chunks are mapped, since malloc does not reuse aligned blocks well, and a program may open thousands of outputs.
    struct Unmap {
        size_t size;
        void operator()(std::byte *memory) const { munmap(memory, size); }
    };
    using Chunk = std::unique_ptr<std::byte, Unmap>;

    static size_t sizeOf(const Chunk &chunk) { return chunk ? chunk.get_deleter().size : 0; }

    void beginChunk(size_t size) {
        size = std::max(size, kLeastChunk);
        if (active_ == chunks_.size()) chunks_.emplace_back(nullptr, Unmap{0});
        Chunk &chunk = chunks_[active_];
        // Replacing a chunk that is far too large bounds the total when large blocks move about.
        if (sizeOf(chunk) < size || sizeOf(chunk) / 2 > size) {
            chunk.reset();
            void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (memory == MAP_FAILED) throw std::bad_alloc();
            chunk = Chunk(static_cast<std::byte *>(memory), Unmap{size});
        }
        active_++;
        used_ = 0;
    }

    std::vector<Chunk> chunks_;
    size_t active_ = 0;  // the chunks in use
    size_t used_ = 0;    // the bytes in use in the last of those
};

}  // namespace sheaf_adios2
