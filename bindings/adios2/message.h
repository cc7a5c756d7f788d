// The bytes that ranks send each other. All ranks run the same build, so numbers keep their native form.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace sheaf_adios2 {

// Encoder and Decoder take numbers, strings, vectors, and structs whose method fields(codec) lists their members.
class Encoder {
public:
    template <class... T>
    void operator()(T &...values) { (add(values), ...); }

    std::string bytes;

private:
    template <class T>
    void add(T &value) {
        if constexpr (std::is_scalar_v<T>)
            bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
        else
            value.fields(*this);
    }
    void add(std::string &text) {
        size_t size = text.size();
        add(size);
        bytes += text;
    }
    template <class T>
    void add(std::vector<T> &list) {
        size_t size = list.size();
        add(size);
        for (T &element : list) add(element);
    }
};

class Decoder {
public:
    explicit Decoder(std::string_view bytes) : rest_(bytes) {}

    template <class... T>
    void operator()(T &...values) { (take(values), ...); }

private:
    template <class T>
    void take(T &value) {
        if constexpr (std::is_scalar_v<T>)
            std::memcpy(&value, next(sizeof value).data(), sizeof value);
        else
            value.fields(*this);
    }
    void take(std::string &text) { text = next(takeSize()); }
    template <class T>
    void take(std::vector<T> &list) {
        list.resize(takeSize());
        for (T &element : list) take(element);
    }

    size_t takeSize() {
        size_t size = 0;
        take(size);
        return size;
    }
    std::string_view next(size_t size) {
        const std::string_view bytes = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return bytes;
    }

    std::string_view rest_;
};

template <class T>
std::string encode(T value) {
    Encoder encoder;
    encoder(value);
    return std::move(encoder.bytes);
}

template <class T>
T decode(std::string_view bytes) {
    T value{};
    Decoder decoder(bytes);
    decoder(value);
    return value;
}

}  // namespace sheaf_adios2
