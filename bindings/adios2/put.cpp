#include "put.h"

#include <algorithm>
#include <cstring>

#include "types.h"

namespace sheaf_adios2 {
namespace {

using adios2::ShapeID;
using adios2::core::VariableBase;

void checkStorable(VariableBase &variable, const void *data) {
    // For data on a GPU this call also settles the variable's order of axes, so it comes first.
    if (variable.GetMemorySpace(data) != adios2::MemorySpace::Host)
        throw Refusal(variable.m_Name + " is in a GPU's memory, which Sheaf does not read");
#if ADIOS2_VERSION >= 21100
    if (!variable.m_WriteData) throw Refusal(variable.m_Name + " is to have statistics and no data, which BP3 cannot store");
#endif
    if (variable.m_Type == adios2::DataType::String && variable.m_ShapeID != ShapeID::GlobalValue)
        throw Refusal(variable.m_Name + " is a string for each rank, which Sheaf does not store");
}

// Readers see a local value as an array: in BP5 with a cell for each rank, and before that with one for each put.
void placeLocalValue(PutCall &put, Format format, const Ranks &ranks) {
    const bool byRank = format == Format::BP5;
    put.definition.kind = byRank ? Kind::Global : Kind::Joined;
    put.definition.shape = {byRank ? static_cast<size_t>(ranks.size) : adios2::JoinedDim};
    put.block.start = {static_cast<size_t>(ranks.rank)};
    put.block.count = {1};
}

void placeArray(PutCall &put, const VariableBase &variable) {
    put.block.count = variable.m_Count;
    if (variable.m_ShapeID == ShapeID::LocalArray) {
        put.definition.kind = Kind::Local;
        put.definition.fixedShape = true;
        return;
    }
    const bool joined = variable.m_ShapeID == ShapeID::JoinedArray;
    put.definition.kind = joined ? Kind::Joined : Kind::Global;
    put.definition.shape = variable.m_Shape;
    put.definition.fixedShape = !joined && variable.IsConstantDims();
    put.block.start = joined ? Dims(variable.m_Count.size()) : variable.m_Start;
    const size_t axes = variable.m_Shape.size();
    if (put.block.start.size() != axes || put.block.count.size() != axes)
        throw std::invalid_argument(variable.m_Name + ": the shape and the selection differ in their number of axes");
    if (joined && std::count(variable.m_Shape.begin(), variable.m_Shape.end(), adios2::JoinedDim) != 1)
        throw std::invalid_argument(variable.m_Name + ": the shape of a joined array must keep its JoinedDim");
}

void selectMemory(Block &block, const VariableBase &variable) {
    block.memoryCount = variable.m_MemoryCount;
    block.memoryStart = variable.m_MemoryStart;
    block.memoryStart.resize(block.count.size());  // a local array may have none
    bool inside = block.memoryCount.size() == block.count.size();
    for (size_t d = 0; inside && d < block.count.size(); d++)
        inside = block.count[d] <= block.memoryCount[d] && block.memoryStart[d] <= block.memoryCount[d] - block.count[d];
    if (!inside) throw std::invalid_argument(variable.m_Name + ": the block does not lie inside its memory selection");
}

}  // namespace

PutCall::PutCall(VariableBase &variable, const void *data, const adios2::core::IO &io, Format format, const Ranks &ranks)
    : adiosType(variable.m_Type) {
    checkStorable(variable, data);
    definition.name = variable.m_Name;
    definition.type = sheafType(variable.m_Type, io, variable.m_Name);
    definition.lastPutWins = variable.m_SingleValue && format == Format::BP5;
    if (definition.type == SHEAF_STRING) {
        const auto &text = *static_cast<const std::string *>(data);
        block.data = cString(text, variable.m_Name);
        block.bytes = text.size() + 1;
        return;
    }
    if (variable.m_ShapeID == ShapeID::LocalValue)
        placeLocalValue(*this, format, ranks);
    else if (variable.m_ShapeID != ShapeID::GlobalValue)
        placeArray(*this, variable);
    block.data = data;
    block.bytes = adios2::helper::GetTotalSize(block.count) * variable.m_ElementSize;

    if (variable.m_MemoryCount.empty() || block.bytes == 0) return;
    const bool columnMajor = io.m_ArrayOrder == adios2::ArrayOrdering::ColumnMajor;
    if (format == Format::BP5 && block.count.size() > 1 && columnMajor != (io.m_HostLanguage == "Fortran"))
        throw Refusal(variable.m_Name + " has a memory selection, which BP5 takes in the language's order of axes and not in the IO's");
    selectMemory(block, variable);
}

void pack(const Block &block, size_t elementSize, bool columnMajor, std::byte *target) {
    const auto *source = static_cast<const std::byte *>(block.data);
    if (block.memoryCount.empty()) {
        std::memcpy(target, source, block.bytes);
        return;
    }
    const size_t axes = block.count.size();
    const auto fastest = [&](size_t i) { return columnMajor ? i : axes - 1 - i; };
    const size_t rowBytes = block.count[fastest(0)] * elementSize;
    for (size_t row = 0; row < block.bytes / rowBytes; row++) {
        size_t offset = block.memoryStart[fastest(0)], stride = 1, rest = row;
        for (size_t i = 1; i < axes; i++) {
            const size_t d = fastest(i);
            stride *= block.memoryCount[fastest(i - 1)];
            offset += (block.memoryStart[d] + rest % block.count[d]) * stride;
            rest /= block.count[d];
        }
        std::memcpy(target + row * rowBytes, source + offset * elementSize, rowBytes);
    }
}

}  // namespace sheaf_adios2
