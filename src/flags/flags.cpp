#include "flags/flags.h"

#include <algorithm>

#include "elf/symbols.h"
#include "flags/package.h"
#include "support/text.h"

namespace kilter {
namespace {

struct Reader {
  std::string_view framework;
  std::string_view package;
  Result<BuildFlags> (*read)(const FrameworkPackage&);
};

/// TensorFlow 1.15 to 2.1 kept their files in a second package.
constexpr Reader readers[] = {{"torch", "torch", torch_flags},
                              {"tensorflow", "tensorflow_core", tensorflow_flags},
                              {"tensorflow", "tensorflow", tensorflow_flags},
                              {"jax", "jaxlib", jax_flags}};

void add_each(std::vector<std::string>& flags, std::string_view option, const std::vector<std::string>& values) {
  for (const std::string& value : values) flags.push_back(std::string(option) + value);
}

}  // namespace

std::vector<std::string> BuildFlags::compile_flags() const {
  std::vector<std::string> flags;
  add_each(flags, "-I", include_folders);
  add_each(flags, "-D", definitions);
  if (standard != 0) flags.push_back((framework == "tensorflow" ? "--std=c++" : "-std=c++") + std::to_string(standard));
  add_each(flags, "", nvcc_options);
  return flags;
}

std::vector<std::string> BuildFlags::link_flags() const {
  std::vector<std::string> flags;
  add_each(flags, "-L", library_folders);
  add_each(flags, "-l", libraries);
  return flags;
}

std::string_view literal_after(std::string_view source, std::string_view key) {
  const size_t start = source.find(key);
  if (start == std::string_view::npos) return {};
  const std::string_view line = before(source.substr(start + key.size()), '\n');
  const size_t quote = line.find_first_of("'\"");
  return quote == std::string_view::npos ? std::string_view() : before(line.substr(quote + 1), line[quote]);
}

int demanded_standard(std::string_view header) {
  constexpr std::string_view guard = "__cplusplus < 20";
  const size_t start = header.find(guard);
  if (start == std::string_view::npos) return 0;
  return static_cast<int>(parse_integer(header.substr(start + guard.size(), 2)).value_or(0));
}

Result<std::string> abi_definition(const Tree& tree, const std::string& library, std::string_view function) {
  const Result<std::string_view> bytes = tree.map(library);
  if (!bytes) return tl::unexpected(bytes.error());
  const auto file = ElfFile::parse(*bytes);
  if (!file) return fail(library + " is not a Linux library: " + std::string(file.error().reason));
  const SymbolTable symbols(*file);
  if (symbols.defines(std::string(function) + "Ss")) return "_GLIBCXX_USE_CXX11_ABI=0";
  if (symbols.defines(std::string(function) + "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE")) {
    return "_GLIBCXX_USE_CXX11_ABI=1";
  }
  return fail("cannot tell which C++ ABI " + library + " was built with");
}

Result<std::optional<BuildFlags>> read_build_flags(const Tree& tree, const Machine& machine,
                                                   const FlagsRequest& request) {
  if (std::ranges::count(readers, request.framework, &Reader::framework) == 0) {
    return fail("'" + request.framework + "' is not torch, tensorflow or jax");
  }
  for (const std::string& entry : request.search_path) {
    for (const Reader& reader : readers) {
      const FrameworkPackage package{tree, machine, request, join_path(entry, reader.package)};
      if (reader.framework != request.framework || !package.has("__init__.py")) continue;
      return reader.read(package).map([&](BuildFlags flags) {
        flags.framework = request.framework;
        return std::optional(std::move(flags));
      });
    }
  }
  return std::nullopt;
}

}  // namespace kilter
