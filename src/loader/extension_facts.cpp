#include "loader/extension_facts.h"

#include <algorithm>
#include <cctype>

#include "files/path.h"
#include "loader/library.h"
#include "support/text.h"
#include "support/words.h"

// Initialising a module runs machine code, which kilter cannot follow. But the code that NumPy's headers and Cython
// generate is always the same, and it leaves known strings and calls behind.

namespace kilter {
namespace {

using namespace std::string_view_literals;

class ConstantData {
 public:
  explicit ConstantData(const Library& library) : ranges_(library.file().constant_data()) {}

  /// Calls `visit` with the data around each occurrence of `text` and its offset there, until it returns true.
  template <typename Visit>
  bool any_occurrence(std::string_view text, Visit visit) const {
    for (const std::string_view data : ranges_) {
      for (size_t at = find_bytes(data, text); at != std::string_view::npos; at = find_bytes(data, text, at + 1)) {
        if (visit(data, at)) return true;
      }
    }
    return false;
  }

  [[nodiscard]] size_t size() const {
    size_t size = 0;
    for (const std::string_view data : ranges_) size += data.size();
    return size;
  }

  [[nodiscard]] bool has(std::string_view text) const {
    return any_occurrence(text, [](std::string_view, size_t) { return true; });
  }

  /// Linkers store a string inside a longer one that ends with it, so only this proves that one is absent.
  [[nodiscard]] bool has_ending(std::string_view text) const { return has(std::string(text) + '\0'); }

  [[nodiscard]] bool has_whole(std::string_view text) const {
    return any_occurrence(std::string(text) + '\0', [](std::string_view data, size_t at) {
      return at == 0 || std::isprint(static_cast<unsigned char>(data[at - 1])) == 0;
    });
  }

 private:
  std::vector<std::string_view> ranges_;
};

/// The calls that rule a file in or out before any of its data is read.
struct Calls {
  bool adds_tracebacks = false;  // every Cython module does
  bool prints_errors = false;    // as NumPy's `import_array` does
  bool checks_capsules = false;  // likewise
  bool computes_names = false;   // through `dir`, `exec` or an older Cython's `globals`
  bool imports = false;
  bool wraps_pointers = false;  // as cffi's start-up does
  /// A function of another library whose name says that it sets up NumPy's C API, as pyarrow has.
  std::string_view numpy_initialiser;
};

Calls calls_of(const Library& library) {
  Calls calls;
  for (const uint32_t index : library.symbols().required()) {
    const std::string_view name = library.symbols().name(index);
    calls.adds_tracebacks |= name == "PyTraceBack_Here";
    calls.prints_errors |= name == "PyErr_Print";
    calls.checks_capsules |= name == "PyCapsule_Type";
    calls.imports |= name == "PyImport_ImportModule";
    calls.wraps_pointers |= name == "PyLong_FromVoidPtr";
    calls.computes_names |= name == "PyObject_Dir" || name.starts_with("PyRun_");
    if (contains(name, "init_numpy") || contains(name, "import_numpy")) calls.numpy_initialiser = name;
  }
  return calls;
}

/// NumPy 2's headers try `numpy._core` and fall back to `numpy.core`, so the old name alone means NumPy 1. pybind11,
/// rust-numpy and torch name those modules too, but load them on first use or survive a failure. What tells a module
/// that fails with the import is the message of the `import_array` macro, or of Cython's function of that name.
NumpyBuild find_numpy_build(const ConstantData& data, bool is_cython) {
  bool has_old_message = false;
  const bool is_new = data.any_occurrence("numpy.", [&](std::string_view bytes, size_t at) {
    const std::string_view text = bytes.substr(at);
    has_old_message |= text.starts_with("numpy.core.multiarray failed to import");
    return text.starts_with("numpy._core._multiarray_umath") ||
           text.starts_with("numpy._core.multiarray failed to import");
  });
  if (is_new) return NumpyBuild::numpy_2;
  // Cython checks the sizes of the types in NumPy's declarations before any of the module's own code runs.
  const bool has_c_api = (has_old_message || is_cython) && data.has("_ARRAY_API is not PyCapsule object");
  if (is_cython && (has_old_message || has_c_api) && data.has_ending("flatiter")) return NumpyBuild::cython_1;
  return has_old_message && has_c_api ? NumpyBuild::c_api_1 : NumpyBuild::none;
}

/// From "module was compiled against NumPy C-API version 0x%x (NumPy 1.23) but the running NumPy has...".
std::string find_oldest_numpy(const ConstantData& data) {
  constexpr std::string_view marker = "C-API version 0x%x (NumPy ";
  std::string version;
  data.any_occurrence(marker, [&](std::string_view bytes, size_t at) {
    const std::string_view rest = bytes.substr(at + marker.size());
    version = rest.substr(0, rest.find_first_not_of("0123456789."));
    return true;
  });
  return version;
}

bool has_plain_parts(std::string_view text) {
  return std::ranges::all_of(split(text, '.'), [](std::string_view part) {
    return !part.empty() && std::isdigit(static_cast<unsigned char>(part.front())) == 0;
  });
}

std::vector<std::string> find_dotted_names(const ConstantData& data) {
  std::vector<std::string> names;
  const auto belongs = [](char character) { return is_word_character(character) || character == '.'; };
  data.any_occurrence(".", [&](std::string_view bytes, size_t dot) {
    size_t start = dot;
    while (start > 0 && is_word_character(bytes[start - 1])) --start;
    if (start == dot || (start > 0 && bytes[start - 1] != '\0')) return false;
    size_t end = dot;
    while (end < bytes.size() && belongs(bytes[end])) ++end;
    const std::string_view text = bytes.substr(start, end - start);
    if (slice(bytes, end).starts_with('\0') && has_plain_parts(text)) names.emplace_back(text);
    return false;
  });
  // A relative import leaves only the last part. A public one cannot be told from the name of a function.
  data.any_occurrence("\0_"sv, [&](std::string_view bytes, size_t at) {
    const std::string_view text = before(bytes.substr(at + 1), '\0');
    if (!text.starts_with("__") && std::ranges::all_of(text, is_word_character))
      names.push_back("." + std::string(text));
    return false;
  });
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

/// A module's own `__getattr__` may answer for any name. Tracebacks give each definition's qualified name, which tells
/// it from those of classes.
bool may_have_getattr(const ConstantData& data, std::string_view module) {
  return data.has_ending(std::string(module) + ".__getattr__") ||
         (data.has_whole("__getattr__") && !data.has_ending(".__getattr__"));
}

/// From 3.2, Cython joins its strings and compresses them, and then the two that every module has are not to be seen.
bool spells_every_name(const ConstantData& data, std::string_view module) {
  return data.has_ending("__test__") && data.has_ending("__main__") && !data.has("from-import-* object") &&
         !may_have_getattr(data, module);
}

/// The build of the library beside `file` to which it leaves the setting up of NumPy.
NumpyBuild delegated_numpy_build(const Libraries& libraries, const LibraryFile& file, std::string_view initialiser) {
  for (const std::string_view name : file.library->dynamic().needed) {
    const Library* helper = libraries.at(join_path(parent_path(file.path), name)).library;
    if (helper != nullptr && helper->symbols().defines(initialiser)) {
      return find_numpy_build(ConstantData(*helper), false);
    }
  }
  return NumpyBuild::none;
}

/// Each module that mypyc compiles is a stub, which takes its start from a capsule such as `a.b__mypyc.init_a___b`.
std::string find_runtime_module(const Library& library, const Calls& calls) {
  // Both kinds are small, and the extensions that are not would cost much to search.
  constexpr size_t largest_stub = 4096;
  constexpr size_t largest_binding = size_t{256} << 10U;
  const ConstantData data(library);
  if (calls.wraps_pointers && data.size() <= largest_binding && data.has_whole("_init_cffi_1_0_external_module"))
    return "_cffi_backend";
  std::string module;
  if (data.size() > largest_stub) return module;
  data.any_occurrence("__mypyc.init_", [&](std::string_view bytes, size_t at) {
    module = std::string(after_last(bytes.substr(0, at), '\0')) + "__mypyc";
    return true;
  });
  return !module.empty() && data.has_whole(module) ? module : "";
}

ExtensionFacts examine(const Libraries& libraries, const LibraryFile& file) {
  ExtensionFacts facts;
  if (file.library == nullptr) return facts;
  const Calls calls = calls_of(*file.library);
  const bool may_import_array = calls.prints_errors && calls.checks_capsules;
  if (calls.adds_tracebacks || may_import_array) {
    const ConstantData data(*file.library);
    facts.is_cython = calls.adds_tracebacks && data.has_ending("cython_runtime");
    if (facts.is_cython || may_import_array) facts.numpy_build = find_numpy_build(data, facts.is_cython);
    if (facts.numpy_build == NumpyBuild::numpy_2) facts.oldest_numpy = find_oldest_numpy(data);
    if (facts.is_cython) {
      facts.spells_every_name = !calls.computes_names && spells_every_name(data, before(base_name(file.path), '.'));
      facts.dotted_names = find_dotted_names(data);
    }
  }
  if (calls.imports && !facts.is_cython) facts.runtime_module = find_runtime_module(*file.library, calls);
  if (facts.numpy_build == NumpyBuild::none && !calls.numpy_initialiser.empty()) {
    facts.numpy_build = delegated_numpy_build(libraries, file, calls.numpy_initialiser);
  }
  return facts;
}

}  // namespace

const ExtensionFacts& extension_facts(const LibraryCache& cache, std::string_view path) {
  const Libraries& libraries = cache.libraries();
  return libraries.extension_facts().get(path, [&] { return examine(libraries, libraries.at(path)); });
}

bool extension_lacks_name(const LibraryCache& cache, std::string_view path, std::string_view name) {
  // The import system and the module type supply names such as `__spec__`.
  if (name.starts_with("__") || !extension_facts(cache, path).spells_every_name) return false;
  return !ConstantData(*cache.libraries().at(path).library).has_ending(name);
}

bool extension_has_string(const LibraryCache& cache, std::string_view path, std::string_view text) {
  const Library* library = cache.libraries().at(path).library;
  return library != nullptr && ConstantData(*library).has_whole(text);
}

}  // namespace kilter
