// The value of an attribute, apart from the IO that defined it.
#pragma once

#include <adios2/core/IO.h>
#include <sheaf.h>

#include <string>
#include <vector>

namespace sheaf_adios2 {

struct Attribute {
    std::string name;
    int type = 0;
    bool isList = false;  // which a list of one number would not show
    std::string numbers;  // their bytes
    std::vector<std::string> texts;

    // Throws a Refusal for an attribute that Sheaf cannot store.
    static Attribute of(const adios2::core::AttributeBase &attribute, const adios2::core::IO &io);

    bool sameValue(const Attribute &other) const { return type == other.type && numbers == other.numbers && texts == other.texts; }
    void write(sheaf_handle writer) const;

    template <class Codec>
    void fields(Codec &codec) { codec(name, type, isList, numbers, texts); }
};

}  // namespace sheaf_adios2
