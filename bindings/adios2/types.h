// ADIOS2's types in Sheaf's terms.
#pragma once

#include <adios2/core/IO.h>

#include "library.h"

namespace sheaf_adios2 {

// Returns the type of a variable or an attribute, or throws a Refusal that has its name.
inline int sheafType(adios2::DataType type, const adios2::core::IO &io, const std::string &name) {
    using adios2::DataType;
    // Python defines NumPy's int8 as char, and reads either type as int8.
    if (type == DataType::Char && io.m_HostLanguage == "Python") return SHEAF_INT8;
    switch (type) {
    case DataType::Int8: return SHEAF_INT8;
    case DataType::Int16: return SHEAF_INT16;
    case DataType::Int32: return SHEAF_INT32;
    case DataType::Int64: return SHEAF_INT64;
    case DataType::UInt8: return SHEAF_UINT8;
    case DataType::UInt16: return SHEAF_UINT16;
    case DataType::UInt32: return SHEAF_UINT32;
    case DataType::UInt64: return SHEAF_UINT64;
    case DataType::Float: return SHEAF_FLOAT32;
    case DataType::Double: return SHEAF_FLOAT64;
    case DataType::FloatComplex: return SHEAF_COMPLEX64;
    case DataType::DoubleComplex: return SHEAF_COMPLEX128;
    case DataType::String: return SHEAF_STRING;
    default: throw Refusal(name + " has the type " + adios2::ToString(type) + ", which Sheaf does not store");
    }
}

// Returns the bytes in a number of one of Sheaf's types.
inline size_t sizeOf(int type) {
    switch (type) {
    case SHEAF_INT8: case SHEAF_UINT8: return 1;
    case SHEAF_INT16: case SHEAF_UINT16: return 2;
    case SHEAF_INT32: case SHEAF_UINT32: case SHEAF_FLOAT32: return 4;
    case SHEAF_COMPLEX128: return 16;
    default: return 8;
    }
}

// Returns a string as libsheaf takes it, or throws a Refusal.
inline const char *cString(const std::string &text, const std::string &name) {
    if (text.find('\0') != std::string::npos) throw Refusal(name + " holds a NUL byte, which Sheaf's strings cannot");
    return text.c_str();
}

}  // namespace sheaf_adios2
