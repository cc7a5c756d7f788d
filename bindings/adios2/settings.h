// The environment's settings, and what the library tells the user.
#pragma once

#include <exception>
#include <string>

namespace sheaf_adios2 {

// Reports whether SHEAF_ADIOS2_ONLY and SHEAF_ADIOS2_SKIP let Sheaf take an output.
bool isChosen(const std::string &path);

// Reports whether SHEAF_ADIOS2_RESHAPE lets the shape of an array change.
bool mayReshape();

// Reports whether SHEAF_ADIOS2_SUBFILES asks for subfiles where the program gives no number.
bool prefersSubfiles();

// Returns the message for an error in writing an output. That of a Refusal says how to leave the output to ADIOS2.
std::string explain(const std::exception &error, const std::string &path);

// Prints a line on stderr, unless this process has printed it lately.
void sayOnce(const std::string &line);

}  // namespace sheaf_adios2
