#include "packaging/name.h"

#include "packaging/cursor.h"
#include "support/text.h"

namespace kilter {

std::string normalize_name(std::string_view name) {
  std::string normal;
  for (const char letter : to_lower(name)) {
    if (!Cursor::is_separator(letter)) {
      normal += letter;
    } else if (!normal.ends_with('-')) {
      normal += '-';
    }
  }
  return normal;
}

}  // namespace kilter
