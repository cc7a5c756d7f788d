#include "step.h"

#include <algorithm>

#include "operators.h"
#include "types.h"

namespace sheaf_adios2 {
namespace {

// Below this size, a copy costs less than a write of its own.
constexpr size_t kWriteAtOnce = 1 << 20;

const int64_t *numbers(const Dims &dims) {
    static_assert(sizeof(size_t) == sizeof(int64_t));
    return dims.empty() ? nullptr : reinterpret_cast<const int64_t *>(dims.data());
}

bool hasShape(Kind kind) { return kind == Kind::Global || kind == Kind::Joined; }

// Reports whether only the end of the step settles where a variable's blocks go, or which of them count.
bool staysUntilEnd(const Definition &definition) { return definition.kind == Kind::Joined || definition.lastPutWins; }

// A rank that has no cells may give its empty block any place.
void moveInside(Block &block, const Dims &shape) {
    for (size_t d = 0; d < shape.size(); d++) {
        block.start[d] = std::min(block.start[d], shape[d]);
        block.count[d] = std::min(block.count[d], shape[d] - block.start[d]);
    }
}

}  // namespace

void Step::begin(sheaf_handle writer) {
    writer_ = writer;
    lasting_.reset();
    transient_.reset();
    variables_.clear();
    positions_.clear();
    deferred_.clear();
    hasSpans_ = false;
}

void Step::add(PutCall put) {
    Block &block = put.block;
    if (put.lossyOperator && block.bytes > 0) {
        copy(block, put.definition);
        applyLoss(put, static_cast<std::byte *>(const_cast<void *>(block.data)));
    }
    const size_t position = find(std::move(put.definition));
    Variable &variable = variables_[position];
    if (block.bytes == 0) block.lifetime = Lifetime::Owned;
    if (variable.kind == Kind::Joined) variable.rows += block.count[joinedAxis(variable.shape)];
    if (variable.lastPutWins) variable.blocks.clear();

    const BlockIndex index{position, variable.blocks.size()};
    const Lifetime lifetime = block.lifetime;
    variable.blocks.push_back(std::move(block));
    if (lifetime == Lifetime::Span) variable.hasSpan = hasSpans_ = true;
    if (lifetime == Lifetime::Deferred) deferred_.push_back(index);
    if (lifetime == Lifetime::Call && release(index)) check(sheaf_flush(writer_));
}

size_t Step::find(Definition &&definition) {
    const auto [entry, isNew] = positions_.try_emplace(definition.name, variables_.size());
    if (isNew) {
        static_cast<Definition &>(variables_.emplace_back()) = std::move(definition);
        return entry->second;
    }
    Variable &variable = variables_[entry->second];
    if (variable.type != definition.type || variable.kind != definition.kind || variable.lastPutWins != definition.lastPutWins)
        throw Refusal(variable.name + " has two definitions in one step");
    reshape(variable, definition.shape);
    return entry->second;
}

void Step::reshape(Variable &variable, const Dims &shape) {
    if (shape == variable.shape) return;
    if (shape.size() != variable.shape.size() || joinedAxis(shape) != joinedAxis(variable.shape))
        throw Refusal(variable.name + " changes its axes during a step");
    if (variable.passed > 0) throw Refusal(variable.name + " changes its shape after some of the step's blocks were written");
    variable.shape = shape;
}

void Step::copy(Block &block, const Definition &definition) {
    std::byte *memory = (staysUntilEnd(definition) ? lasting_ : transient_).allocate(block.bytes);
    pack(block, sizeOf(definition.type), columnMajor_, memory);
    block.data = memory;
    block.memoryStart.clear();
    block.memoryCount.clear();
    block.lifetime = Lifetime::Owned;
}

// Ends the need for the program's memory. It returns true if that takes a flush.
bool Step::release(BlockIndex index) {
    Variable &variable = variables_[index.variable];
    Block &block = variable.blocks[index.block];
    // Blocks are stored in the order of the puts, so none may overtake a span.
    if (block.bytes < kWriteAtOnce || !variable.fixedShape || variable.hasSpan || inBackground_) {
        copy(block, variable);
        return false;
    }
    // Earlier deferred blocks of the variable are written with it.
    pass(variable, index.block + 1);
    return true;
}

void Step::releaseDeferred() {
    bool mustFlush = false;
    for (const BlockIndex index : deferred_)
        if (index.block >= variables_[index.variable].passed) mustFlush |= release(index);
    deferred_.clear();
    if (mustFlush) check(sheaf_flush(writer_));
}

void Step::writeEarly() {
    for (Variable &variable : variables_)
        if (!staysUntilEnd(variable) && !variable.hasSpan) pass(variable, variable.blocks.size());
    releaseDeferred();
    check(sheaf_flush(writer_));
    if (!hasSpans_) transient_.reset();
}

void Step::updateShapes(const adios2::core::IO &io) {
    for (Variable &variable : variables_) {
        if (variable.kind != Kind::Global || variable.fixedShape) continue;
        const auto defined = io.GetVariables().find(variable.name);
        if (defined != io.GetVariables().end() && defined->second->m_ShapeID == adios2::ShapeID::GlobalArray)
            reshape(variable, defined->second->m_Shape);
    }
}

bool Step::hasNews() const {
    return std::any_of(variables_.begin(), variables_.end(), [this](const Variable &variable) {
        if (variable.kind != Kind::Global) return variable.kind == Kind::Joined;
        const auto reported = reportedShapes_.find(variable.name);
        return reported == reportedShapes_.end() || reported->second != variable.shape;
    });
}

std::vector<Contribution> Step::report() {
    std::vector<Contribution> arrays;
    for (const Variable &variable : variables_) {
        if (!hasShape(variable.kind)) continue;
        arrays.push_back({variable.name, variable.shape, variable.rows});
        reportedShapes_[variable.name] = variable.shape;
    }
    return arrays;
}

void Step::finish(const std::vector<Join> &joins, int rank) {
    for (const Join &join : joins) {
        const auto position = positions_.find(join.name);
        if (position == positions_.end() || variables_[position->second].kind != Kind::Joined) continue;
        Variable &variable = variables_[position->second];
        const size_t axis = joinedAxis(variable.shape);
        variable.shape[axis] = join.starts.back();
        size_t next = join.starts[rank];
        for (Block &block : variable.blocks) {
            block.start[axis] = next;
            next += block.count[axis];
        }
    }
    for (Variable &variable : variables_) pass(variable, variable.blocks.size());
}

void Step::pass(Variable &variable, size_t end) {
    const char *name = cString(variable.name, "a variable's name");
    for (; variable.passed < end; variable.passed++) {
        Block &block = variable.blocks[variable.passed];
        if (block.bytes == 0) moveInside(block, variable.shape);
        if (variable.type == SHEAF_STRING) {
            check(sheaf_put_string(writer_, name, static_cast<const char *>(block.data)));
            continue;
        }
        if (block.compression != 0 || !compression_.empty()) {
            int &level = compression_[variable.name];
            if (level != block.compression) check(sheaf_set_compression(writer_, name, block.compression));
            level = block.compression;
        }
        check(sheaf_put_inside(writer_, name, variable.type, block.data, static_cast<int>(block.count.size()), numbers(variable.shape),
                               numbers(block.start), numbers(block.count), numbers(block.memoryCount), numbers(block.memoryStart),
                               columnMajor_ ? SHEAF_COLUMN_MAJOR : 0));
    }
}

}  // namespace sheaf_adios2
