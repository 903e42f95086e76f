#include <array>
#include <nlohmann/json.hpp>

#include "imports/evaluation/calls.h"
#include "imports/models/catalogue.h"

namespace kilter::imports {
namespace {

using Json = nlohmann::ordered_json;

Value to_value(Heap& heap, const Json& json, int depth) {
  constexpr int deepest = 16;
  if (json.is_null()) return none();
  if (json.is_boolean()) return boolean(json.get<bool>());
  if (json.is_number_integer() && json <= INT64_MAX) return integer(json.get<int64_t>());
  if (json.is_string()) return heap.string(json.get_ref<const std::string&>());
  if (!json.is_structured() || depth == deepest) return unknown(Value::not_none);
  const Value result = json.is_array() ? heap.list() : heap.table(Kind::dict);
  for (const auto& item : json.items()) {
    const Value value = to_value(heap, item.value(), depth + 1);
    if (json.is_array()) {
      heap.append(*result.sequence, value);
    } else {
      heap.put(*result.dict, heap.name(item.key()), value);
    }
  }
  return result;
}

Value parse_json(Call& call) {
  const bool is_plain = call[0].is_string() && call.size() == 1 && call.arguments.keywords.empty();
  const Json json = Json::parse(is_plain ? call[0].view() : "", nullptr, false);
  return json.is_discarded() ? call.state.risky(risk::other_error) : to_value(call.state.heap, json, 0);
}

constexpr std::array natives{Native{"parse_json", parse_json}};

}  // namespace

std::span<const Native> json_primitives() { return natives; }

}  // namespace kilter::imports
