#include <utility>

#include "syntax/grammar.h"

namespace kilter::syntax {
namespace {

Level tighter(Level level) { return static_cast<Level>(static_cast<int>(level) + 1); }

}  // namespace

Node Grammar::expression() {
  if (at(Token::lambda)) return lambda();
  const char* start = here();
  const Node value = operation(Level::or_);
  if (!accept(Token::if_)) return value;
  const Nesting nesting(*this);
  const Node test = operation(Level::or_);
  expect(Token::else_, "'else'");
  return make(NodeKind::conditional, start, {test, value, expression()});
}

Node Grammar::named_expression() {
  const char* start = here();
  const Node value = expression();
  if (!at(Token::walrus)) return value;
  if (!value.is(NodeKind::name)) reject(start, "':=' can assign only to a name");
  needs_python(8, here(), "the := operator");
  lexer_.advance();
  return make(NodeKind::named, start, {value, expression()});
}

/// A token, and then `rule` as the node's only child.
Node Grammar::prefixed(NodeKind kind, Node (Grammar::*rule)()) {
  const char* start = here();
  const Nesting nesting(*this);
  lexer_.advance();
  return make(kind, start, {(this->*rule)()});
}

Node Grammar::element() {
  return at(Token::star) ? prefixed(NodeKind::starred, &Grammar::expression) : named_expression();
}

/// An expression, or a tuple without parentheses.
Node Grammar::expression_list() {
  const auto item = [this] { return at(Token::star) ? element() : expression(); };
  const char* start = here();
  const Node value = item();
  if (!at(Token::comma)) return value;
  const size_t first = mark();
  push(value);
  while (accept(Token::comma) && at_expression()) push(item());
  return collect(NodeKind::tuple, start, first);
}

Node Grammar::target() {
  if (at(Token::star)) return prefixed(NodeKind::starred, &Grammar::target);
  const Node node = operation(Level::bit_or);
  check_target(node, "assign to");
  return node;
}

Node Grammar::target_list() {
  const char* start = here();
  const Node node = target();
  if (!at(Token::comma)) return node;
  const size_t first = mark();
  push(node);
  while (accept(Token::comma) && at_expression()) push(target());
  return collect(NodeKind::tuple, start, first);
}

Node Grammar::yield_expression() {
  const char* start = here();
  lexer_.advance();
  scope_.yields = true;
  if (accept(Token::from)) return make(NodeKind::yield_from, start, {expression()});
  return make(NodeKind::yield, start, {at_expression() ? expression_list() : Node{}});
}

/// Operands joined by operators that bind at least as tightly as `loosest`.
Node Grammar::operation(Level loosest) {
  // A bracket brings nodes that no rule counts: the display or call, a keyword, a clause.
  constexpr int nodes_in_a_bracket = 3;
  const Nesting nesting(*this);
  const int lowest_before = std::exchange(lowest_, depth_ + (nodes_in_a_bracket * lexer_.bracket_depth()));
  const char* start = here();
  Node left = operand(loosest);
  for (Symbol symbol = lexer_.symbol(); symbol.level >= loosest; symbol = lexer_.symbol()) {
    if (symbol.level == Level::comparison) {
      left = comparison_chain(start, left);
    } else if (symbol.level < Level::comparison) {
      left = boolean_chain(start, left);
    } else {
      lexer_.advance();
      const Node right = operation(symbol.level == Level::power ? Level::unary : tighter(symbol.level));
      left = make(NodeKind::binary, start, {left, right}, symbol.op);
    }
    check_depth(++lowest_);
  }
  lowest_ = std::max(lowest_, lowest_before);
  return left;
}

[[gnu::always_inline]] inline Node Grammar::operand(Level loosest) {
  const auto unary = [this](Op op, Level level) {
    const char* start = here();
    lexer_.advance();
    return make(NodeKind::unary, start, {operation(level)}, op);
  };
  if (lexer_.token() < Token::plus) return primary();
  switch (lexer_.token()) {
    case Token::minus: return unary(Op::negate, Level::unary);
    case Token::plus: return unary(Op::plus, Level::unary);
    case Token::tilde: return unary(Op::invert, Level::unary);
    case Token::not_: return loosest <= Level::not_ ? unary(Op::not_, Level::not_) : atom();
    case Token::await: return prefixed(NodeKind::await, &Grammar::primary);
    default: return atom();
  }
}

Node Grammar::boolean_chain(const char* start, Node first) {
  const Level level = lexer_.symbol().level;
  const size_t operands = mark();
  push(first);
  while (lexer_.symbol().level == level) {
    lexer_.advance();
    push(operation(tighter(level)));
  }
  return collect(level == Level::or_ ? NodeKind::or_ : NodeKind::and_, start, operands);
}

Node Grammar::comparison_chain(const char* start, Node first) {
  const size_t operands = mark();
  push(first);
  while (lexer_.symbol().level == Level::comparison) {
    const char* where = here();
    Op op = lexer_.symbol().op;
    lexer_.advance();
    if (op == Op::not_in) expect(Token::in, "'in'");
    if (op == Op::is && accept(Token::not_)) op = Op::is_not;
    push(make(NodeKind::comparand, where, {operation(Level::bit_or)}, op));
  }
  return collect(NodeKind::compare, start, operands);
}

inline Node Grammar::primary() {
  const char* start = here();
  const Node value = at(Token::name) ? name() : atom();
  return at(Token::dot) || at(Token::open_paren) || at(Token::open_bracket) ? trailers(start, value) : value;
}

Node Grammar::trailers(const char* start, Node value) {
  while (true) {
    if (accept(Token::dot)) {
      value = make(NodeKind::attribute, start, {value, name()});
    } else if (accept(Token::open_paren)) {
      const size_t first = mark();
      push(value);
      arguments();
      value = collect(NodeKind::call, start, first);
    } else if (accept(Token::open_bracket)) {
      value = make(NodeKind::subscript, start, {value, subscript_index()});
    } else {
      return value;
    }
    check_depth(++lowest_);
  }
}

/// Pushes each argument up to the closing parenthesis.
void Grammar::arguments() {
  bool after_keyword = false;
  while (!at(Token::close_paren)) {
    const Node node = argument();
    if (node.is(NodeKind::keyword) || node.is(NodeKind::double_starred)) {
      after_keyword = true;
    } else if (after_keyword && !node.is(NodeKind::starred)) {
      lexer_.check_brackets_close();
      reject(place_of(node), "a positional argument follows a keyword argument");
    }
    push(node);
    if (!accept(Token::comma)) break;
  }
  expect_closer(Token::close_paren);
}

Node Grammar::argument() {
  if (at(Token::double_star)) return prefixed(NodeKind::double_starred, &Grammar::expression);
  const char* start = here();
  const Node value = element();
  if (value.is(NodeKind::name) && accept(Token::equals)) return make(NodeKind::keyword, start, {value, expression()});
  return at_comprehension() ? comprehension(NodeKind::generator, start, value) : value;
}

Node Grammar::subscript_index() {
  const char* start = here();
  Node index = slice();
  if (at(Token::comma) || index.is(NodeKind::starred)) {
    const size_t first = mark();
    push(index);
    while (accept(Token::comma) && !at(Token::close_bracket)) push(slice());
    index = collect(NodeKind::tuple, start, first);
  }
  expect_closer(Token::close_bracket);
  return index;
}

Node Grammar::slice() {
  const char* start = here();
  if (at(Token::star)) needs_python(11, start, "unpacking in a subscript");
  const Node lower = at(Token::colon) ? Node{} : element();
  if (!accept(Token::colon)) return lower;
  const Node upper = at_expression() ? expression() : Node{};
  return make(NodeKind::slice, start, {lower, upper, accept(Token::colon) && at_expression() ? expression() : Node{}});
}

Node Grammar::atom() {
  const char* start = here();
  switch (lexer_.token()) {
    case Token::string: return strings();
    case Token::number: return number();
    case Token::none: return token_leaf(NodeKind::none);
    case Token::true_: return token_leaf(NodeKind::true_);
    case Token::false_: return token_leaf(NodeKind::false_);
    case Token::ellipsis: return token_leaf(NodeKind::ellipsis);
    case Token::open_paren: return parenthesised();
    case Token::open_brace: return braced();
    case Token::open_bracket:
      lexer_.advance();
      if (accept(Token::close_bracket)) return leaf(NodeKind::list, start);
      return display(NodeKind::list, NodeKind::list_comprehension, start, element(), Token::close_bracket);
    default: reject_token("an expression");
  }
}

Node Grammar::parenthesised() {
  const char* start = here();
  lexer_.advance();
  if (accept(Token::close_paren)) return leaf(NodeKind::tuple, start);
  const Node value = at(Token::yield) ? yield_expression() : element();
  if (accept(Token::close_paren)) return value;
  return display(NodeKind::tuple, NodeKind::generator, start, value, Token::close_paren);
}

/// The rest of a tuple, list or set, or of its comprehension, after the first element.
Node Grammar::display(NodeKind kind, NodeKind comprehension_kind, const char* start, Node first, Token closer) {
  Node node;
  if (at_comprehension()) {
    node = comprehension(comprehension_kind, start, first);
  } else {
    const size_t elements = mark();
    push(first);
    while (accept(Token::comma) && !at(closer)) push(element());
    node = collect(kind, start, elements);
  }
  expect_closer(closer);
  return node;
}

Node Grammar::braced() {
  const char* start = here();
  lexer_.advance();
  if (accept(Token::close_brace)) return leaf(NodeKind::dict, start);
  const Node first = at(Token::double_star) ? Node{} : element();
  if (!first.present() || at(Token::colon)) return dictionary(start, first);
  return display(NodeKind::set, NodeKind::set_comprehension, start, first, Token::close_brace);
}

/// The rest of a dictionary after its first key, which is absent before `**`.
Node Grammar::dictionary(const char* start, Node key) {
  const size_t first = mark();
  const auto push_entry = [this](Node entry_key) {
    push(entry_key);
    expect(entry_key.present() ? Token::colon : Token::double_star, "':'");
    push(expression());
  };
  push_entry(key);
  Node node;
  if (at_comprehension()) {
    if (!key.present()) needs_python(15, start, "unpacking in a comprehension");
    node = comprehension(NodeKind::dict_comprehension, start, collect(NodeKind::tuple, start, first));
  } else {
    while (accept(Token::comma) && !at(Token::close_brace)) push_entry(at(Token::double_star) ? Node{} : expression());
    node = collect(NodeKind::dict, start, first);
  }
  expect_closer(Token::close_brace);
  return node;
}

Node Grammar::comprehension(NodeKind kind, const char* start, Node first) {
  if (first.is(NodeKind::starred)) needs_python(15, start, "unpacking in a comprehension");
  const size_t clauses = mark();
  push(first);
  while (at_comprehension()) {
    const char* clause_start = here();
    const size_t parts = mark();
    accept(Token::async);
    expect(Token::for_, "'for'");
    push(target_list());
    expect(Token::in, "'in'");
    push(operation(Level::or_));
    // Until 3.8 a condition may be a bare lambda.
    while (accept(Token::if_)) push(at(Token::lambda) ? lambda() : operation(Level::or_));
    push(collect(NodeKind::for_clause, clause_start, parts));
  }
  return collect(kind, start, clauses);
}

}  // namespace kilter::syntax
