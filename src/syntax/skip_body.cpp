#include "syntax/skip_body.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "support/lanes.h"

// A body ends at the first line that is indented no further than its `def`, unless that line is inside a string or
// brackets, or follows a backslash. Most lines are plainly indented further, so `Runner` passes them 48 bytes at a time
// without a branch, counting brackets as it goes, and stops only at what `Skipper` has to look at.

namespace kilter::syntax {
namespace {

template <size_t Size>
bool starts_with(const char* cursor, const char (&word)[Size]) {
  return std::memcmp(cursor, word, Size - 1) == 0;
}

class Runner {
 public:
  /// Lines that are blank, or start with more than `column` spaces, are passed over.
  explicit Runner(int32_t column) : sees_far_enough_(column < longest_run) {
    const int wanted = std::clamp(column + 1, look_back, longest_run);
    int run = 1;
    for (int& shift : shifts_) run += shift = std::min(run, wanted - run);
  }

  /// The next quote, `#`, backslash, control character, or `e` or `m` after two spaces, as in `except` and `match`.
  const char* next_stop(const char* cursor, bool at_every_line) {
    const uint64_t passable = sees_far_enough_ && !at_every_line ? ~uint64_t{0} : 0;
    for (;; cursor += step) {
      const uint64_t spaces = bits<4>(cursor - look_back, [](Lanes text) { return text == ' '; });
      const uint64_t line_feeds = bits<3>(cursor, [](Lanes text) { return text == '\n'; });
      const uint64_t initials = bits<3>(cursor, [](Lanes text) { return (text | ('e' ^ 'm')) == 'm'; });
      const uint64_t specials = bits<3>(cursor, [](Lanes text) {
        return (std::bit_cast<Counts>(text) <= '\r') | ((text | ('"' ^ '#')) == '#') | (text == '\'') | (text == '\\');
      });
      uint64_t indented = spaces >> (look_back + 1);
      for (const int shift : shifts_) indented &= indented >> shift;
      const uint64_t passed_lines = line_feeds & (indented | line_feeds >> 1U) & passable;
      const uint64_t stops = (specials ^ passed_lines) | (initials & spaces & spaces >> 1U);
      if (stops != 0) {
        const int size = std::countr_zero(stops);
        count_brackets(cursor, size);
        return cursor + size;
      }
      count_brackets(cursor, step);
    }
  }

  /// The count is modulo 256, which is above Python's limit on nesting.
  [[nodiscard]] bool brackets_are_closed() const {
    uint8_t sum = 0;
    for (size_t lane = 0; lane < lane_count; ++lane) sum += open_[lane];
    return sum == 0;
  }

 private:
  using Counts = uint8_t __attribute__((vector_size(lane_count)));
  static constexpr int step = 3 * lane_count;
  static constexpr int look_back = 2;
  static constexpr int longest_run = lane_count - look_back;  // of spaces, after a step's last byte

  template <size_t Vectors, typename Predicate>
  [[gnu::always_inline]] static uint64_t bits(const char* cursor, Predicate holds) {
    uint64_t found = 0;
#pragma GCC unroll 4
    for (size_t start = 0; start < Vectors * lane_count; start += lane_count) {
      found |= uint64_t{lane_bits(holds(load_lanes(cursor + start)))} << start;
    }
    return found;
  }

  [[gnu::always_inline]] void count_brackets(const char* cursor, int size) {
#pragma GCC unroll 3
    for (size_t start = 0; start < step; start += lane_count) {
      Lanes text = load_lanes(cursor + start);
      if (size < step) text &= load_lanes(first_bytes_mask(size) + start);
      const Lanes braces = text | ('[' ^ '{');
      open_ -= std::bit_cast<Counts>((text == '(') | (braces == '{'));
      open_ += std::bit_cast<Counts>((text == ')') | (braces == '}'));
    }
  }

  Counts open_{};
  std::array<int, 4> shifts_{};  // each at most doubles the length of the run of spaces that a bit stands for
  bool sees_far_enough_;
};

class Skipper {
 public:
  explicit Skipper(int32_t column) : runner_(column), column_(column) {}

  SkippedBody skip(const char* cursor) {
    while (body_.end == nullptr) {
      cursor = runner_.next_stop(cursor, match_.code != nullptr);
      if (is_quote(*cursor)) {
        cursor = skip_string(cursor);
      } else if (is_line_end(*cursor) || *cursor == '\0') {
        cursor = start_line(cursor);
      } else if (*cursor == '#') {
        cursor = find_line_end(cursor);
      } else if (*cursor == '\\' && is_line_end(cursor[1])) {
        cursor = after_line_end(cursor + 1);
      } else {
        see_word(cursor++);
      }
    }
    return body_;
  }

 private:
  static bool may_be_new(const char* code) { return starts_with(code, "match") || starts_with(code, "except"); }

  const char* start_line(const char* line_end) {
    const CodeLine line = next_code_line(line_end + (*line_end == '\0' ? 0 : 1));
    if (line.indentation.column > column_) {
      if (match_.code != nullptr || may_be_new(line.code)) see_line(line);
    } else if (line.indentation.column < 0 || runner_.brackets_are_closed()) {
      body_.end = line_end;
      body_.next = line;
    }
    return line.code;
  }

  void see_word(const char* word) {
    if (!may_be_new(word)) return;
    const char* start = word;
    while (start[-1] == ' ') --start;
    const auto column = static_cast<int32_t>(word - start);
    if (start[-1] == '\n' && start[-2] != '\\' && start[-2] != '\r') see_line({word, {column, column}});
  }

  void see_line(CodeLine line) {
    if (!runner_.brackets_are_closed()) return;
    // `match` is also a common name, but no other statement that starts with it is followed by an indented one.
    if (body_.match_statement == nullptr && line.indentation.column > match_.indentation.column) {
      body_.match_statement = match_.code;
    }
    match_ = starts_with(line.code, "match") && !is_word_byte(line.code[5]) ? line : CodeLine{};
    if (body_.except_star == nullptr && starts_with(line.code, "except") &&
        line.code[6 + std::strspn(line.code + 6, " \t")] == '*') {
      body_.except_star = line.code;
    }
  }

  Runner runner_;
  int32_t column_;
  CodeLine match_;  // the previous statement, if it starts with `match`
  SkippedBody body_;
};

}  // namespace

SkippedBody skip_body(const char* cursor, int32_t column) { return Skipper(column).skip(cursor); }

}  // namespace kilter::syntax
