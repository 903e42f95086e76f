#include "checks/swallowed.h"

#include <algorithm>
#include <cctype>

#include "checks/ownership.h"
#include "files/path.h"
#include "loader/described_machine.h"

namespace kilter {
namespace {

/// One of several builds that are tried in turn, such as `libdecoder6.so` and `libdecoder7.so`, has the same key.
std::string variant_key(std::string_view path) {
  std::string key(path);
  std::erase_if(key, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return key;
}

}  // namespace

bool costs_a_feature(const imports::Failure& failure, const LinkMap& loaded) {
  if (!failure.is_native()) return false;
  if (failure.kind != imports::Failure::Kind::load) return true;
  const LoadFailure& load = *failure.load;
  // Asking for a library that is not there is how code finds out whether it is, and having no GPU is no fault.
  if (load.fault == LoadFault::not_found && (load.requesters.empty() || is_driver_library(load.needed))) return false;
  const std::string key = variant_key(normal_path(failure.file));
  return std::ranges::none_of(loaded.paths(), [&](std::string_view path) { return variant_key(path) == key; });
}

bool costs_main_function(const Subject& subject, const imports::Failure& failure, const LinkMap& loaded,
                         const Finding& finding) {
  const bool misfits = finding.code == Code::undefined_symbol || finding.code == Code::build_mismatch;
  if (!misfits || !finding.need || finding.need->provider.empty() || finding.need->provider == finding.need->asker)
    return false;
  const std::string package = top_level_path(subject.environment, normal_path(failure.file));
  return !package.empty() &&
         std::ranges::none_of(loaded.paths(), [&](std::string_view path) { return is_within(path, package); });
}

}  // namespace kilter
