#include "checks/library_table.h"

#include <string>

#include "files/path.h"
#include "support/embedded.h"
#include "support/text.h"

namespace kilter {
namespace {

bool matches(std::string_view pattern, std::string_view soname) {
  return pattern.ends_with('*') ? soname.starts_with(before(pattern, '*')) : pattern == soname;
}

}  // namespace

KnownLibrary look_up_library(std::string_view soname) {
  for (const auto& row : table_rows(embedded_file("libraries.tsv"))) {
    if (!matches(row.at(0), soname)) continue;
    const auto field = [&](size_t column) { return row.at(column) == "-" ? std::string_view() : row.at(column); };
    return {.wheels = field(1).empty() ? std::vector<std::string_view>() : split(field(1), ' '),
            .debian = field(2),
            .fedora = field(3),
            .build = field(4),
            .from_driver = field(5) == "driver"};
  }
  return {};
}

std::string_view plain_name(std::string_view path) {
  const std::string_view name = base_name(path);
  if (name == "libc.so.6" || name == "libm.so.6") return "C library (glibc)";
  return name == "libstdc++.so.6" ? "C++ library (libstdc++)" : name;
}

std::vector<Advice> system_package_advice(const Tree& tree, const KnownLibrary& library) {
  const bool is_debian = tree.stat("/etc/debian_version").kind == FileKind::file;
  const bool is_red_hat = tree.stat("/etc/redhat-release").kind == FileKind::file;
  std::vector<Advice> advice;
  if (!library.debian.empty() && !is_red_hat) {
    advice.push_back({"On Debian or Ubuntu:", "sudo apt-get install " + std::string(library.debian)});
  }
  if (!library.fedora.empty() && !is_debian) {
    advice.push_back({"On Fedora or Red Hat:", "sudo dnf install " + std::string(library.fedora)});
  }
  return advice;
}

}  // namespace kilter
