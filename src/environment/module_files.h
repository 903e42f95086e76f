#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "environment/distribution.h"

// What the paths in a distribution's list mean to Python.

namespace kilter {

/// Whether it could name one module. Any byte beyond ASCII counts as a letter.
bool is_identifier(std::string_view name);
/// Whether it is ASCII identifiers joined by dots.
bool is_dotted_name(std::string_view name);
/// Whether a file's name is that of a shared library or an extension module.
bool is_binary_name(std::string_view file_name);
/// Whether it is that of an extension module, for any version of Python.
bool is_extension_name(std::string_view file_name);
/// Whether a folder or module, at any depth, is named like tests, documents or examples.
bool is_test_or_document_name(std::string_view name);
/// Whether a top-level one is named like those, or like anything else that a project ships by mistake.
bool is_accessory_name(std::string_view name);
/// Whether the source of an `__init__.py` makes its folder a namespace in the way of pkgutil or pkg_resources.
bool declares_namespace(std::string_view source);

/// See `Distribution::top_level_modules`.
std::vector<std::string> find_top_level_modules(const Distribution& distribution);

}  // namespace kilter
