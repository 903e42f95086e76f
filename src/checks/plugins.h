#pragma once

#include <string_view>

#include "checks/subject.h"

// What fits or does not fit only once it is used, so that no import shows it.

namespace kilter {

/// False if the text of a `_pb2.py` shows that the installed protobuf accepts it.
bool may_be_refused(const Subject& subject, std::string_view generated_file);

}  // namespace kilter
