#pragma once

#include <type_traits>
#include <utility>

namespace kilter {

/// Gives a variable another value until the end of the scope.
template <typename T>
class Scoped {
 public:
  Scoped(T& variable, std::type_identity_t<T> value) : variable_(variable), saved_(std::exchange(variable, value)) {}
  /// Only restores the value that it has now.
  explicit Scoped(T& variable) : variable_(variable), saved_(variable) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = saved_; }

  [[nodiscard]] const T& saved() const { return saved_; }

 private:
  T& variable_;
  T saved_;
};

}  // namespace kilter
