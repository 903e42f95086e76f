#pragma once

#include <type_traits>
#include <utility>

namespace kilter {

template <typename Signature>
class FunctionRef;

/// A callable that is borrowed for the length of a call. Unlike `std::function`, it never allocates.
template <typename Returned, typename... Parameters>
class FunctionRef<Returned(Parameters...)> {
 public:
  template <typename Callable>
    requires(!std::is_same_v<Callable, FunctionRef>)
  FunctionRef(const Callable& callable)  // NOLINT(google-explicit-constructor): a lambda must convert
      : callable_(&callable), invoke_([](const void* target, Parameters... arguments) -> Returned {
          return (*static_cast<const Callable*>(target))(std::forward<Parameters>(arguments)...);
        }) {}

  Returned operator()(Parameters... arguments) const {
    return invoke_(callable_, std::forward<Parameters>(arguments)...);
  }

 private:
  const void* callable_;
  Returned (*invoke_)(const void*, Parameters...);
};

}  // namespace kilter
