// What becomes of ADIOS2's operators. Whichever a variable has, it reads back as it would from ADIOS2's own output.
#pragma once

#include "put.h"

namespace sheaf_adios2 {

// Has a put follow its variable's operator, or throws a Refusal. It returns whether the block is then compressed.
bool adoptOperator(PutCall &put, const adios2::core::VariableBase &variable);

// Replaces the cells of a put's block by what its lossy operator would restore.
void applyLoss(const PutCall &put, std::byte *cells);

}  // namespace sheaf_adios2
