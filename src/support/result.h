#pragma once

#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace kilter {

/// Why something could not be done: one line that names the cause, fit to show to the user.
struct Error {
  std::string message;
};

template <typename T>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(std::string message) { return tl::unexpected<Error>(Error{std::move(message)}); }

}  // namespace kilter
