#pragma once

#include <string_view>
#include <vector>

#include "files/tree.h"
#include "findings/finding.h"

namespace kilter {

/// A row of data/libraries.tsv. What is not known is empty.
struct KnownLibrary {
  std::vector<std::string_view> wheels;  // requirements, of which one is needed
  std::string_view debian;
  std::string_view fedora;
  std::string_view build;  // such as "CUDA 13"
  bool from_driver = false;
};

KnownLibrary look_up_library(std::string_view soname);

/// The name of a library's file, or for the best known ones words such as "C library (glibc)".
std::string_view plain_name(std::string_view path);

/// How to install the library's system package on the system in `tree`, or on each kind if that is not recognised.
std::vector<Advice> system_package_advice(const Tree& tree, const KnownLibrary& library);

}  // namespace kilter
