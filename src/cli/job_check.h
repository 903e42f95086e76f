#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace kilter {

/// A command that is to run in a container.
struct ImageCheck {
  std::string reference;
  /// Its architecture, CPU, accelerators and driver count. The system is the image's.
  Machine hardware;
  /// In place of the image's own. If no Python code of it is in the image, the whole environment is checked.
  std::vector<std::string> command;
  /// On top of the image's own.
  Variables variables;
  PolicyOptions policy;
};

/// The report as text, and the status that it earns. `host` stays where it is.
Result<Outcome> check_image(Host& host, const ImageCheck& request);
/// The same with no image: in the environment of `interpreter`, as if that were active.
Result<Outcome> check_environment(Host& host, const std::string& interpreter, const ImageCheck& request);

}  // namespace kilter
