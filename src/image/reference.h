#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/result.h"

namespace kilter {

/// Where an image is, spelt as containers-transports(5) has it. Without a transport, it is in a registry.
struct ImageReference {
  enum class Transport : uint8_t { registry, oci_layout, oci_archive, docker_archive };

  Transport transport = Transport::registry;
  /// The registry's host and port, or the path of the folder or archive.
  std::string place;
  /// In a registry, such as "library/python".
  std::string repository;
  /// Empty if none was given. In a folder or archive, it is all that follows the path.
  std::string tag;
  /// Such as "sha256:...". It overrides the tag.
  std::string digest;

  static Result<ImageReference> parse(std::string_view text);

  /// What a registry is asked for.
  [[nodiscard]] std::string version() const;
  [[nodiscard]] bool is_on_default_registry() const;
};

/// The host of a registry that an image's name starts with. Empty if it names none.
std::string_view registry_of(std::string_view image);

/// Whether `text` is "sha256:" and 64 hexadecimal digits, and so safe in a path or a URL.
bool is_sha256_digest(std::string_view text);

}  // namespace kilter
