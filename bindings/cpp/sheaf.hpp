// Sheaf's C++ interface: write, append to, read, list and follow ADIOS BP outputs.
//
// It is all inline over sheaf.h, which documents the options and the statuses, and it needs C++17.
// A failure throws sheaf::Error. An array is any contiguous range of numbers, such as a std::vector,
// a std::array or a std::span, and its size is checked. Arrays are row-major, and indices count from 0.
#ifndef SHEAF_HPP
#define SHEAF_HPP

#include "sheaf/reader.hpp"
#include "sheaf/writer.hpp"

#endif
