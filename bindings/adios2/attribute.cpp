#include "attribute.h"

#include <cmath>

#include "types.h"

namespace sheaf_adios2 {
namespace {

template <class T>
const T *elementsOf(const adios2::core::AttributeBase &attribute) {
    const auto &typed = static_cast<const adios2::core::Attribute<T> &>(attribute);
    return typed.m_IsSingleValue ? &typed.m_DataSingleValue : typed.m_DataArray.data();
}

// Returns the bytes of an attribute of long doubles as doubles, or throws a Refusal if that would change a value.
// openPMD-api stores the floats of a Python program as long doubles.
std::string narrow(const adios2::core::AttributeBase &attribute, size_t count) {
    const long double *wide = elementsOf<long double>(attribute);
    const std::vector<double> narrowed(wide, wide + count);
    for (size_t i = 0; i < count; i++)
        if (narrowed[i] != wide[i] && !std::isnan(wide[i]))
            throw Refusal("the attribute " + attribute.m_Name + " has a long double that is no double, which Sheaf does not store");
    return {reinterpret_cast<const char *>(narrowed.data()), count * sizeof(double)};
}

}  // namespace

Attribute Attribute::of(const adios2::core::AttributeBase &attribute, const adios2::core::IO &io) {
    Attribute copy;
    copy.name = attribute.m_Name;
    const bool isWide = attribute.m_Type == adios2::DataType::LongDouble;
    copy.type = sheafType(isWide ? adios2::DataType::Double : attribute.m_Type, io, "the attribute " + copy.name);
    copy.isList = !attribute.m_IsSingleValue;
    const size_t count = copy.isList ? attribute.m_Elements : 1;
    if (count == 0) throw Refusal("the attribute " + copy.name + " has no elements, which BP3 cannot store");
    if (copy.type == SHEAF_STRING) {
        const std::string *texts = elementsOf<std::string>(attribute);
        copy.texts.assign(texts, texts + count);
        if (copy.isList) copy.type = SHEAF_STRING_ARRAY;
    }
#define COPY_NUMBERS(T)                                       \
    if (attribute.m_Type == adios2::helper::GetDataType<T>()) \
        copy.numbers.assign(reinterpret_cast<const char *>(elementsOf<T>(attribute)), count * sizeof(T));
    ADIOS2_FOREACH_PRIMITIVE_STDTYPE_1ARG(COPY_NUMBERS)
#undef COPY_NUMBERS
    if (isWide) copy.numbers = narrow(attribute, count);
    return copy;
}

void Attribute::write(sheaf_handle writer) const {
    std::vector<const char *> pointers;
    for (const std::string &text : texts) pointers.push_back(cString(text, "the attribute " + name));
    if (type == SHEAF_STRING)
        check(sheaf_set_attribute(writer, name.c_str(), type, pointers[0], 1));
    else if (type == SHEAF_STRING_ARRAY)
        check(sheaf_set_attribute(writer, name.c_str(), type, pointers.data(), pointers.size()));
    else if (isList)
        check(sheaf_set_attribute_list(writer, name.c_str(), type, numbers.data(), numbers.size() / sizeOf(type)));
    else
        check(sheaf_set_attribute(writer, name.c_str(), type, numbers.data(), 1));
}

}  // namespace sheaf_adios2
