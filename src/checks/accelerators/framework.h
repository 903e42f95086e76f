#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checks/subject.h"
#include "findings/finding.h"

// What a framework does with a GPU happens in native code, after the import. This is that part of its behaviour, as
// far as its files tell.

namespace kilter {

enum class Variant : uint8_t { cpu, cuda, rocm, xpu };

/// A library that native code opens once the GPU is used.
struct FirstUse {
  enum class Weight : uint8_t {
    preload,    // a failure is ignored
    feature,    // some operations need it
    essential,  // the GPU is of no use without it
  };

  std::string name;    // a soname or a path
  std::string caller;  // the library whose search path counts
  Weight weight = Weight::essential;
  bool global = false;
};

struct Framework {
  std::string_view module;
  /// Where the module is.
  std::string folder;
  /// The distribution that holds its GPU code, or that would.
  const Distribution* distribution = nullptr;
  /// Others that its findings name.
  std::vector<const Distribution*> companions;
  /// Code that imports it and no other framework is taken to compute with it.
  bool is_major = false;

  Variant variant = Variant::cpu;
  /// Of CUDA or ROCm, such as "12.4" or "12". Empty if unknown.
  std::string toolkit;
  /// The library with its own kernels.
  std::string kernels;
  /// The libraries that its import opens, for when that has not been followed.
  std::vector<std::string> imported;
  std::vector<FirstUse> first_use;
  /// It refuses a cuDNN of another major version, or of an older minor one. Empty if it does not check.
  std::string oldest_cudnn;
  /// What to install for a GPU, or for the libraries that it lacks. Empty if no requirement says it.
  std::string gpu_requirement;

  [[nodiscard]] std::string label() const { return distribution->label(); }
  /// A finding that names its packages, and that merges with others of this code about it.
  [[nodiscard]] Finding begin(Code code, std::string title) const;
};

/// What a question does that changes how a framework starts.
struct Usage {
  /// The user's code. Empty where it is not known.
  std::string_view code;
};

std::span<const std::string_view> framework_modules();
/// Nothing if no distribution provides the module.
std::optional<Framework> find_framework(const Subject& subject, std::string_view module, Usage usage = {});
/// Such as "CUDA 12.4" or "CPU".
std::string variant_name(const Framework& framework);

// For the files that describe frameworks.

void describe_jax(const Subject& subject, Framework& framework);
/// The lowest version of cuDNN that the distribution declares. Empty if it declares none.
std::string declared_cudnn(const Distribution& distribution);
/// The first thing at `relative` in an entry of sys.path. Empty if there is none.
std::string find_in_search_path(const Subject& subject, std::string_view relative);
/// The first run of digits and dots on the line of `marker`, after it. Empty if there is none.
std::string number_after(std::string_view text, std::string_view marker);

}  // namespace kilter
