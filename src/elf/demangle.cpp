#include "elf/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "support/text.h"

namespace kilter {
namespace {

/// Removes each template argument that starts with `opening`, which ends in '<'.
void drop_argument(std::string& text, std::string_view opening) {
  for (size_t start = text.find(opening); start != std::string::npos; start = text.find(opening, start)) {
    size_t end = start + opening.size();
    for (int depth = 1; depth > 0 && end < text.size(); ++end) {
      if (text[end] == '<') ++depth;
      if (text[end] == '>') --depth;
    }
    if (std::string_view(text).substr(end).starts_with(" >") || std::string_view(text).substr(end).starts_with('>')) {
      text.erase(start, end - start);
    } else {
      start = end;
    }
  }
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string text(symbol);
  if (!symbol.starts_with("_Z")) return text;
  const std::unique_ptr<char, decltype(&std::free)> plain(abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr),
                                                          &std::free);
  if (!plain) return text;
  text = replace_all(replace_all(plain.get(), "std::__cxx11::", "std::"), "[abi:cxx11]", "");
  // Only a last argument is dropped, so they go from the right.
  for (const std::string_view argument : {", std::allocator<", ", std::char_traits<", ", std::default_delete<",
                                          ", std::less<", ", std::equal_to<", ", std::hash<"}) {
    drop_argument(text, argument);
  }
  text = replace_all(text, " >", ">");
  text = replace_all(text, "std::basic_string<char>", "std::string");
  text = replace_all(text, "std::basic_string_view<char>", "std::string_view");
  return replace_all(text, "std::basic_ostream<char>", "std::ostream");
}

bool uses_cxx11_abi(std::string_view symbol) { return contains(symbol, "7__cxx11") || contains(symbol, "B5cxx11"); }

}  // namespace kilter
