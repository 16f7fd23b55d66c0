#pragma once

#include <iosfwd>

#include "doctor/facts.hpp"
#include "doctor/program.hpp"

namespace xferkit::doctor {

/// The machine, its measurements and its findings, with the verdict last.
void print(std::ostream& stream, const machine_facts& facts);

void print(std::ostream& stream, const program_check& check);

}  // namespace xferkit::doctor
