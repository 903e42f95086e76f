#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <memory>

#include "imports/evaluation/budget.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/items.h"
#include "imports/models/catalogue.h"
#include "support/text.h"

// PCRE2 agrees with Python's `re` on ASCII text, but for a few spellings. Whatever might differ is unknown.

namespace kilter::imports {
namespace {

template <typename T, void (*Free)(T*)>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { Free(pointer); })>;
using Compiled = Owned<pcre2_code, pcre2_code_free>;

Compiled compile(Value pattern, Value flags) {
  constexpr std::array<std::pair<int64_t, uint32_t>, 4> options_by_flag{
      {{2, PCRE2_CASELESS}, {8, PCRE2_MULTILINE}, {16, PCRE2_DOTALL}, {64, PCRE2_EXTENDED}}};
  constexpr std::array<std::string_view, 5> differing{"{,", "[:", "\\v", "\\\\Z", "\\B"};
  if (!pattern.is_string() || !flags.is_integer() || !is_ascii(pattern.view())) return nullptr;
  if (std::ranges::any_of(differing, [&](std::string_view piece) { return contains(pattern.view(), piece); }))
    return nullptr;
  uint32_t options = 0;
  for (const auto& [flag, option] : options_by_flag) options |= (flags.integer & flag) != 0 ? option : 0;
  const std::string text = replace_all(pattern.view(), "\\Z", "\\z");
  int error = 0;
  PCRE2_SIZE offset = 0;
  return Compiled(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), options, &error, &offset, nullptr));
}

Value group_numbers(State& state, const pcre2_code& code) {
  uint32_t count = 0;
  uint32_t entry_size = 0;
  const unsigned char* table = nullptr;
  pcre2_pattern_info(&code, PCRE2_INFO_NAMECOUNT, &count);
  pcre2_pattern_info(&code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
  pcre2_pattern_info(&code, PCRE2_INFO_NAMETABLE, static_cast<void*>(&table));
  const Value numbers = state.heap.table(Kind::dict);
  for (const unsigned char* entry = table; count-- > 0; entry += entry_size) {
    state.heap.put(*numbers.dict, state.heap.name(reinterpret_cast<const char*>(entry + 2)),
                   integer((entry[0] * 256) + entry[1]));
  }
  return numbers;
}

/// `find_matches(pattern, flags, text, how)` gives the start, end, groups and group names of each match.
/// `how` is "match", "fullmatch", "search" or "all".
Value find_matches(Call& call) {
  constexpr uint32_t match_limit = 100'000;
  constexpr size_t most_matches = 256;
  State& state = call.state;
  const Value subject = unwrapped(call[2]);
  const Compiled code =
      subject.is_string() && is_ascii(subject.view()) ? compile(unwrapped(call[0]), call[1]) : nullptr;
  if (code == nullptr || !call[3].is_string()) return unknown(Value::not_none);
  charge_items(state, call[0].is_string() ? 4 * call[0].view().size() : 0);

  const std::string_view text = subject.view();
  const std::string_view how = call[3].view();
  const uint32_t options = (how.ends_with("match") ? PCRE2_ANCHORED : 0) | (how == "fullmatch" ? PCRE2_ENDANCHORED : 0);
  const Owned<pcre2_match_data, pcre2_match_data_free> data(pcre2_match_data_create_from_pattern(code.get(), nullptr));
  const Owned<pcre2_match_context, pcre2_match_context_free> limits(pcre2_match_context_create(nullptr));
  pcre2_set_match_limit(limits.get(), match_limit);
  const Value names = group_numbers(state, *code);
  const Value matches = state.heap.list();
  for (size_t start = 0;;) {
    const int found = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start, options,
                                  data.get(), limits.get());
    if (found == PCRE2_ERROR_NOMATCH) return matches;
    const PCRE2_SIZE* spans = pcre2_get_ovector_pointer(data.get());
    // Python has its own way of going on after an empty match.
    if (found <= 0 || spans[0] > spans[1] || (how == "all" && spans[0] == spans[1]) ||
        matches.sequence->size == most_matches) {
      return unknown(Value::not_none);
    }
    const Value groups = state.heap.sequence(Kind::tuple);
    for (size_t i = 0; i < pcre2_get_ovector_count(data.get()); ++i) {
      const bool took_part = std::cmp_less(i, found) && spans[2 * i] != PCRE2_UNSET;
      state.heap.append(
          *groups.sequence,
          took_part ? state.heap.string(text.substr(spans[2 * i], spans[(2 * i) + 1] - spans[2 * i])) : none());
    }
    state.heap.append(*matches.sequence, state.heap.tuple({integer(static_cast<int64_t>(spans[0])),
                                                           integer(static_cast<int64_t>(spans[1])), groups, names}));
    if (how != "all") return matches;
    start = spans[1];
  }
}

constexpr std::array natives{Native{"find_matches", find_matches}};

}  // namespace

std::span<const Native> regex_primitives() { return natives; }

}  // namespace kilter::imports
