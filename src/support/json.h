#pragma once

#include <string>
#include <string_view>

// For reading nlohmann's documents of any shape without an exception. As templates, these need not include its header.

namespace kilter {

/// Null unless `object` is an object that has `key`.
template <typename Json>
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

/// Empty unless `value` is a string.
template <typename Json>
std::string_view text_of(const Json& value) {
  return value.is_string() ? std::string_view(value.template get_ref<const std::string&>()) : std::string_view();
}

}  // namespace kilter
