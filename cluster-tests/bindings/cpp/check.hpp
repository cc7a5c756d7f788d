// The checks of the C++ test programs.
#include <cstdlib>
#include <iostream>
#include <sheaf.hpp>

[[noreturn]] inline void fail(int line, const std::string &why) {
    std::cout << "line " << line << ": " << why << std::endl;
    std::_Exit(1);
}

template <class Body>
void expect_error(int line, int status, const std::string &words, Body body) {
    try {
        body();
    } catch (const sheaf::Error &error) {
        if (error.status() == status && std::string(error.what()).find(words) != std::string::npos) return;
        fail(line, std::string(sheaf_status_name(error.status())) + ": " + error.what());
    }
    fail(line, "nothing is thrown");
}

#define CHECK(...) ((__VA_ARGS__) ? void() : fail(__LINE__, #__VA_ARGS__))
#define THROWS(status, words, ...) expect_error(__LINE__, status, words, [&] { __VA_ARGS__; })

using sheaf::Layout, sheaf::Mode, sheaf::Reader, sheaf::Selection, sheaf::Step, sheaf::Writer;
using Ints = std::vector<int>;
using Strings = std::vector<std::string>;

inline void add_step(Writer &w, int n) {
    Step step = w.begin_step();
    step.put("n", n);
    step.end();
}

// Returns n of every step.
inline Ints stored(const std::string &path) {
    Reader r(path);
    Ints values;
    for (std::int64_t step = 0; step < r.steps(); step++) values.push_back(r.value<int>("n", Selection().step(step)));
    return values;
}
