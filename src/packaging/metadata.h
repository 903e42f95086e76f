#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "packaging/requirement.h"
#include "support/result.h"

namespace kilter {

/// The headers of a METADATA or PKG-INFO file.
struct Metadata {
  std::string name;     // as it was written
  std::string version;  // as it was written
  /// Each `Requires-Dist` that can be parsed.
  std::vector<Requirement> requirements;
  /// Each `Requires-Dist` as it was written, which is what `importlib.metadata.requires` gives.
  std::vector<std::string> requirement_lines;
  std::vector<std::string> extras;  // normalised

  void add_requirement(std::string line);
};

/// Whether `text`, the start of a file, reaches the blank line that ends its headers.
bool has_all_headers(std::string_view text);
/// Fails without a name or a version.
Result<Metadata> parse_metadata(std::string_view text);
/// The lines of an egg's requires.txt, in the form of `Requires-Dist`.
std::vector<std::string> parse_egg_requirements(std::string_view text);

struct EntryPoint {
  std::string group;  // such as "console_scripts"
  std::string name;
  std::string value;                // as it was written
  std::string module;               // dotted
  std::string attribute;            // dotted; may be empty
  std::vector<std::string> extras;  // normalised
};

/// The entries of an entry_points.txt.
std::vector<EntryPoint> parse_entry_points(std::string_view text);

}  // namespace kilter
