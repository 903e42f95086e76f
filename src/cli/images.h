#pragma once

#include <span>
#include <string>

#include "cli/options.h"

namespace kilter {

/// `--image` and `--root`. It must outlive the command that it is added to.
struct ImageOptions {
  std::string image;
  std::string root;
  std::string platform;

  void add_to(Command& command);
  [[nodiscard]] bool is_given() const { return !image.empty() || !root.empty(); }
  /// Moves `host` into the image, if one was named. Call it once the machine is described and the user's own files
  /// have been read. A path among `questions` that only the host has is mounted, and changed to where it then is.
  Result<void> apply(Host& host, const Description& description, std::span<Question> questions) const;
};

}  // namespace kilter
