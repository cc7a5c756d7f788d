// What the writer and the reader share: errors, arrays, lists of indices and options.
#ifndef SHEAF_TYPES_HPP
#define SHEAF_TYPES_HPP

#include <sheaf.h>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>
#if __cplusplus >= 202002L
#include <span>
#endif

namespace sheaf {

class Error : public std::runtime_error {
public:
    Error(int status, const std::string &message) : std::runtime_error(message), status_(status) {}
    // A status of sheaf.h, such as SHEAF_EXISTS.
    int status() const noexcept { return status_; }

private:
    int status_;
};

// A Span makes an array of a pointer and a size, for a program that has no std::span.
template <class T>
class Span {
public:
    Span(T *data, std::size_t size) : data_(data), size_(size) {}
    T *data() const { return data_; }
    std::size_t size() const { return size_; }

private:
    T *data_;
    std::size_t size_;
};

// Dims has a number for each axis. Make it of integers of any types in braces, or of a range of them.
class Dims : public std::vector<std::int64_t> {
public:
    // An Index takes a std::size_t too, which braces would refuse to narrow.
    struct Index {
        template <class T, class = std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>>>
        Index(T number) : value(static_cast<std::int64_t>(number)) {}
        std::int64_t value;
    };

    Dims() = default;
    Dims(std::initializer_list<Index> numbers) {
        for (Index number : numbers) push_back(number.value);
    }
    template <class Range, class = decltype(Index(*std::begin(std::declval<const Range &>())))>
    Dims(const Range &numbers) {
        for (Index number : numbers) push_back(number.value);
    }
};

// A Box is count[d] cells from start[d] along each axis d.
struct Box {
    Dims start, count;
};

// An Option is one of sheaf.h's, such as {"keep", 3}, {"durable", true} or {"lease", "30s"}.
struct Option {
    Option(std::string key, std::string text) : name(std::move(key)), value(std::move(text)) {}
    template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
    Option(std::string key, T number) : Option(std::move(key), std::to_string(number)) {}
    std::string name, value;
};
using Options = std::vector<Option>;

// Returns the element type of sheaf.h for a number of type T, such as SHEAF_FLOAT64 for double.
template <class T>
constexpr int type_of() {
    if constexpr (std::is_same_v<T, float>) return SHEAF_FLOAT32;
    else if constexpr (std::is_same_v<T, double>) return SHEAF_FLOAT64;
    else if constexpr (std::is_same_v<T, std::complex<float>>) return SHEAF_COMPLEX64;
    else if constexpr (std::is_same_v<T, std::complex<double>>) return SHEAF_COMPLEX128;
    else {
        static_assert(std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8,
                      "BP holds integers of 8 to 64 bits, float, double, and complex numbers of those two");
        // Plain char is signed on some processors only, and must be the same type in every output.
        constexpr bool is_signed = std::is_signed_v<T> || std::is_same_v<T, char>;
        if constexpr (sizeof(T) == 1) return is_signed ? SHEAF_INT8 : SHEAF_UINT8;
        else if constexpr (sizeof(T) == 2) return is_signed ? SHEAF_INT16 : SHEAF_UINT16;
        else if constexpr (sizeof(T) == 4) return is_signed ? SHEAF_INT32 : SHEAF_UINT32;
        else return is_signed ? SHEAF_INT64 : SHEAF_UINT64;
    }
}

namespace detail {

template <class Array>
using Element = std::remove_const_t<std::remove_pointer_t<decltype(std::data(std::declval<Array &>()))>>;

template <class T, class = void>
inline constexpr bool is_array = false;
template <class T>
inline constexpr bool is_array<T, std::void_t<Element<T>>> = true;

// A view refers to cells that it does not own, so they outlive a temporary view.
template <class T>
inline constexpr bool is_view = false;
template <class T>
inline constexpr bool is_view<Span<T>> = true;
#if __cplusplus >= 202002L
template <class T, std::size_t extent>
inline constexpr bool is_view<std::span<T, extent>> = true;
#endif

template <class T>
inline constexpr bool is_text = std::is_constructible_v<std::string, const T &>;

inline void check(int status) {
    if (status != SHEAF_OK) throw Error(status, sheaf_error_message());
}

[[noreturn]] inline void refuse(const std::string &name, const std::string &why) {
    throw Error(SHEAF_BAD_ARGUMENT, name + ": " + why);
}

// C would cut a string short at a NUL.
inline const char *c_text(const std::string &text) {
    if (text.find('\0') != std::string::npos) refuse(text.c_str(), "a name, a path or a string cannot hold NUL");
    return text.c_str();
}

// Copies a string of any type. An array of char ends at its first NUL, or else with its last element.
template <class T>
std::string string_of(const std::string &name, const T &text) {
    if constexpr (std::is_array_v<T>) {
        return std::string(std::begin(text), std::find(std::begin(text), std::end(text), '\0'));
    } else {
        if constexpr (std::is_pointer_v<T>) {
            if (text == nullptr) refuse(name, "the string is a null pointer");
        }
        return std::string(text);
    }
}

inline std::string listed(const Dims &numbers) {
    std::string text;
    for (std::int64_t number : numbers) text += (text.empty() ? "" : " ") + std::to_string(number);
    return "[" + text + "]";
}

// Returns a list as C takes it. C cannot check its length.
inline const std::int64_t *c_list(const std::string &name, const char *what, const Dims &numbers, std::size_t axes) {
    if (numbers.size() != axes)
        refuse(name, std::string("the ") + what + " is " + listed(numbers) + ", but the number of axes is " + std::to_string(axes));
    return numbers.data();
}

inline std::int64_t cells_in(const std::string &name, const Dims &shape) {
    std::int64_t cells = 1;
    for (std::int64_t length : shape) {
        if (length < 0 || (length > 0 && cells > std::numeric_limits<std::int64_t>::max() / length))
            refuse(name, "no array has the shape " + listed(shape));
        cells *= length;
    }
    return cells;
}

inline void check_size(const std::string &name, std::size_t size, const Dims &shape) {
    std::int64_t cells = cells_in(name, shape);
    if (size != static_cast<std::uint64_t>(cells))
        refuse(name, "the array has " + std::to_string(size) + " elements, and the shape " + listed(shape) + " needs " + std::to_string(cells));
}

// A Handle closes one of the library's handles, and ignores a failure. Only a writer's close can lose anything.
class Handle {
public:
    Handle() = default;
    Handle(Handle &&other) noexcept : id(std::exchange(other.id, 0)) {}
    Handle &operator=(Handle other) noexcept {
        std::swap(id, other.id);
        return *this;
    }
    ~Handle() {
        if (id != 0) sheaf_close(id);
    }
    sheaf_handle id = 0;
};

// Checks the arguments of an open, and returns its options. If it fails, the other ranks hear why,
// because they would otherwise wait for this one.
inline Handle prepare(const sheaf_communicator *communicator, const std::string &path, const Options &options) {
    try {
        c_text(path);
        Handle set;
        check(sheaf_options(&set.id));
        for (const Option &option : options) check(sheaf_set_option(set.id, c_text(option.name), c_text(option.value)));
        return set;
    } catch (const std::exception &error) {
        if (communicator) sheaf_decline_open(communicator, error.what());
        throw;
    }
}

inline std::int64_t steps_of(sheaf_handle handle) {
    std::int64_t steps = 0;
    check(sheaf_steps(handle, &steps));
    return steps;
}

inline std::pair<int, int> place_of(sheaf_handle handle) {
    std::pair<int, int> place;
    check(sheaf_place(handle, &place.first, &place.second));
    return place;
}

} // namespace detail
} // namespace sheaf

#endif
