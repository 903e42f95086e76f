#include "checks/accelerators/framework.h"

#include <algorithm>
#include <array>

#include "checks/accelerators/gpu_code.h"
#include "checks/ownership.h"
#include "files/path.h"
#include "machine/hardware.h"
#include "support/text.h"

namespace kilter {
namespace {

using Weight = FirstUse::Weight;

std::string text_of(const Subject& subject, const Framework& framework, std::string_view relative) {
  return subject.tree.read(join_path(framework.folder, relative)).value_or("");
}

bool is_file(const Subject& subject, std::string_view path) { return subject.tree.stat(path).kind == FileKind::file; }

/// The first file in `folder` whose name starts so. Empty if there is none.
std::string file_starting_with(const Subject& subject, const std::string& folder, std::string_view prefix) {
  const Directory* listing = subject.tree.list(folder);
  if (listing == nullptr) return {};
  for (const DirectoryEntry& entry : listing->starting_with(prefix)) {
    if (entry.kind == FileKind::file && contains(entry.name, ".so")) return join_path(folder, entry.name);
  }
  return {};
}

/// Preloads the copies that NVIDIA's wheels hold, as some frameworks do before they ask for a library by name.
void preload_from_wheels(const Subject& subject, std::span<const std::string> sonames, Framework& framework) {
  const std::string wheels = find_in_search_path(subject, "nvidia");
  const Directory* listing = wheels.empty() ? nullptr : subject.tree.list(wheels);
  if (listing == nullptr) return;
  for (const std::string& soname : sonames) {
    for (const DirectoryEntry& entry : listing->entries()) {
      std::string path = join_path(wheels, entry.name) + "/lib/" + soname;
      if (is_file(subject, path)) framework.first_use.push_back({std::move(path), {}, Weight::preload});
    }
  }
}

void describe_torch(const Subject& subject, Framework& framework) {
  framework.is_major = true;
  const std::string version = text_of(subject, framework, "version.py");
  for (const auto& [name, variant] :
       {std::pair{"\nxpu", Variant::xpu}, std::pair{"\nhip", Variant::rocm}, std::pair{"\ncuda", Variant::cuda}}) {
    if (std::string toolkit = number_after(version, name); !toolkit.empty()) {
      framework.variant = variant;
      framework.toolkit = std::move(toolkit);
    }
  }
  if (framework.variant != Variant::cuda) return;
  // Conda keeps the libraries in a package of their own.
  std::string folder = join_path(framework.folder, "lib");
  if (!is_file(subject, folder + "/libtorch_cuda.so")) folder = subject.environment.python.prefix + "/lib";
  framework.kernels = folder + "/libtorch_cuda.so";
  framework.imported = {folder + "/libtorch_global_deps.so", framework.kernels};
  if (is_file(subject, folder + "/libtorch_cuda_linalg.so")) {
    framework.first_use.push_back({folder + "/libtorch_cuda_linalg.so", framework.kernels, Weight::feature});
  }
  if (subject.machine.variable("PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK") == "1") return;
  framework.oldest_cudnn =
      number_after(text_of(subject, framework, "include/caffe2/core/macros.h"), "{\"CUDNN_VERSION\"");
  // Releases whose header does not say pin the cuDNN that they were built with.
  if (framework.oldest_cudnn.empty()) framework.oldest_cudnn = declared_cudnn(*framework.distribution);
}

/// TensorFlow ignores every GPU unless all of these open (xla/tsl/platform/default/dlopen_checker.cc).
void add_tensorflow_probe(std::string_view config, const std::string& caller, Framework& framework) {
  constexpr std::array<std::pair<const char*, const char*>, 7> probed{{{"cudart", "TF_CUDART_VERSION"},
                                                                       {"cublas", "TF_CUBLAS_VERSION"},
                                                                       {"cublasLt", "TF_CUBLAS_VERSION"},
                                                                       {"cufft", "TF_CUFFT_VERSION"},
                                                                       {"cusolver", "TF_CUSOLVER_VERSION"},
                                                                       {"cusparse", "TF_CUSPARSE_VERSION"},
                                                                       {"cudnn", "TF_CUDNN_VERSION"}}};
  for (const auto& [stem, macro] : probed) {
    const std::string suffix = number_after(config, macro);
    if (!suffix.empty()) framework.first_use.push_back({std::string("lib") + stem + ".so." + suffix, caller});
  }
}

void describe_tensorflow(const Subject& subject, Framework& framework) {
  framework.is_major = true;
  framework.gpu_requirement = "tensorflow[and-cuda]==" + framework.distribution->version;
  const std::string build = text_of(subject, framework, "python/platform/build_info.py");
  const std::string config = text_of(subject, framework, "include/third_party/gpus/cuda/cuda_config.h");
  if (contains(build, "'is_rocm_build', True") || contains(build, "'is_rocm_build': True")) {
    framework.variant = Variant::rocm;
    return;
  }
  framework.toolkit = number_after(config, "TF_CUDA_VERSION");
  const std::string core = file_starting_with(subject, framework.folder, "libtensorflow_framework.so");
  framework.kernels = file_starting_with(subject, framework.folder, "libtensorflow_cc.so");
  if (framework.kernels.empty()) framework.kernels = framework.folder + "/python/_pywrap_tensorflow_internal.so";
  if (!has_gpu_code(subject, framework.kernels)) return;
  framework.variant = Variant::cuda;
  if (framework.toolkit.empty()) framework.toolkit = cuda_of_library(subject, framework.kernels);
  framework.imported = {core};
  add_tensorflow_probe(config, core, framework);
  const std::string header = text_of(subject, framework, "include/third_party/gpus/cudnn/include/cudnn_version.h");
  const std::string major = number_after(header, "#define CUDNN_MAJOR");
  framework.oldest_cudnn = major.empty() ? declared_cudnn(*framework.distribution)
                                         : major + "." + number_after(header, "#define CUDNN_MINOR");
}

void describe_cupy(const Subject& subject, Framework& framework) {
  if (contains(framework.distribution->name, "rocm")) {
    framework.variant = Variant::rocm;
    return;
  }
  framework.variant = Variant::cuda;
  framework.kernels = file_starting_with(subject, framework.folder + "/cuda", "thrust.");
  framework.toolkit = cuda_of_library(subject, framework.kernels);
  if (framework.toolkit.empty()) return;
  // It compiles nearly every kernel at run time.
  const std::string major(before(framework.toolkit, '.'));
  const std::string nvrtc = "libnvrtc.so." + (major == "11" ? "11.2" : major);
  if (contains(text_of(subject, framework, "_environment.py"), "pathfinder")) {
    preload_from_wheels(subject, std::array{nvrtc}, framework);
    std::vector<std::string> folders{subject.environment.python.prefix + "/lib"};
    for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
      if (const auto root = subject.machine.variable(name)) folders.push_back(join_path(*root, "lib64"));
    }
    for (const std::string& folder : folders) {
      if (is_file(subject, join_path(folder, nvrtc)))
        framework.first_use.push_back({join_path(folder, nvrtc), {}, Weight::preload});
    }
  }
  const std::string caller =
      file_starting_with(subject, join_path(parent_path(framework.folder), "cupy_backends/cuda/libs"), "nvrtc.");
  framework.first_use.push_back({caller, {}, Weight::preload});
  framework.first_use.push_back({nvrtc, caller});
}

void describe_onnxruntime(const Subject& subject, Framework& framework, Usage usage) {
  const std::string prefix = framework.folder + "/capi/libonnxruntime_providers_";
  framework.gpu_requirement = "onnxruntime-gpu";
  if (is_file(subject, prefix + "rocm.so") || is_file(subject, prefix + "migraphx.so"))
    framework.variant = Variant::rocm;
  if (!is_file(subject, prefix + "cuda.so")) return;
  framework.variant = Variant::cuda;
  framework.kernels = prefix + "cuda.so";
  framework.toolkit = cuda_of_library(subject, framework.kernels);
  framework.gpu_requirement.clear();
  // The documented way to use NVIDIA's wheels is to call this, and unseen code is given the benefit of the doubt.
  if (contains(text_of(subject, framework, "__init__.py"), "def preload_dlls") &&
      (usage.code.empty() || contains(usage.code, "preload_dlls"))) {
    preload_from_wheels(subject, needed_by(subject, framework.kernels), framework);
  }
  framework.first_use.push_back({prefix + "shared.so", {}, Weight::essential, /*global=*/true});
  framework.first_use.push_back({framework.kernels, {}});
}

void describe_ctranslate2(const Subject& subject, Framework& framework) {
  framework.kernels = file_starting_with(subject, framework.folder + ".libs", "libctranslate2");
  if (framework.kernels.empty()) {
    framework.kernels = file_starting_with(subject, subject.environment.python.prefix + "/lib", "libctranslate2.so");
  }
  if (!has_gpu_code(subject, framework.kernels)) return;
  framework.variant = Variant::cuda;
  framework.imported = {file_starting_with(subject, framework.folder, "_ext.")};
  const std::string cublas = number_in_library(subject, framework.kernels, "libcublas.so.");
  framework.toolkit = cublas.empty() ? cuda_of_library(subject, framework.kernels) : cublas;
  if (!cublas.empty()) framework.first_use.push_back({"libcublas.so." + cublas, framework.kernels});
}

}  // namespace

Finding Framework::begin(Code code, std::string title) const {
  Finding finding{.code = code, .title = std::move(title), .cause = std::string(module)};
  add_packages(finding, {distribution});
  for (const Distribution* companion : companions) add_packages(finding, {companion});
  return finding;
}

std::span<const std::string_view> framework_modules() {
  static constexpr std::array<std::string_view, 6> modules{"torch", "jax",         "tensorflow",
                                                           "cupy",  "onnxruntime", "ctranslate2"};
  return modules;
}

std::optional<Framework> find_framework(const Subject& subject, std::string_view module, Usage usage) {
  const std::string start = find_in_search_path(subject, std::string(module) + "/__init__.py");
  if (start.empty()) return std::nullopt;
  Framework framework{.module = module, .folder = std::string(parent_path(start))};
  // Only a package with variants, such as onnxruntime-gpu, is worth a search of every list of files.
  const Distribution* namesake =
      module == "torch" || module == "jax" ? subject.environment.find_distribution(module) : nullptr;
  const bool is_namesakes = namesake != nullptr && namesake->site == parent_path(framework.folder);
  framework.distribution = is_namesakes ? namesake : owner_of(subject.environment, start);
  if (framework.distribution == nullptr) return std::nullopt;
  if (module == "torch") describe_torch(subject, framework);
  if (module == "jax") describe_jax(subject, framework);
  if (module == "tensorflow") describe_tensorflow(subject, framework);
  if (module == "cupy") describe_cupy(subject, framework);
  if (module == "onnxruntime") describe_onnxruntime(subject, framework, usage);
  if (module == "ctranslate2") describe_ctranslate2(subject, framework);
  return framework;
}

std::string variant_name(const Framework& framework) {
  const std::string version = framework.toolkit.empty() ? "" : " " + framework.toolkit;
  switch (framework.variant) {
    case Variant::cuda: return "CUDA" + version;
    case Variant::rocm: return "ROCm" + version;
    case Variant::xpu: return "XPU";
    case Variant::cpu: break;
  }
  return "CPU";
}

std::string declared_cudnn(const Distribution& distribution) {
  std::string lowest;
  for (const Requirement& requirement : distribution.requirements()) {
    if (!requirement.name.starts_with("nvidia-cudnn")) continue;
    for (const Specifier& clause : requirement.specifiers.clauses) {
      using enum Specifier::Operator;
      if (clause.op != equal && clause.op != greater_equal && clause.op != compatible) continue;
      const std::string version = std::to_string(clause.version.part(0)) + "." + std::to_string(clause.version.part(1));
      if (lowest.empty() || std::is_lt(compare_dotted(version, lowest))) lowest = version;
    }
  }
  return lowest;
}

std::string find_in_search_path(const Subject& subject, std::string_view relative) {
  for (const PathEntry& entry : subject.environment.search_path) {
    std::string path = join_path(entry.path, relative);
    if (subject.tree.stat(path).kind != FileKind::missing) return path;
  }
  return {};
}

std::string number_after(std::string_view text, std::string_view marker) {
  const size_t found = text.find(marker);
  if (found == std::string_view::npos) return {};
  std::string_view rest = before(text.substr(found + marker.size()), '\n');
  rest.remove_prefix(std::min(rest.size(), rest.find_first_of("0123456789")));
  return std::string(trim(rest.substr(0, rest.find_first_not_of("0123456789.")), "."));
}

}  // namespace kilter
