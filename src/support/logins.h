#pragma once

#include <string>
#include <string_view>

#include "support/http.h"
#include "support/text.h"

namespace kilter {

/// A message that quotes what the user wrote, without the user and password of any address in it.
inline std::string without_logins(std::string_view message) {
  std::string shown;
  for (const std::string_view word : split(message, ' ')) shown += http::without_credentials(word) + ' ';
  shown.pop_back();
  return shown;
}

}  // namespace kilter
