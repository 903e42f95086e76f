#pragma once

#include <string>
#include <string_view>

namespace kilter {

/// A symbol as a programmer would write it, with `std::string` and without default template arguments. Both ABIs of
/// libstdc++ read the same. A symbol that is not mangled comes back as it is.
std::string demangle(std::string_view symbol);

/// Whether a mangled symbol involves the `std::string` or `std::list` of libstdc++'s C++11 ABI.
bool uses_cxx11_abi(std::string_view symbol);

}  // namespace kilter
