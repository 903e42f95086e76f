#include <algorithm>
#include <utility>

#include "syntax/grammar.h"

namespace kilter::syntax {

Node Grammar::suite(Indentation header) {
  expect(Token::colon, "':'");
  return block(header);
}

Node Grammar::loop_suite(Indentation header) {
  const bool was_in_loop = std::exchange(scope_.in_loop, true);
  const Node body = suite(header);
  scope_.in_loop = was_in_loop;
  return body;
}

bool Grammar::at_clause(Token keyword, Indentation header) const { return at(keyword) && continues_block(header); }

Node Grammar::optional_clause(Token keyword, Indentation header) {
  if (!at_clause(keyword, header)) return Node{};
  lexer_.advance();
  return suite(header);
}

Node Grammar::if_statement() {
  const char* start = here();
  const Indentation header = lexer_.indentation();
  lexer_.advance();
  const Node test = named_expression();
  const Node body = suite(header);
  if (!at_clause(Token::elif, header)) {
    return make(NodeKind::if_, start, {test, body, optional_clause(Token::else_, header)});
  }
  const Nesting nesting(*this, 2);
  const char* elif = here();
  return make(NodeKind::if_, start, {test, body, make(NodeKind::block, elif, {if_statement()})});
}

Node Grammar::while_statement() {
  const char* start = here();
  const Indentation header = lexer_.indentation();
  lexer_.advance();
  return make(NodeKind::while_, start, {named_expression(), loop_suite(header), optional_clause(Token::else_, header)});
}

Node Grammar::for_statement(const char* start, Op op) {
  const Indentation header = lexer_.indentation();
  lexer_.advance();
  const Node targets = target_list();
  expect(Token::in, "'in'");
  return make(NodeKind::for_, start,
              {targets, expression_list(), loop_suite(header), optional_clause(Token::else_, header)}, op);
}

Node Grammar::with_statement(const char* start, Op op) {
  const Indentation header = lexer_.indentation();
  lexer_.advance();
  const size_t first = mark();
  push(Node{});
  const bool is_parenthesised = at_parenthesised_items();
  if (is_parenthesised) lexer_.advance();
  do {
    const char* item_start = here();
    const Node manager = expression();
    const bool has_target = accept(Token::as);
    if (has_target && is_parenthesised) needs_python(9, start, "a with statement in parentheses");
    push(make(NodeKind::with_item, item_start, {manager, has_target ? target() : Node{}}));
  } while (accept(Token::comma) && !(is_parenthesised && at(Token::close_paren)));
  if (is_parenthesised) expect_closer(Token::close_paren);
  const Node body = suite(header);
  builder_.pending[first] = body;
  return collect(NodeKind::with, start, first, op);
}

/// Whether a parenthesis after `with` encloses all the items, as opposed to starting the first one's expression.
bool Grammar::at_parenthesised_items() const {
  if (!at(Token::open_paren) || next_token() == Token::close_paren) return false;
  Lexer ahead = lexer_;
  while (ahead.bracket_depth() > 0) {
    const bool starts_item = ahead.begin() == here() || ahead.token() == Token::comma;
    const bool is_outermost = ahead.bracket_depth() == 1;
    ahead.advance();
    if (!is_outermost) continue;
    const Token token = ahead.token();
    if (token == Token::as) return true;
    if (token == Token::for_ || token == Token::yield || token == Token::walrus) return false;
    if (starts_item && token == Token::star && ahead.bracket_depth() == 1) return false;
  }
  ahead.advance();
  return ahead.token() == Token::colon;
}

Node Grammar::try_statement() {
  const char* start = here();
  const Indentation header = lexer_.indentation();
  lexer_.advance();
  const size_t first = mark();
  push(suite(header));
  push(Node{});
  push(Node{});
  Op op = Op::none;
  const bool has_handlers = at_clause(Token::except, header);
  while (at_clause(Token::except, header)) push(handler(op));
  const Node otherwise = has_handlers ? optional_clause(Token::else_, header) : Node{};
  const Node finally = optional_clause(Token::finally, header);
  if (!has_handlers && !finally.present()) reject(start, "'try' has no 'except' or 'finally'");
  builder_.pending[first + 1] = otherwise;
  builder_.pending[first + 2] = finally;
  return collect(NodeKind::try_, start, first, op);
}

Node Grammar::handler(Op& op) {
  const Nesting nesting(*this);
  const char* start = here();
  const Indentation header = lexer_.indentation();
  lexer_.advance();
  if (accept(Token::star)) {
    op = Op::star;
    needs_python(11, start, "except*");
  }
  const char* type_start = here();
  Node type = at(Token::colon) ? Node{} : expression();
  if (at(Token::comma)) {
    needs_python(14, start, "several exception types without parentheses");
    const size_t first = mark();
    push(type);
    while (accept(Token::comma) && at_expression()) push(expression());
    return make(NodeKind::handler, start, {collect(NodeKind::tuple, type_start, first), Node{}, suite(header)});
  }
  return make(NodeKind::handler, start, {type, accept(Token::as) ? name() : Node{}, suite(header)});
}

/// `match` is a keyword only on a line that ends in a colon.
bool Grammar::at_match_statement() const {
  Lexer ahead = lexer_;
  ahead.advance();
  if (ahead.token() == Token::equals || ahead.token() == Token::dot) return false;
  Token last = Token::name;
  for (; ahead.token() != Token::newline; ahead.advance()) last = ahead.token();
  return last == Token::colon;
}

Node Grammar::match_statement() {
  const char* start = here();
  const Indentation header = lexer_.indentation();
  needs_python(10, start, "a match statement");
  lexer_.advance();
  const size_t first = mark();
  const char* subject_start = here();
  push(element());
  if (at(Token::comma)) {
    while (accept(Token::comma) && at_expression()) push(element());
    push(collect(NodeKind::tuple, subject_start, first));
  }
  expect(Token::colon, "':'");
  expect(Token::newline, "the end of the line");
  const Indentation cases = lexer_.indentation();
  if (cases.column <= header.column) reject(start, "expected an indented block");
  while (continues_block(cases)) push(match_case());
  return collect(NodeKind::match, start, first);
}

Node Grammar::match_case() {
  const Nesting nesting(*this);
  const char* start = here();
  const Indentation header = lexer_.indentation();
  if (!at_word("case"_word)) reject_token("'case'");
  lexer_.advance();
  return make(NodeKind::match_case, start,
              {pattern_names(), accept(Token::if_) ? named_expression() : Node{}, suite(header)});
}

/// Only the names that a pattern binds are kept, and its tokens alone tell those: any name but `_` that is not part of
/// a dotted name, a class or a keyword.
Node Grammar::pattern_names() {
  const char* start = here();
  const size_t first = mark();
  if (at(Token::colon) || at(Token::if_)) reject_token("a pattern");
  while (lexer_.bracket_depth() > 0 || !(at(Token::colon) || at(Token::if_) || at(Token::newline))) {
    if (accept(Token::dot)) {
      name();
    } else if (!at(Token::name) || at_word("_"_word)) {
      lexer_.advance();
    } else if (const Node bound = name(); !at(Token::dot) && !at(Token::open_paren) && !at(Token::equals)) {
      const auto is_same = [&](const Node& other) { return *other.text == *bound.text; };
      if (std::ranges::none_of(std::span(builder_.pending).subspan(first), is_same)) push(bound);
    }
  }
  return collect(NodeKind::tuple, start, first);
}

}  // namespace kilter::syntax
