#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "packaging/record.h"
#include "support/result.h"

// The two JSON files that installers leave behind.

namespace kilter {

/// The files of a record in conda-meta. Those within `site` are relative to it, and the rest are absolute.
Result<Record> parse_conda_record(std::string_view text, std::string_view prefix, std::string_view site);

/// The folder that a direct_url.json (PEP 610) names, if it describes an editable install.
std::optional<std::string> parse_editable_source(std::string_view text);

}  // namespace kilter
