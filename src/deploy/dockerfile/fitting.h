#pragma once

#include <span>
#include <string>
#include <vector>

#include "deploy/dockerfile/base.h"
#include "solve/solve.h"

namespace kilter {

/// A solution on a base, with the user's code and command.
struct FittingRequest {
  const Resolver& resolver;
  const Solved& solved;
  const Base& base;
  /// The build context.
  std::string context;
  std::vector<std::string> command;
  /// The user's own choice, on top of what is found to be needed.
  std::vector<std::string> system_packages;
  std::vector<IgnoreRule> ignored;
};

/// What was learnt by looking at the image before it is built.
struct Fitting {
  std::vector<std::string> system_packages;
  /// Such as "libgl1: opencv-python needs libGL.so.1".
  std::vector<std::string> reasons;
  /// What the command has Python run, with the image's paths.
  std::vector<Question> questions;
  std::vector<std::string> notes;
  /// The errors that the build's check would find. With any, there is no point in building.
  std::vector<Finding> errors;
};

/// Checks the wheels, installed aside, on the base. If they were only read, it reads only the command.
Result<Fitting> fit_to_base(const FittingRequest& request, Workers& workers);

}  // namespace kilter
