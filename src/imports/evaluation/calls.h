#pragma once

#include <initializer_list>
#include <span>

#include "imports/evaluation/state.h"

namespace kilter::imports {

struct Arguments {
  std::span<const Value> positional;
  std::span<const Binding> keywords;
  /// There may be more, from a `*` or `**` that is not fully known.
  bool open = false;

  [[nodiscard]] Value keyword(uint64_t hash) const {
    for (const Binding& binding : keywords) {
      if (binding.name->hash == hash) return binding.value;
    }
    return absent();
  }
};

/// A call of a model that is written in C++.
struct Call {
  State& state;
  const Arguments& arguments;

  [[nodiscard]] size_t size() const { return arguments.positional.size(); }
  /// Absent if it is not given.
  Value operator[](size_t position) const { return position < size() ? arguments.positional[position] : absent(); }
  /// An argument that may be given by position or by keyword.
  [[nodiscard]] Value get(size_t position, uint64_t keyword) const {
    return position < size() ? arguments.positional[position] : arguments.keyword(keyword);
  }
};

/// The arguments of a call that is being put together.
class ArgumentList {
 public:
  explicit ArgumentList(State& state);
  ArgumentList(const ArgumentList&) = delete;
  ArgumentList& operator=(const ArgumentList&) = delete;
  ~ArgumentList();

  /// Evaluates the arguments of a call or of a class statement. False if one raises.
  bool evaluate_all(std::span<const syntax::Node> nodes);
  void add(Value value) { positional_.push_back(value); }
  void add(const Arguments& more);
  [[nodiscard]] Arguments arguments() const { return {positional_, keywords_, open_}; }

 private:
  bool add_starred(Value value);
  void add_keywords(Value value);

  State& state_;
  std::vector<Value> positional_;
  std::vector<Binding> keywords_;
  bool open_ = false;
  bool positions_known_ = true;
};

Value evaluate_call(State& state, const syntax::Node& node);

Value call(State& state, Value callee, const Arguments& arguments);
inline Value call_with(State& state, Value callee, std::initializer_list<Value> positional) {
  return call(state, callee, Arguments{positional});
}
/// Calls `callee` with `self` before the other arguments.
Value call_on(State& state, Value self, Value callee, const Arguments& arguments);
/// Calls what `special_method` found.
Value call_special(State& state, Value self, Value method, std::initializer_list<Value> positional);
/// `self.name(...)`
Value call_method(State& state, Value self, const Name* name, std::initializer_list<Value> positional);
/// A call of something that is not known, which may do anything to its arguments.
Value call_unknown(State& state, Value callee, const Arguments& arguments);

/// Runs the generator of a `contextmanager` that has been called.
Value run_generator_context(State& state, const Pair& context, const FunctionRef<Value(Value)>& on_yield);

}  // namespace kilter::imports
