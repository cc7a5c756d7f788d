#include "attribute.h"

#include "types.h"

namespace sheaf_adios2 {
namespace {

template <class T>
const T *elementsOf(const adios2::core::AttributeBase &attribute) {
    const auto &typed = static_cast<const adios2::core::Attribute<T> &>(attribute);
    return typed.m_IsSingleValue ? &typed.m_DataSingleValue : typed.m_DataArray.data();
}

}  // namespace

Attribute Attribute::of(const adios2::core::AttributeBase &attribute, const adios2::core::IO &io) {
    Attribute copy;
    copy.name = attribute.m_Name;
    copy.type = sheafType(attribute.m_Type, io, "the attribute " + copy.name);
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
