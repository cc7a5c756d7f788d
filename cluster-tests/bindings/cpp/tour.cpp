// One rank writes and reads every kind of value, makes mistakes, and ends its writers in every way.
#include <array>
#include <span>
#include <string_view>

#include "check.hpp"

template <class Array>
constexpr bool may_defer = requires(Step step, Layout layout) { step.put_deferred("a", std::declval<Array>(), layout); };
static_assert(may_defer<Ints &> && !may_defer<Ints> && !may_defer<const Ints> && !may_defer<std::array<int, 2>>);

static void write() {
    Writer w("out.bp", Mode::create, {{"files", 1}, {"no_sync", true}, {"on_loss", "abort"}});
    CHECK(w.rank() == 0 && w.size() == 1);
    w.set_fill("T", 99);
    w.set_compression("big", 1, sheaf::Bound::digits(3));
    w.set_compression("big", 1); // ends the bound
    w.set_attribute("T/units", "K");
    w.set_attribute("long", std::string(1000, 'x'));
    const char unterminated[2][1] = {{'y'}, {'x'}}, *none = nullptr;
    w.set_attribute("axes", unterminated);
    THROWS(SHEAF_BAD_ARGUMENT, "none: the string is a null pointer", w.set_attribute("none", none));
    THROWS(SHEAF_BAD_ARGUMENT, "none: the string is a null pointer", w.set_attribute("none", {"y", none}));
    w.set_attribute("limits", {-3.0f, 4.0f});
    w.set_attribute("dt", 0.5);
    Step step = w.begin_step();
    std::array ghosts{-1, -1, -1, -1, -1, 1, 2, -1};
    step.put("T", ghosts, Layout::global(std::vector<std::size_t>{2, 2}, {1, 0}, {1, 2}).inside({2, 4}, {1, 1}));
    step.put_deferred("F", std::span(ghosts).subspan(5, 2), Layout::global({2, 1}, {0, 0}, {2, 1}).column_major());
    std::vector<double> big(40000, 1.5);
    step.put("big", big, Layout::local({big.size()}));
    big.assign(big.size(), 2.5);
    step.put_deferred("big", big, Layout::local({big.size()}));
    const unsigned long long rows[] = {7, 8, 9};
    step.put_deferred("rows", sheaf::Span(rows, 1), Layout::joined({1}));
    step.put("rows", rows, Layout::joined({3}));
    step.put("z", std::complex(1.0f, -1.0f));
    step.put("name", std::string_view("größer", 7));

    THROWS(SHEAF_BAD_ARGUMENT, "a: the array has 8 elements, and the shape [3 3] needs 9", step.put("a", ghosts, Layout::local({3, 3})));
    THROWS(SHEAF_BAD_ARGUMENT, "the start is [0], but the number of axes is 2", step.put("a", ghosts, Layout::global({2, 4}, {0}, {2, 4})));
    THROWS(SHEAF_BAD_ARGUMENT, "no array has the shape", step.put("a", ghosts, Layout::local({-2, -4})));
    THROWS(SHEAF_BAD_ARGUMENT, "cannot hold NUL", step.put("a", std::string("a\0b", 3)));
    THROWS(SHEAF_BAD_ARGUMENT, "has begun already", (void)w.begin_step());
    step.end();
    THROWS(SHEAF_BAD_ARGUMENT, "the step has ended", step.end());
    w.close();
    w.close();
    THROWS(SHEAF_BAD_HANDLE, "out.bp: the writer is closed", w.steps());
    THROWS(SHEAF_EXISTS, "out.bp", Writer("out.bp"));
    THROWS(SHEAF_BAD_ARGUMENT, "no option \"file\"", Writer("other.bp", Mode::create, {{"file", 1}}));
}

static void read() {
    Reader r = Reader::together("out.bp");
    CHECK(r.variables() == Strings{"F", "T", "big", "name", "rows", "z"} && r.attributes().size() == 5);
    CHECK(r.inquire("rows").type == SHEAF_UINT64 && r.steps("T").size() == 1 && r.shape("F") == sheaf::Dims{1, 2});
    CHECK(r.blocks("rows").at(1).start == sheaf::Dims{1} && r.share({2, 3}).count == sheaf::Dims{2, 3});
    CHECK(r.read<int>("T") == Ints{99, 99, 1, 2} && r.read<int>("T", Selection().stride({1, 2})) == Ints{99, 1});
    CHECK(r.read<double>("big", Selection().block(0)).at(39999) == 1.5 && r.value<double>("big", Selection().block(1).box({5}, {1})) == 2.5);
    CHECK(r.read<std::uint64_t>("rows") == std::vector<std::uint64_t>{7, 7, 8, 9});
    CHECK(r.value<std::complex<float>>("z").imag() == -1 && r.value<std::string>("name") == "größe");
    CHECK(r.attribute<std::string>("T/units") == "K" && r.attribute<std::string>("long").size() == 1000);
    CHECK(r.attribute<Strings>("axes") == Strings{"y", "x"} && r.attribute<double>("dt") == 0.5);
    CHECK(r.attribute<std::vector<float>>("limits") == std::vector<float>{-3, 4});
    Ints ghosts(9, -1);
    r.read_into("T", std::span(ghosts), Selection().inside({3, 3}, {1, 0}));
    CHECK(ghosts == Ints{-1, -1, -1, 99, 99, -1, 1, 2, -1});

    THROWS(SHEAF_BAD_ARGUMENT, "the shape [4 4] needs 16", r.read_into("T", ghosts, Selection().inside({4, 4}, {1, 1})));
    THROWS(SHEAF_BAD_ARGUMENT, "the selection is 4 cells of int32", r.read_into("T", ghosts));
    THROWS(SHEAF_BAD_ARGUMENT, "int32", r.read<float>("T"));
    THROWS(SHEAF_BAD_ARGUMENT, "the number of axes is 2", r.read<int>("T", Selection().box({0}, {1})));
    THROWS(SHEAF_BAD_ARGUMENT, "at least 1", r.read<int>("T", Selection().stride({0, 1})));
    THROWS(SHEAF_BAD_ARGUMENT, "count from 0", r.read<int>("T", Selection().step(-1)));
    THROWS(SHEAF_BAD_ARGUMENT, "read it by boxes", r.read<int>("T", Selection().box({0, 0}, {1 << 30, 1 << 30})));
    THROWS(SHEAF_BAD_ARGUMENT, "select one", r.read<double>("big"));
    THROWS(SHEAF_BAD_ARGUMENT, "need a std::vector", r.attribute<float>("limits"));
    THROWS(SHEAF_NOT_FOUND, "\"U\"", r.shape("U"));
}

// Returns whether the output's job closed it, and did not end early.
static bool complete(const std::string &path) {
    Reader r(path);
    sheaf_output_info info;
    std::int64_t length = 0;
    CHECK(sheaf_inquire_output(r.handle(), &info) == SHEAF_OK && sheaf_failure(r.handle(), nullptr, 0, &length) == SHEAF_OK);
    return info.finished && length == 0;
}

static void unwind() {
    for (bool in_step : {false, true}) {
        try {
            Writer w("thrown.bp", Mode::replace);
            add_step(w, 1);
            Step pending = w.begin_step_async();
            pending.put("n", 2);
            pending.end_async();
            if (!in_step) throw 0;
            Step step = w.begin_step();
            std::vector<double> big(1 << 20);
            step.put("n", 3);
            step.put("written", big, Layout::local({big.size()}));
            step.put_deferred("freed first", big, Layout::local({big.size()}));
            throw 0;
        } catch (int) {
        }
        CHECK(stored("thrown.bp") == Ints{1, 2} && !complete("thrown.bp"));
    }

    // A destructor that runs because of an exception may still write a whole output.
    struct Rescue {
        ~Rescue() {
            Writer w("thrown.bp", Mode::append);
            add_step(w, 3);
        }
    };
    try {
        Rescue rescue;
        throw 0;
    } catch (int) {
    }
    CHECK(stored("thrown.bp") == Ints{1, 2, 3} && complete("thrown.bp"));
}

static void refuse_step(Writer &w) {
    Step step = w.begin_step_async();
    for (int twice = 0; twice < 2; twice++) step.put("a", Ints{1}, Layout::global({1}, {0}, {1}));
    step.end_async();
}

static void destroy() {
    {
        Writer first("kept.bp"), w = std::move(first);
        add_step(w, 1);
        THROWS(SHEAF_BAD_HANDLE, "moved", first.steps());
        w = Writer("left.bp");
        CHECK(complete("kept.bp"));
        w.begin_step().put("n", 1);
        THROWS(SHEAF_ABORTED, "left without end()", add_step(w, 2));
        THROWS(SHEAF_ABORTED, "left without end()", w.close());
    }
    CHECK(stored("left.bp").empty());
    { Writer w("kept.bp", Mode::replace); }
    { Writer w("kept.bp", Mode::append, {{"keep_steps", 0}}); }
    {
        Writer w("kept.bp", Mode::replace);
        refuse_step(w);
    }
    {
        Writer w("kept.bp", Mode::replace);
        Step step = w.begin_step();
        step.put("n", 2);
        THROWS(SHEAF_ABORTED, "closed in the middle of a step", w.close());
    }
    CHECK(stored("kept.bp") == Ints{1});

    std::optional<Writer> w(std::in_place, "outlived.bp");
    Step step = w->begin_step();
    w.reset();
    THROWS(SHEAF_ABORTED, "destroyed in the middle of a step", step.end());

    w.emplace("refused.bp");
    refuse_step(*w);
    THROWS(SHEAF_REFUSED, "overlap", w->close());
    w.emplace("refused.bp", Mode::append);
    refuse_step(*w);
}

static void follow() {
    sheaf::Follower f("live.bp");
    THROWS(SHEAF_NO_STEP, "", f.next(0));
    Writer w("live.bp");
    Step step = w.begin_step_async();
    step.put("n", 7);
    sheaf::Pending pending = step.end_async();
    pending.wait();
    CHECK(pending.wait_for(0) && w.wait_for(60));
    CHECK(f.value<int>("n", Selection().step(f.next().value())) == 7);
    w.close();
    CHECK(!f.next());
    sheaf::move_output("live.bp", "moved.bp");
    sheaf::remove_output("moved.bp");
    THROWS(SHEAF_NOT_FOUND, "moved.bp", Reader("moved.bp"));
}

static void attributes(const std::string &samples) {
    Writer w("steps.bp");
    for (int n = 0; n < 2; n++) {
        w.set_attribute("/count", n);
        if (n == 1) w.set_attribute("list", {n});
        add_step(w, n);
    }
    w.close();
    Reader r("steps.bp");
    CHECK(r.attributes(0) == Strings{"/count"} && r.attribute<int>("count", 0) == 0 && r.attribute<int>("count") == 1);
    CHECK(r.inquire_attribute("list").is_list && !r.inquire_attribute("count", 1).is_list);
    THROWS(SHEAF_NOT_FOUND, "step 0", r.attribute<Ints>("list", 0));

    r = Reader(samples + "/adios2_bp5.bp");
    CHECK(r.read<double>("grid", Selection().step(2)).at(7) == 207 && r.attribute<std::string>("phase", 1) == "from step 0");
    CHECK(std::abs(Reader(samples + "/adios2_bp5_odd.bp").read<double>("zfp").at(400) - 100) <= 0.1);
}

static void constants() {
    Writer w("constants.bp");
    w.set_attribute("initial/constant", false);
    Step step = w.begin_step();
    step.put("mesh", 7);
    step.put("initial", 8);
    step.end();
    add_step(w, 1);
    w.close();
    Reader r("constants.bp");
    CHECK(r.is_constant("mesh") && r.value<int>("mesh", Selection().step(1)) == 7 && !r.is_constant("initial"));
    THROWS(SHEAF_NOT_FOUND, "step 1", r.value<int>("initial", Selection().step(1)));
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    attributes(argv[1]);
    constants();
    write();
    read();
    unwind();
    destroy();
    follow();
}
