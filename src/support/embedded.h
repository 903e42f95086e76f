#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace kilter {

/// A file under data/, as it was when kilter was built.
struct EmbeddedFile {
  std::string_view name;  // relative to data/
  std::string_view contents;
};

/// Sorted by name. The build generates its definition.
std::span<const EmbeddedFile> embedded_files();

/// The contents of data/`name`. Asking for a file that is not there is a bug, and aborts.
std::string_view embedded_file(std::string_view name);

/// The fields of each row of a tab-separated table. Empty lines and lines that start with `#` are skipped.
std::vector<std::vector<std::string_view>> table_rows(std::string_view table);

}  // namespace kilter
