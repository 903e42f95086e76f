#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <string_view>
#include <vector>

#include "imports/failure.h"
#include "imports/values/value.h"

namespace kilter::imports {

/// What values were computed from. A `raise` proves an error only if its condition depends on the environment: on a
/// version, a file, a variable or an import that failed. Any other is more likely a gap in the model than a fault.
class Facts {
 public:
  struct Basis {
    std::vector<Observation> observations;
    std::vector<const Failure*> caught;
  };

  FactId observe(Observation::Kind kind, std::string_view subject, std::string_view value = {});
  FactId caught(const Failure& failure);
  FactId combine(FactId left, FactId right) {
    if (left == 0 || left == right) return right;
    return right == 0 ? left : add_pair(left, right);
  }
  /// `value`, now depending on `fact` too.
  Value tag(Value value, FactId fact) {
    value.fact = combine(value.fact, fact);
    return value;
  }
  /// What a value and the things directly inside it depend on.
  FactId within(Value value);

  /// In the order in which they were combined.
  [[nodiscard]] Basis basis(FactId fact) const;

 private:
  struct Node {
    FactId left = 0;
    FactId right = 0;
    const Failure* failure = nullptr;
    const Observation* observation = nullptr;
  };

  FactId add(uint64_t key, Node node);
  FactId add_pair(FactId left, FactId right);

  std::vector<Node> nodes_{Node{}};
  std::deque<Observation> observations_;
  tsl::robin_map<uint64_t, FactId> known_;
};

}  // namespace kilter::imports
