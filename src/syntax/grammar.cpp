#include "syntax/grammar.h"

#include <fmt/format.h>

#include "syntax/unicode.h"

namespace kilter::syntax {
namespace {

std::string describe(const Lexer& lexer) {
  constexpr size_t longest_shown = 40;
  switch (lexer.token()) {
    case Token::end: return "the end of the code";
    case Token::newline: return "the end of the line";
    case Token::string: return "a string";
    default: return "'" + as_utf8(lexer.text().substr(0, longest_shown)) + "'";
  }
}

}  // namespace

ParsedModule Grammar::whole_module() {
  const size_t first = mark();
  lexer_.start_line(next_code_line(start_));
  statements({});
  module_.block = collect(NodeKind::block, start_, first);
  return module_;
}

const Body* Grammar::whole_body() {
  lexer_.advance();
  const Body* body = parsed_body({});
  if (!at(Token::end)) reject(here(), "the indentation matches no enclosing block");
  return body;
}

void Grammar::expect_closer(Token closer) {
  if (accept(closer)) return;
  if (closer == Token::close_paren) reject_token("',' or ')'");
  reject_token(closer == Token::close_bracket ? "',' or ']'" : "',' or '}'");
}

void Grammar::reject_token(std::string_view wanted) const {
  lexer_.check_brackets_close();
  reject(here(), fmt::format("expected {}, found {}", wanted, describe(lexer_)));
}

Node Grammar::collect(NodeKind kind, const char* start, size_t first, Op op) {
  const auto children = std::span(builder_.pending).subspan(first);
  if (children.size() > Node::most_children) give_up(start, "a list of items or statements is too long");
  const Node node = builder_.branch(kind, offset_of(start), children, op);
  builder_.pending.resize(first);
  return node;
}

}  // namespace kilter::syntax
