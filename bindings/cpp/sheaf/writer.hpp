// Writing. All ranks open an output, end the same number of steps, and close it.
#ifndef SHEAF_WRITER_HPP
#define SHEAF_WRITER_HPP

#include <cstdio>
#include <exception>
#include <memory>
#include <optional>

#include "types.hpp"

namespace sheaf {

enum class Mode { create = SHEAF_CREATE, replace = SHEAF_REPLACE, append = SHEAF_APPEND };

// A Layout says where a block belongs, and how it lies in memory.
class Layout {
public:
    // A block of count cells at start, in an array of the given shape.
    static Layout global(Dims shape, Dims start, Dims count) {
        Layout layout = local(std::move(count));
        layout.shape_ = std::move(shape);
        layout.start_ = std::move(start);
        return layout;
    }
    // Rows that are stacked with those of the other ranks.
    static Layout joined(Dims count) { return Layout(std::move(count), SHEAF_JOINED); }
    // An array of this rank alone.
    static Layout local(Dims count) { return Layout(std::move(count), 0); }

    // The block begins at offset in a larger array of shape memory, as it does inside ghost cells.
    [[nodiscard]] Layout inside(Dims memory, Dims offset) const {
        Layout layout = *this;
        layout.memory_ = std::move(memory);
        layout.offset_ = std::move(offset);
        return layout;
    }
    // The first axis varies fastest, as in Fortran. Readers see the axes reversed.
    [[nodiscard]] Layout column_major() const {
        Layout layout = *this;
        layout.flags_ |= SHEAF_COLUMN_MAJOR;
        return layout;
    }

private:
    friend class Step;
    Layout(Dims count, int flags) : count_(std::move(count)), flags_(flags) {}

    Dims count_;
    std::optional<Dims> shape_, start_, memory_, offset_;
    int flags_;
};

namespace detail {

// A Job is what a writer shares with its step, so that either may be moved or destroyed first.
struct Job {
    sheaf_handle handle = 0; // 0 once it is closed or aborted
    std::string path;
    std::string aborted; // why, if it was
    bool in_step = false;
    // True while a writer that replaces or rewinds has begun no step: a close would then drop the old steps.
    // After a step has begun, the library keeps the old steps until a new one is acknowledged.
    bool close_drops_steps = false;

    void check_not_aborted() const {
        if (!aborted.empty()) throw Error(SHEAF_ABORTED, path + ": the writer was aborted: " + aborted);
    }

    sheaf_handle id() const {
        check_not_aborted();
        if (handle == 0) throw Error(SHEAF_BAD_HANDLE, path + ": the writer is closed");
        return handle;
    }

    void abort(const char *why) noexcept {
        if (handle == 0) return;
        sheaf_abort(std::exchange(handle, 0), why);
        aborted = *why ? why : "it gave no reason";
    }

    // Aborts from a destructor, and prints the reason unless an exception will report the failure.
    void abandon(const char *why, bool unwinding) noexcept {
        if (handle != 0 && !unwinding) std::fprintf(stderr, "sheaf: %s: the writer is aborted: %s\n", path.c_str(), why);
        abort(why);
    }
};

// A Scope tells whether an exception is destroying its owner. It ignores exceptions that were thrown before it was made.
class Scope {
public:
    bool unwinding() const noexcept { return std::uncaught_exceptions() > exceptions_; }

private:
    int exceptions_ = std::uncaught_exceptions();
};

// Returns false if a wait has timed out, and throws any other failure.
inline bool waited(int status) {
    if (status != SHEAF_PENDING) check(status);
    return status == SHEAF_OK;
}

} // namespace detail

// A Pending is a step on its way to being acknowledged. It may be dropped, and may outlive its writer.
class Pending {
public:
    // Returns once the step is acknowledged, or throws why it is not.
    void wait() const { detail::check(sheaf_wait_step(handle_.id, -1)); }
    // The same, but returns false if the time runs out first.
    [[nodiscard]] bool wait_for(double seconds) const { return detail::waited(sheaf_wait_step(handle_.id, seconds > 0 ? seconds : 0)); }

private:
    friend class Step;
    detail::Handle handle_;
};

// A Step is a step being written. Only end or end_async commits it.
//
// If it is destroyed before that, as by an exception or an early return, it may be half written. So it is
// discarded, and the writer is aborted: this rank's next step would otherwise join the others' current one.
class [[nodiscard]] Step {
public:
    Step(Step &&other) noexcept : job_(std::move(other.job_)) {}
    Step &operator=(Step &&) = delete;
    ~Step() {
        if (!job_) return;
        bool unwinding = scope_.unwinding();
        job_->abandon(unwinding ? "an exception interrupted a step" : "a step was left without end()", unwinding);
    }

    // Adds a number or a string.
    template <class T>
    void put(const std::string &name, const T &value) {
        if constexpr (detail::is_text<T>) {
            detail::check(sheaf_put_string(id(), detail::c_text(name), detail::c_text(detail::string_of(name, value))));
        } else {
            static_assert(!detail::is_array<T>, "an array needs a sheaf::Layout");
            detail::check(sheaf_put(id(), detail::c_text(name), type_of<T>(), &value, 0, nullptr, nullptr, nullptr, 0));
        }
    }

    // Adds a block of an array, which may change as soon as this returns. A put that throws adds nothing.
    template <class Array>
    void put(const std::string &name, const Array &array, const Layout &layout) {
        put_block(name, array, layout, SHEAF_NOW);
    }

    // The same without a copy or a write. The array must stay as it is until the step has ended.
    template <class Array>
    void put_deferred(const std::string &name, const Array &array, const Layout &layout) {
        put_block(name, array, layout, 0);
    }
    // A temporary that owns its cells would be gone before they are written.
    template <class Array, class = std::enable_if_t<!detail::is_view<Array>>>
    void put_deferred(const std::string &name, const Array &&temporary, const Layout &layout) = delete;

    // Waits for all ranks. Once it returns, no crash can lose the step. After SHEAF_REFUSED the writer can go on.
    void end() { detail::check(sheaf_end_step(leave())); }

    // Leaves the writing and the waiting to the background.
    Pending end_async() {
        Pending pending;
        detail::check(sheaf_end_step_async(leave(), &pending.handle_.id));
        return pending;
    }

private:
    friend class Writer;
    explicit Step(std::shared_ptr<detail::Job> job) : job_(std::move(job)) {
        job_->in_step = true;
        job_->close_drops_steps = false;
    }

    sheaf_handle id() const {
        if (!job_) throw Error(SHEAF_BAD_ARGUMENT, "the step has ended, or has been moved");
        return job_->id();
    }

    // The library ends a step even if that fails.
    sheaf_handle leave() {
        sheaf_handle writer = id();
        job_->in_step = false;
        job_.reset();
        return writer;
    }

    template <class Array>
    void put_block(const std::string &name, const Array &array, const Layout &layout, int flags) {
        std::size_t axes = layout.count_.size();
        auto list = [&](const char *what, const std::optional<Dims> &numbers) {
            return numbers ? detail::c_list(name, what, *numbers, axes) : nullptr;
        };
        detail::check_size(name, std::size(array), layout.memory_ ? *layout.memory_ : layout.count_);
        detail::check(sheaf_put_inside(id(), detail::c_text(name), type_of<detail::Element<const Array>>(), std::data(array),
                                       static_cast<int>(axes), list("shape", layout.shape_), list("start", layout.start_),
                                       layout.count_.data(), list("memory", layout.memory_), list("offset", layout.offset_),
                                       layout.flags_ | flags));
    }

    std::shared_ptr<detail::Job> job_; // null once the step has ended
    detail::Scope scope_;
};

// How far the floats of an array may be rounded, so that they compress better.
class Bound {
public:
    // The greatest absolute error.
    static Bound tolerance(double error) { return Bound(error, 0); }
    // The number of significant digits to keep, from 1 to 15.
    static Bound digits(int count) { return Bound(0, count); }

private:
    friend class Writer;
    Bound(double error, int count) : tolerance_(error), digits_(count) {}
    double tolerance_;
    int digits_;
};

// A Writer is one rank of the job that writes an output. Use it from one thread at a time.
//
// Call close to learn whether the output is complete. The destructor closes too, but can only print a failure.
// It aborts instead if an exception is destroying the writer, if a step is open, or if closing would
// replace or rewind an output before a step has begun.
class Writer {
public:
    // Returns when all of the launcher's ranks have joined.
    explicit Writer(const std::string &path, Mode mode = Mode::create, const Options &options = {}) {
        open(nullptr, path, mode, options);
    }
    // Opens on all ranks of a communicator, or throws on all. sheaf_mpi_communicator makes one of an MPI_Comm.
    Writer(const sheaf_communicator &communicator, const std::string &path, Mode mode = Mode::create, const Options &options = {}) {
        open(&communicator, path, mode, options);
    }
    Writer(Writer &&other) noexcept : job_(std::move(other.job_)) {}
    Writer &operator=(Writer &&other) noexcept {
        std::shared_ptr<detail::Job> next = std::move(other.job_);
        finish();
        job_ = std::move(next);
        return *this;
    }
    ~Writer() { finish(); }

    int rank() const { return detail::place_of(handle()).first; }
    int size() const { return detail::place_of(handle()).second; }
    // The number of the next step, from which a restarted program goes on.
    std::int64_t steps() const { return detail::steps_of(handle()); }

    Step begin_step() {
        detail::check(sheaf_begin_step(handle()));
        return Step(job_);
    }
    // Begins a step for end_async, in which put copies large blocks too, since writing them would wait.
    Step begin_step_async() {
        detail::check(sheaf_begin_step_async(handle()));
        return Step(job_);
    }

    // Sets a number, a string, or an array of either. An attribute of the variable T is called "T/name".
    // A bool is stored as a uint8 of 1 or 0.
    template <class T>
    void set_attribute(const std::string &name, const T &value) {
        const char *key = detail::c_text(name);
        if constexpr (detail::is_text<T>) {
            detail::check(sheaf_set_attribute(handle(), key, SHEAF_STRING, detail::c_text(detail::string_of(name, value)), 1));
        } else if constexpr (std::is_same_v<T, bool>) {
            set_attribute(name, static_cast<std::uint8_t>(value));
        } else if constexpr (!detail::is_array<T>) {
            detail::check(sheaf_set_attribute(handle(), key, type_of<T>(), &value, 1));
        } else if constexpr (detail::is_text<detail::Element<const T>>) {
            std::vector<std::string> texts;
            for (std::size_t i = 0; i < std::size(value); i++) texts.push_back(detail::string_of(name, std::data(value)[i]));
            std::vector<const char *> list;
            for (const std::string &text : texts) list.push_back(detail::c_text(text));
            detail::check(sheaf_set_attribute(handle(), key, SHEAF_STRING_ARRAY, list.data(), static_cast<std::int64_t>(list.size())));
        } else {
            detail::check(sheaf_set_attribute_list(handle(), key, type_of<detail::Element<const T>>(), std::data(value),
                                                   static_cast<std::int64_t>(std::size(value))));
        }
    }
    template <class T>
    void set_attribute(const std::string &name, std::initializer_list<T> values) {
        set_attribute(name, Span<const T>(values.begin(), values.size()));
    }

    // Sets what a global array's unwritten cells read as, before its first put. T is the array's type.
    template <class T>
    void set_fill(const std::string &name, T value) {
        detail::check(sheaf_set_fill(handle(), detail::c_text(name), type_of<T>(), &value));
    }
    // Compresses this rank's later puts of an array at a level from 1 to 9, or with 0 not at all.
    void set_compression(const std::string &name, int level) {
        detail::check(sheaf_set_compression(handle(), detail::c_text(name), level));
    }
    // The same, but floats are first rounded within a bound: sheaf::Bound::tolerance(1e-3), or sheaf::Bound::digits(4).
    void set_compression(const std::string &name, int level, Bound bound) {
        detail::check(sheaf_set_lossy_compression(handle(), detail::c_text(name), level, bound.tolerance_, bound.digits_));
    }

    // Waits until no step is pending. A refused step that nobody has waited for makes this throw, or else close.
    void wait() { detail::check(sheaf_wait(handle(), -1)); }
    // The same, but returns false if the time runs out first.
    [[nodiscard]] bool wait_for(double seconds) { return detail::waited(sheaf_wait(handle(), seconds > 0 ? seconds : 0)); }

    // Waits for the pending steps, the other ranks, the indexes and any export. The writer is closed even if this
    // throws, and a second close does nothing. With an open step it aborts the writer. After an abort it throws.
    void close() {
        if (!job_) return;
        if (job_->in_step) job_->abort("it was closed in the middle of a step");
        job_->check_not_aborted();
        if (job_->handle != 0) detail::check(sheaf_close(std::exchange(job_->handle, 0)));
    }

    // Leaves the job, and discards the open step. The other ranks hear why. Acknowledged steps stay.
    void abort(const std::string &why) noexcept {
        if (job_) job_->abort(why.c_str());
    }

    // The handle for the calls of sheaf.h, other than sheaf_close and sheaf_abort.
    sheaf_handle handle() const {
        if (!job_) throw Error(SHEAF_BAD_HANDLE, "the writer has been moved");
        return job_->id();
    }

private:
    void open(const sheaf_communicator *communicator, const std::string &path, Mode mode, const Options &options) {
        job_ = std::make_shared<detail::Job>();
        job_->path = path;
        detail::Handle set = detail::prepare(communicator, path, options);
        int how = static_cast<int>(mode);
        detail::check(communicator ? sheaf_open_writer_on(communicator, path.c_str(), how, set.id, &job_->handle)
                                   : sheaf_open_writer(path.c_str(), how, set.id, &job_->handle));
        job_->close_drops_steps = mode == Mode::replace;
        for (const Option &option : options) job_->close_drops_steps |= option.name == "keep_steps";
    }

    void finish() noexcept {
        if (!job_ || job_->handle == 0) return;
        if (scope_.unwinding()) {
            job_->abandon("an exception interrupted the program", true);
        } else if (job_->in_step) {
            job_->abandon("it was destroyed in the middle of a step", false);
        } else if (job_->close_drops_steps) {
            job_->abandon("it was destroyed before its first step, and only close() may then drop old steps", false);
        } else if (sheaf_close(std::exchange(job_->handle, 0)) != SHEAF_OK) {
            std::fprintf(stderr, "sheaf: a writer's destructor could not close it: %s\n", sheaf_error_message());
        }
    }

    std::shared_ptr<detail::Job> job_; // null once the writer has been moved
    detail::Scope scope_;
};

// Renames an output with all its parts, from one process. Mode::replace overwrites the target.
inline void move_output(const std::string &from, const std::string &to, Mode mode = Mode::create) {
    detail::check(sheaf_move(detail::c_text(from), detail::c_text(to), static_cast<int>(mode), 0));
}

// Deletes an output with all its parts, from one process.
inline void remove_output(const std::string &path) { detail::check(sheaf_remove(detail::c_text(path), 0)); }

} // namespace sheaf

#endif
