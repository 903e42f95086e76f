#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/job/job.h"

// Each node starts a short shell script, with the user's command as its arguments. It sets the variables by which the
// frameworks find each other, and becomes `kilter run`.

namespace kilter {

/// How a node learns its place. Each is the text of a shell word.
struct Place {
  /// Lines that come first, and set what the others use.
  std::vector<std::string> setup;
  std::string rank;
  std::string chief_host;
  std::string port;
  /// Every node's name, between spaces. Empty where the platform sets TF_CONFIG itself.
  std::string hosts;
};

/// It has neither `$(` nor `$$` unless `place` does.
std::string launch_script(const Job& job, const NodeShape& shape, const Place& place);
/// The words that come before the user's command.
std::vector<std::string> launch_command(std::string script);

std::string shell_words(std::span<const std::string> words);
/// For a field in which Kubernetes would replace `$(NAME)`.
std::string escape_references(std::string_view text);
/// Such as "a=1,b=2".
std::string joined_pairs(const Pairs& pairs);

}  // namespace kilter
