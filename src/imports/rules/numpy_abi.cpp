#include "imports/rules/numpy_abi.h"

#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/mutation.h"
#include "imports/modules/importing.h"
#include "loader/extension_facts.h"
#include "packaging/version.h"

namespace kilter::imports {
namespace {

/// The version of the NumPy that is imported, which need not be that of any distribution.
std::optional<Version> version_of(const State& state, const Module& numpy) {
  Value version = numpy.attributes->get("__version__"_hash);
  if (version.is_string()) return Version::parse(version.view());
  for (const Distribution* owner : state.world.environment.owners(numpy.file)) return Version::parse(owner->version);
  return std::nullopt;
}

/// onnxruntime printed the error and went on, until it began to throw pybind11's `import_error`.
bool outlives_failure(const State& state, const Module& extension) {
  return extension.top_package() == "onnxruntime" &&
         !extension_has_string(state.world.libraries, extension.file, "N8pybind1112import_errorE");
}

}  // namespace

Value check_numpy_abi(State& state, const Module& extension) {
  if (extension.top_package() == "numpy") return none();
  const ExtensionFacts& facts = extension_facts(state.world.libraries, extension.file);
  if (facts.numpy_build == NumpyBuild::none) return none();
  Value imported;
  {
    // An extension that finds no NumPy may well do without.
    const UncertainPath uncertain(state);
    imported = import_module(state, "numpy");
    if (imported.raised()) return drop_exception(state) ? none() : imported;
  }
  const Module* numpy = imported.module();
  const std::optional<Version> version = numpy != nullptr ? version_of(state, *numpy) : std::nullopt;
  if (!version) return none();

  Failure failure{
      .kind = Failure::Kind::numpy_abi, .module = version->text(), .file = extension.file, .other_file = numpy->file};
  if (facts.numpy_build == NumpyBuild::numpy_2) {
    const std::optional<Version> oldest = Version::parse(facts.oldest_numpy);
    if (!oldest || version->base_version() >= *oldest) return none();
    failure.name = ">=" + facts.oldest_numpy;
  } else {
    if (version->part(0) < 2) return none();
    failure.name = "<2";
  }
  const bool checks_sizes = facts.numpy_build == NumpyBuild::cython_1;
  failure.message = checks_sizes ? "numpy.dtype size changed, may indicate binary incompatibility"
                                 : "numpy.core.multiarray failed to import";
  raise_proven(state, checks_sizes ? state.types.value_error : state.types.import_error, std::move(failure));
  if (!outlives_failure(state, extension)) return raised();
  note_caught(state, *std::exchange(state.exception, nullptr));
  return none();
}

}  // namespace kilter::imports
