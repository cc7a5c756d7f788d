// Reading, listing and following. Threads may share a reader.
#ifndef SHEAF_READER_HPP
#define SHEAF_READER_HPP

#include <algorithm>
#include <optional>

#include "types.hpp"

namespace sheaf {

// A Selection narrows a read. An empty one takes all of a variable in the first step that holds it.
class Selection {
public:
    [[nodiscard]] Selection step(std::int64_t number) const { return with(&Selection::step_, number); }
    // One block, as a local array needs. A box and a stride then apply within that block.
    [[nodiscard]] Selection block(std::int64_t number) const { return with(&Selection::block_, number); }
    [[nodiscard]] Selection box(Dims start, Dims count) const {
        return with(&Selection::start_, std::move(start)).with(&Selection::count_, std::move(count));
    }
    // Every so many cells. The count of a box is then that of the cells taken.
    [[nodiscard]] Selection stride(Dims gaps) const { return with(&Selection::stride_, std::move(gaps)); }
    // The cells go to offset in a larger array of shape memory. The ghost cells around them are not touched.
    [[nodiscard]] Selection inside(Dims memory, Dims offset) const {
        return with(&Selection::memory_, std::move(memory)).with(&Selection::offset_, std::move(offset));
    }

private:
    friend class Reader;

    template <class T>
    Selection with(std::optional<T> Selection::*member, T value) const {
        Selection selection = *this;
        selection.*member = std::move(value);
        return selection;
    }

    std::optional<std::int64_t> step_, block_;
    std::optional<Dims> start_, count_, stride_, memory_, offset_;
};

struct AttributeInfo {
    int type;           // an element type of sheaf.h
    std::int64_t count; // of its numbers or strings
    bool is_list;       // tells a list of one element from a single value
};

namespace detail {

// Returns a step or block as C takes it. A negative one is refused, because C would take -1 for the default.
inline std::int64_t chosen(const std::string &name, std::optional<std::int64_t> number) {
    if (number && *number < 0) refuse(name, "steps and blocks count from 0, and not back from the last");
    return number.value_or(SHEAF_DEFAULT);
}

// Calls a function of sheaf.h that ends in a buffer, its capacity and the text's length.
template <class Function, class... Arguments>
std::string text_of(Function function, Arguments... arguments) {
    std::string text;
    std::int64_t length = 255, capacity = 0;
    while (length >= capacity) {
        capacity = length + 1;
        text.resize(static_cast<std::size_t>(capacity));
        check(function(arguments..., text.data(), capacity, &length));
    }
    text.resize(static_cast<std::size_t>(length));
    return text;
}

} // namespace detail

// A Reader is an output as it was when opened: finished, live or crashed, or ADIOS's own.
class Reader {
public:
    // Opens it in this process alone.
    explicit Reader(const std::string &path) { detail::check(sheaf_open_reader(detail::c_text(path), &handle_.id)); }
    // Opens it on all ranks of a communicator, which get the same steps, and then read and close without each other.
    Reader(const sheaf_communicator &communicator, const std::string &path, const Options &options = {}) {
        detail::Handle set = detail::prepare(&communicator, path, options);
        detail::check(sheaf_open_reader_on(&communicator, path.c_str(), set.id, &handle_.id));
    }
    // The same for the launcher's ranks.
    static Reader together(const std::string &path, const Options &options = {}) {
        Reader reader;
        detail::Handle set = detail::prepare(nullptr, path, options);
        detail::check(sheaf_open_together(path.c_str(), set.id, &reader.handle_.id));
        return reader;
    }

    int rank() const { return detail::place_of(handle()).first; }
    int size() const { return detail::place_of(handle()).second; }
    // This rank's share of an array. The shares tile it.
    Box share(const Dims &shape) const {
        Box box{shape, shape};
        detail::check(sheaf_share(handle(), static_cast<int>(shape.size()), shape.data(), box.start.data(), box.count.data()));
        return box;
    }

    std::int64_t steps() const { return detail::steps_of(handle()); }

    // The names of the variables, in order.
    std::vector<std::string> variables() const {
        sheaf_output_info info;
        detail::check(sheaf_inquire_output(handle(), &info));
        std::vector<std::string> names;
        for (std::int64_t i = 0; i < info.variables; i++) names.push_back(detail::text_of(sheaf_variable_name, handle(), i));
        return names;
    }

    // A variable's type, kind, number of axes and range.
    sheaf_variable_info inquire(const std::string &name) const {
        sheaf_variable_info info;
        detail::check(sheaf_inquire_variable(handle(), detail::c_text(name), &info));
        return info;
    }

    // Whether a variable describes the whole run, as a mesh does. Such a constant reads in every step.
    bool is_constant(const std::string &name) const {
        int constant = 0;
        detail::check(sheaf_is_constant(handle(), detail::c_text(name), &constant));
        return constant != 0;
    }

    // The numbers of the steps that hold a variable.
    std::vector<std::int64_t> steps(const std::string &name) const {
        std::int64_t count = inquire(name).steps;
        std::vector<std::int64_t> numbers(static_cast<std::size_t>(count));
        detail::check(sheaf_variable_steps(handle(), name.c_str(), numbers.data(), count, nullptr));
        return numbers;
    }

    // The shape of a global array in a step, by default the first that holds it.
    Dims shape(const std::string &name, std::optional<std::int64_t> step = {}) const {
        int axes = inquire(name).axes;
        Dims lengths;
        lengths.resize(static_cast<std::size_t>(axes));
        detail::check(sheaf_shape(handle(), name.c_str(), detail::chosen(name, step), axes, lengths.data()));
        return lengths;
    }

    // A step's blocks, by rank and then in the order written.
    std::vector<Box> blocks(const std::string &name, std::optional<std::int64_t> step = {}) const {
        std::int64_t count = 0;
        detail::check(sheaf_count_blocks(handle(), detail::c_text(name), detail::chosen(name, step), &count));
        std::vector<Box> boxes;
        for (std::int64_t i = 0; i < count; i++) boxes.push_back(block_box(name, step, i));
        return boxes;
    }

    // Fills an array that has the variable's type, and exactly as many elements as the selection or its memory shape.
    template <class Array>
    void read_into(const std::string &name, Array &&array, const Selection &selection = {}) const {
        auto axes = static_cast<std::size_t>(inquire(name).axes);
        auto list = [&](const char *what, const std::optional<Dims> &numbers) {
            return numbers ? detail::c_list(name, what, *numbers, axes) : nullptr;
        };
        auto call = [&](auto function, auto... extent) {
            detail::check(function(handle(), name.c_str(), detail::chosen(name, selection.step_), detail::chosen(name, selection.block_),
                                   static_cast<int>(axes), list("start", selection.start_), list("count", selection.count_),
                                   list("stride", selection.stride_), type_of<detail::Element<Array>>(), std::data(array), extent...));
        };
        if (!selection.memory_) return call(sheaf_read, static_cast<std::int64_t>(std::size(array)));
        detail::check_size(name, std::size(array), *selection.memory_);
        call(sheaf_read_inside, list("memory", selection.memory_), list("offset", selection.offset_));
    }

    // Returns the selected cells of a variable of type T. Any ghost cells are zero.
    template <class T>
    std::vector<T> read(const std::string &name, const Selection &selection = {}) const {
        std::int64_t cells = detail::cells_in(name, extent(name, selection)), limit = 0;
        detail::check(sheaf_memory_limit(&limit));
        // A sparse array can be far larger than its file, and filling it would get the process killed.
        if (cells > limit / static_cast<std::int64_t>(sizeof(T)))
            detail::refuse(name, "the selection is larger than the memory that this process may use: read it by boxes");
        std::vector<T> array(static_cast<std::size_t>(cells));
        read_into(name, array, selection);
        return array;
    }

    // Returns a scalar, which is a number or a std::string.
    template <class T>
    T value(const std::string &name, const Selection &selection = {}) const {
        if constexpr (std::is_same_v<T, std::string>) {
            return detail::text_of(sheaf_read_string, handle(), detail::c_text(name), detail::chosen(name, selection.step_),
                                   detail::chosen(name, selection.block_));
        } else {
            T number{};
            read_into(name, Span<T>(&number, 1), selection);
            return number;
        }
    }

    // The names of the attributes, in order: all of them, or those that have a value in a step.
    std::vector<std::string> attributes(std::optional<std::int64_t> step = {}) const {
        std::int64_t at = detail::chosen("attributes", step), count = 0;
        detail::check(sheaf_count_attributes_at(handle(), at, &count));
        std::vector<std::string> names;
        for (std::int64_t i = 0; i < count; i++) names.push_back(detail::text_of(sheaf_attribute_name_at, handle(), at, i));
        return names;
    }

    AttributeInfo inquire_attribute(const std::string &name, std::optional<std::int64_t> step = {}) const {
        AttributeInfo info{};
        int is_list = 0;
        detail::check(sheaf_inquire_attribute_at(handle(), detail::c_text(name), detail::chosen(name, step), &info.type, &info.count, &is_list));
        info.is_list = is_list != 0;
        return info;
    }

    // Returns an attribute's last value, or that in a step, as a number, a std::string, or a std::vector of either.
    template <class T>
    T attribute(const std::string &name, std::optional<std::int64_t> step = {}) const {
        if constexpr (std::is_same_v<T, std::string> || !detail::is_array<T>) {
            std::vector<T> list = attribute<std::vector<T>>(name, step);
            if (list.size() != 1) detail::refuse(name, "it has " + std::to_string(list.size()) + " elements, which need a std::vector");
            return list[0];
        } else {
            std::int64_t count = inquire_attribute(name, step).count, at = detail::chosen(name, step);
            T list;
            if constexpr (std::is_same_v<detail::Element<T>, std::string>) {
                for (std::int64_t i = 0; i < count; i++)
                    list.push_back(detail::text_of(sheaf_read_attribute_string_at, handle(), name.c_str(), at, i));
            } else {
                list.resize(static_cast<std::size_t>(count));
                detail::check(sheaf_read_attribute_at(handle(), name.c_str(), at, type_of<detail::Element<T>>(), list.data(), count));
            }
            return list;
        }
    }

    // The handle for the calls of sheaf.h, other than sheaf_close.
    sheaf_handle handle() const { return handle_.id; }

private:
    friend class Follower;
    Reader() = default;

    Box block_box(const std::string &name, std::optional<std::int64_t> step, std::int64_t block) const {
        sheaf_block_info info;
        detail::check(sheaf_inquire_block(handle(), name.c_str(), detail::chosen(name, step), detail::chosen(name, block), &info));
        Box box;
        box.start.assign(info.start, info.start + info.axes);
        box.count.assign(info.count, info.count + info.axes);
        return box;
    }

    // Returns the shape of the array that a selection fills.
    Dims extent(const std::string &name, const Selection &selection) const {
        if (selection.memory_) return *selection.memory_;
        if (selection.count_) return *selection.count_;
        bool in_block = inquire(name).kind == SHEAF_LOCAL || selection.block_;
        Dims whole = in_block ? block_box(name, selection.step_, selection.block_.value_or(0)).count : shape(name, selection.step_);
        if (!selection.stride_) return whole;
        const std::int64_t *gaps = detail::c_list(name, "stride", *selection.stride_, whole.size());
        // The library refuses a stride below 1.
        for (std::size_t d = 0; d < whole.size(); d++)
            if (whole[d] > 0) whole[d] = (whole[d] - 1) / std::max<std::int64_t>(gaps[d], 1) + 1;
        return whole;
    }

    detail::Handle handle_;
};

// A Follower is a reader of the steps that next has seen. The output need not exist yet.
class Follower : public Reader {
public:
    explicit Follower(const std::string &path) { detail::check(sheaf_follow(detail::c_text(path), &handle_.id)); }

    // Waits for a step, and returns its number, or nothing once every rank has closed the output. It throws
    // SHEAF_WRITERS_GONE if the job ends otherwise, and SHEAF_NO_STEP if the time runs out. A negative time has no limit.
    std::optional<std::int64_t> next(double seconds = -1) {
        std::int64_t step = 0;
        int status = sheaf_next_step(handle(), seconds, &step);
        if (status == SHEAF_FINISHED) return std::nullopt;
        detail::check(status);
        return step;
    }
};

} // namespace sheaf

#endif
