#include "findings/codes.h"

#include <string>

#include "support/distance.h"
#include "support/embedded.h"
#include "support/text.h"

namespace kilter {

std::string_view name_of(Code code) {
  switch (code) {
    case Code::missing_module: return "missing-module";
    case Code::missing_name: return "missing-name";
    case Code::version_guard: return "version-guard";
    case Code::import_raises: return "import-raises";
    case Code::undefined_symbol: return "undefined-symbol";
    case Code::symbol_version: return "symbol-version";
    case Code::missing_library: return "missing-library";
    case Code::shadowed_library: return "shadowed-library";
    case Code::shadowed_package: return "shadowed-package";
    case Code::overwritten_files: return "overwritten-files";
    case Code::damaged_file: return "damaged-file";
    case Code::numpy_abi: return "numpy-abi";
    case Code::protobuf_gencode: return "protobuf-gencode";
    case Code::build_mismatch: return "build-mismatch";
    case Code::plugin_mismatch: return "plugin-mismatch";
    case Code::import_order: return "import-order";
    case Code::unmet_requirement: return "unmet-requirement";
    case Code::tpu_runtime: return "tpu-runtime";
    case Code::gpu_arch: return "gpu-arch";
    case Code::driver_too_old: return "driver-too-old";
    case Code::cuda_library_too_old: return "cuda-library-too-old";
    case Code::cpu_only_build: return "cpu-only-build";
    case Code::cpu_features: return "cpu-features";
    case Code::executable_stack: return "executable-stack";
    case Code::jit_toolchain: return "jit-toolchain";
    case Code::known_bad_release: return "known-bad-release";
    case Code::runtime_failure: return "runtime-failure";
  }
  return {};
}

std::string_view name_of(Severity severity) {
  switch (severity) {
    case Severity::error: return "error";
    case Severity::warning: return "warning";
    case Severity::note: return "note";
  }
  return {};
}

std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::ok: return "ok";
    case Verdict::undecided: return "undecided";
    case Verdict::error: return "error";
  }
  return {};
}

std::string_view name_of(Need::Kind kind) {
  switch (kind) {
    case Need::Kind::module: return "module";
    case Need::Kind::name: return "name";
    case Need::Kind::library: return "library";
    case Need::Kind::symbol: return "symbol";
    case Need::Kind::symbol_version: return "symbol-version";
    case Need::Kind::numpy_abi: return "numpy-abi";
    case Need::Kind::version: return "version";
    case Need::Kind::file: return "file";
    case Need::Kind::gpu_arch: return "gpu-arch";
    case Need::Kind::driver: return "driver";
    case Need::Kind::cpu_feature: return "cpu-feature";
  }
  return {};
}

std::vector<Code> all_codes() {
  std::vector<Code> codes;
  while (!name_of(static_cast<Code>(codes.size())).empty()) codes.push_back(static_cast<Code>(codes.size()));
  return codes;
}

Result<Code> parse_code(std::string_view name) {
  constexpr size_t most_mistakes = 2;
  std::string hint = "`kilter explain` lists them";
  for (const Code code : all_codes()) {
    const std::string_view known = name_of(code);
    if (known == name) return code;
    if (contains(name, known) || edit_distance(name, known) <= most_mistakes)
      hint = "did you mean " + std::string(known) + "?";
  }
  return fail("'" + std::string(name) + "' is not a finding code; " + hint);
}

Explanation explain(Code code) {
  const std::string_view page = embedded_file("codes.md");
  const std::string heading = "\n## " + std::string(name_of(code)) + "\n\n";
  const size_t start = page.find(heading);
  if (start == std::string_view::npos) return {};
  const std::string_view rest = page.substr(start + heading.size());
  const std::string_view section = rest.substr(0, rest.find("\n## "));
  const std::string_view summary = before(section, '\n');
  return {summary, trim(section.substr(summary.size()))};
}

}  // namespace kilter
