#include <algorithm>
#include <cctype>

#include "imports/evaluation/formatting.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/mutation.h"
#include "imports/models/methods.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

constexpr std::string_view whitespace = " \t\n\r\f\v\x1c\x1d\x1e\x1f";
constexpr size_t npos = std::string_view::npos;

Value unknown_result() { return unknown(Value::not_none | Value::standard); }

Value has_affix(std::string_view text, Value affixes, bool at_start) {
  const auto fits = [&](Value affix) {
    affix = unwrapped(affix);
    if (!affix.is_string()) return Truth::unknown;
    return truth_of(at_start ? text.starts_with(affix.view()) : text.ends_with(affix.view()));
  };
  if (!affixes.is(Kind::tuple)) return boolean(fits(affixes));
  Truth any = affixes.sequence->open ? Truth::unknown : Truth::no;
  for (const Value affix : affixes.sequence->items()) {
    const Truth one = fits(affix);
    if (one == Truth::yes && !affix.has(Value::maybe)) return boolean(true);
    if (one != Truth::no) any = Truth::unknown;
  }
  return boolean(any);
}

Value stripped(Call& call, std::string_view text, bool left, bool right) {
  if (!call[0].is_omitted() && !(call[0].is_string() && is_ascii(call[0].view()))) return unknown_result();
  const std::string_view characters = call[0].is_string() ? call[0].view() : whitespace;
  if (left) text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  if (right) text = text.substr(0, text.find_last_not_of(characters) + 1);
  return call.state.heap.string(text);
}

Value split_text(Call& call, std::string_view text, bool from_right) {
  const Value separator = call.get(0, "sep"_hash);
  const Value limit = call.get(1, "maxsplit"_hash).or_else(integer(-1));
  const bool by_blanks = separator.is_omitted();
  if (!limit.is_integer() ||
      (by_blanks ? from_right && limit.integer >= 0 : !separator.is_string() || separator.view().empty())) {
    return unknown_result();
  }
  std::vector<std::string_view> pieces;
  for (int64_t left = limit.integer;; --left) {
    if (by_blanks) text.remove_prefix(std::min(text.find_first_not_of(whitespace), text.size()));
    size_t at = npos;
    if (left != 0 && by_blanks) at = text.find_first_of(whitespace);
    if (left != 0 && !by_blanks) at = from_right ? text.rfind(separator.view()) : text.find(separator.view());
    if (at == npos) break;
    const std::string_view head = text.substr(0, at);
    const std::string_view tail = text.substr(at + (by_blanks ? 1 : separator.view().size()));
    const bool backwards = from_right && !by_blanks;
    pieces.push_back(backwards ? tail : head);
    text = backwards ? head : tail;
  }
  if (!by_blanks || !text.empty()) pieces.push_back(text);
  if (from_right && !by_blanks) std::ranges::reverse(pieces);
  return call.state.heap.strings(pieces);
}

Value split_lines(Call& call, std::string_view text) {
  const Value keeps_ends = call.get(0, "keepends"_hash).or_else(boolean(false));
  if (!keeps_ends.is_integer() || text.find_first_of("\r\f\v\x1c\x1d\x1e") != npos) return unknown_result();
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::string_view line = before(text, '\n');
    const size_t with_end = std::min(line.size() + 1, text.size());
    lines.push_back(keeps_ends.integer != 0 ? text.substr(0, with_end) : line);
    text.remove_prefix(with_end);
  }
  return call.state.heap.strings(lines);
}

Value partition(Call& call, std::string_view text, bool from_right) {
  if (!call[0].is_string() || call[0].view().empty()) return unknown_result();
  const std::string_view separator = call[0].view();
  const size_t at = from_right ? text.rfind(separator) : text.find(separator);
  std::array<std::string_view, 3> parts;
  if (at == npos) {
    parts[from_right ? 2 : 0] = text;
  } else {
    parts = {text.substr(0, at), separator, text.substr(at + separator.size())};
  }
  return call.state.heap.strings(parts, Kind::tuple);
}

Value joined(Call& call, std::string_view separator) {
  const Sequence* items = consume(call.state, call[0]);
  if (items == nullptr) return raised();
  std::string text;
  bool known = items->exact();
  FactId fact = items->fact;
  for (const Value& item : items->items()) {
    const Value piece = unwrapped(item);
    fact = call.state.facts.combine(fact, piece.fact);
    known = known && piece.is_string() && text.size() <= Heap::longest_string;
    if (known) text.append(&item == items->items().data() ? "" : separator).append(piece.view());
  }
  return call.state.facts.tag(known ? call.state.heap.string(text) : unknown_result(), fact);
}

Value found_at(Call& call, std::string_view text, bool from_right, bool must_find) {
  if (call.size() != 1 || !call[0].is_string()) return unknown_result();
  const size_t at = from_right ? text.rfind(call[0].view()) : text.find(call[0].view());
  if (at == npos && must_find) return call.state.risky(risk::other_error, Value::not_none);
  return integer(at == npos ? -1 : static_cast<int64_t>(at));
}

Value all_letters(std::string_view text, int (*is_wanted)(int)) {
  return boolean(!text.empty() && std::ranges::all_of(text, [&](char letter) { return is_wanted(letter) != 0; }));
}

Value with_each_letter(Call& call, std::string_view text, int (*change)(int)) {
  std::string changed(text);
  for (char& letter : changed) letter = static_cast<char>(change(letter));
  return call.state.heap.string(changed);
}

/// The methods whose results are known only for ASCII.
Value run_ascii_method(Call& call, std::string_view text, const Name* name) {
  switch (name->hash) {
    case "lower"_hash:
    case "casefold"_hash: return with_each_letter(call, text, ::tolower);
    case "upper"_hash: return with_each_letter(call, text, ::toupper);
    case "isdigit"_hash:
    case "isdecimal"_hash:
    case "isnumeric"_hash: return all_letters(text, ::isdigit);
    case "isalpha"_hash: return all_letters(text, ::isalpha);
    case "isalnum"_hash: return all_letters(text, ::isalnum);
    case "isupper"_hash: return boolean(std::ranges::any_of(text, ::isupper) && std::ranges::none_of(text, ::islower));
    case "islower"_hash: return boolean(std::ranges::any_of(text, ::islower) && std::ranges::none_of(text, ::isupper));
    case "strip"_hash: return stripped(call, text, true, true);
    case "lstrip"_hash: return stripped(call, text, true, false);
    case "rstrip"_hash: return stripped(call, text, false, true);
    case "split"_hash: return split_text(call, text, false);
    case "rsplit"_hash: return split_text(call, text, true);
    case "splitlines"_hash: return split_lines(call, text);
    case "find"_hash: return found_at(call, text, false, false);
    case "rfind"_hash: return found_at(call, text, true, false);
    case "index"_hash: return found_at(call, text, false, true);
    case "rindex"_hash: return found_at(call, text, true, true);
    default: return unknown_result();
  }
}

}  // namespace

Value run_string_method(Call& call, std::string_view text, const Name* name) {
  Heap& heap = call.state.heap;
  if (name->hash == "format"_hash) return format_braces(call.state, text, call.arguments);
  if (call.arguments.open) return unknown_result();
  const Value first = unwrapped(call[0]);
  switch (name->hash) {
    case "startswith"_hash: return call.size() == 1 ? has_affix(text, first, true) : unknown_result();
    case "endswith"_hash: return call.size() == 1 ? has_affix(text, first, false) : unknown_result();
    case "join"_hash: return joined(call, text);
    case "partition"_hash: return partition(call, text, false);
    case "rpartition"_hash: return partition(call, text, true);
    case "removeprefix"_hash:
      if (!first.is_string()) return unknown_result();
      return heap.string(text.substr(text.starts_with(first.view()) ? first.view().size() : 0));
    case "removesuffix"_hash:
      if (!first.is_string()) return unknown_result();
      return heap.string(text.substr(0, text.size() - (text.ends_with(first.view()) ? first.view().size() : 0)));
    case "count"_hash:
      if (call.size() != 1 || !first.is_string() || first.view().empty()) return unknown_result();
      return integer(
          static_cast<int64_t>((text.size() - replace_all(text, first.view(), "").size()) / first.view().size()));
    case "replace"_hash: {
      if (!first.is_string() || first.view().empty() || !call[1].is_string() || !call.arguments.keywords.empty() ||
          text.size() * call[1].view().size() > 16 * Heap::longest_string) {
        return unknown_result();
      }
      if (call.size() == 2) return heap.string(replace_all(text, first.view(), call[1].view()));
      if (!call[2].is_integer() || call[2].integer != 1) return unknown_result();
      const size_t at = text.find(first.view());
      return heap.string(at == npos ? text : std::string(text).replace(at, first.view().size(), call[1].view()));
    }
    default: return is_ascii(text) ? run_ascii_method(call, text, name) : unknown_result();
  }
}

}  // namespace kilter::imports
