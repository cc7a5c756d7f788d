#include "operators.h"

#include <algorithm>
#include <cstdlib>

#include "types.h"

namespace sheaf_adios2 {
namespace {

int bloscLevel(adios2::core::Operator &blosc) {
    for (const auto &[key, value] : blosc.GetParameters())
        if (key == "clevel" || key == "compression_level") return std::clamp(std::atoi(value.c_str()), 0, 9);
    return 1;
}

}  // namespace

bool adoptOperator(PutCall &put, const adios2::core::VariableBase &variable) {
    if (variable.m_Operations.size() > 1) throw Refusal(variable.m_Name + " has several operators, and Sheaf follows only one");
    const auto &operation = variable.m_Operations.front();
    const std::string &name = operation->m_TypeString;
    // Sheaf compresses in Blosc's format, which only a reader of Blosc is sure to have.
    if (name == "blosc") {
        put.block.compression = bloscLevel(*operation);
        return true;
    }
    if (name == "zfp")
        put.lossyOperator = operation;
    else if (name != "bzip2" && name != "png" && name != "null")
        throw Refusal(variable.m_Name + " has the operator " + name + ", which Sheaf cannot follow");
    return false;
}

void applyLoss(const PutCall &put, std::byte *cells) {
    const Block &block = put.block;
    const size_t elementSize = sizeOf(put.definition.type);
    adios2::core::Operator &lossy = *put.lossyOperator;
    // zfp pads each axis to a multiple of 4.
    Dims padded = block.count;
    for (size_t &length : padded) length = (length + 3) / 4 * 4;
    // Noise makes a block grow a little, and the stream has a header.
    std::vector<char> encoded(2 * adios2::helper::GetTotalSize(padded) * elementSize + 4096);
    auto *data = reinterpret_cast<char *>(cells);
    const size_t size = lossy.Operate(data, block.start, block.count, put.adiosType, encoded.data());
    if (size > 0) lossy.InverseOperate(encoded.data(), size, data);
}

}  // namespace sheaf_adios2
