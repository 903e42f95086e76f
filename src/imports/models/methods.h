#pragma once

#include <string_view>

#include "imports/evaluation/calls.h"

// The methods of strings, lists, tuples, dicts and sets.

namespace kilter::imports {

bool has_builtin_method(Kind kind, std::string_view name);
Value run_builtin_method(Call& call, Value self, const Name* name);

Value run_string_method(Call& call, std::string_view text, const Name* name);

/// The items in order, as `sorted` gives them: with its `key` and `reverse` from `call`. Null if it raises.
Sequence* sorted_items(Call& call, const Sequence& items);

}  // namespace kilter::imports
