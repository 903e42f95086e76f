#include <algorithm>
#include <string>

#include "syntax/grammar.h"
#include "syntax/unicode.h"

namespace kilter::syntax {
namespace {

constexpr std::string_view mixed_indentation = "tabs and spaces are mixed inconsistently in the indentation";

bool is_single_target(const Node& node) {
  return node.is(NodeKind::name) || node.is(NodeKind::attribute) || node.is(NodeKind::subscript);
}

std::string_view describe_non_target(const Node& node) {
  if (node.is(NodeKind::call)) return "a function call";
  return node.kind <= NodeKind::format_string ? "a literal" : "an expression";
}

}  // namespace

/// What follows the colon of a statement that is indented by `header`.
Node Grammar::block(Indentation header) {
  const Nesting nesting(*this, 2);
  const char* start = here();
  const size_t first = mark();
  if (accept(Token::newline)) {
    const Indentation indentation = lexer_.indentation();
    if (indentation.column <= header.column) reject(at(Token::end) ? start : here(), "expected an indented block");
    if (indentation.characters <= header.characters) reject(here(), mixed_indentation);
    statements(indentation);
    if (lexer_.indentation().column > header.column) {
      reject(here(), "the indentation matches no enclosing block");
    }
  } else {
    simple_statements();
  }
  return collect(NodeKind::block, start, first);
}

void Grammar::statements(Indentation indentation) {
  while (continues_block(indentation)) statement();
}

bool Grammar::continues_block(Indentation indentation) const {
  const Indentation line = lexer_.indentation();
  if (line.column < indentation.column) return false;
  if (line.column > indentation.column) reject(here(), "unexpected indentation");
  if (line.characters != indentation.characters) reject(here(), mixed_indentation);
  return true;
}

void Grammar::statement() {
  const char* start = here();
  switch (lexer_.token()) {
    case Token::def: push(function(start, leaf(NodeKind::tuple, start), Op::none)); break;
    case Token::class_: push(class_definition(leaf(NodeKind::tuple, start))); break;
    case Token::at: push(decorated()); break;
    case Token::if_: push(if_statement()); break;
    case Token::while_: push(while_statement()); break;
    case Token::for_: push(for_statement(start, Op::none)); break;
    case Token::with: push(with_statement(start, Op::none)); break;
    case Token::try_: push(try_statement()); break;
    case Token::async:
      lexer_.advance();
      if (at(Token::for_)) {
        push(for_statement(start, Op::async));
      } else {
        push(at(Token::with) ? with_statement(start, Op::async)
                             : function(start, leaf(NodeKind::tuple, start), Op::async));
      }
      break;
    default:
      if (at_word("match"_word) && at_match_statement()) {
        push(match_statement());
      } else {
        simple_statements();
      }
  }
}

void Grammar::simple_statements() {
  simple_statement();
  while (accept(Token::semicolon) && !at(Token::newline)) simple_statement();
  expect(Token::newline, "the end of the statement");
}

void Grammar::simple_statement() {
  // A user's own code is parsed whole, and there a docstring's bad escape, as in "C:\Users", is worth finding.
  const bool skips_docstring = at(Token::string) && bodies_ == Bodies::defer && is_line_end(*lexer_.end()) &&
                               !lexer_.form().has_fields && !lexer_.form().bytes;
  if (skips_docstring || at(Token::pass)) {
    lexer_.advance();
  } else if (at_word("type"_word) && next_token() == Token::name) {
    push(type_alias());
  } else if (at_word("lazy"_word) && (next_token() == Token::import || next_token() == Token::from)) {
    const char* start = here();
    needs_python(15, start, "a lazy import");
    lexer_.advance();
    push(at(Token::from) ? import_from(start, Op::lazy) : import_statement(start, Op::lazy));
  } else if (!at_expression() && !at(Token::yield)) {
    push(keyword_statement());
  } else if (const Node node = expression_statement(); node.present()) {
    push(node);
  }
}

Node Grammar::keyword_statement() {
  const char* start = here();
  switch (lexer_.token()) {
    case Token::import: return import_statement(start, Op::none);
    case Token::from: return import_from(start, Op::none);
    case Token::global: return name_list(NodeKind::global);
    case Token::nonlocal: return name_list(NodeKind::nonlocal);
    case Token::break_:
    case Token::continue_:
      if (!scope_.in_loop) reject(start, "'" + std::string(lexer_.text()) + "' is outside a loop");
      return token_leaf(at(Token::break_) ? NodeKind::break_ : NodeKind::continue_);
    case Token::return_:
      if (!scope_.in_function) reject(start, "'return' is outside a function");
      lexer_.advance();
      return make(NodeKind::return_, start, {at_expression() ? expression_list() : Node{}});
    case Token::raise:
      lexer_.advance();
      if (!at_expression()) return make(NodeKind::raise, start, {Node{}, Node{}});
      return make(NodeKind::raise, start, {expression(), accept(Token::from) ? expression() : Node{}});
    case Token::assert_:
      lexer_.advance();
      return make(NodeKind::assert_, start, {expression(), accept(Token::comma) ? expression() : Node{}});
    case Token::del: {
      const size_t first = mark();
      lexer_.advance();
      do {
        push(expression());
        check_target(builder_.pending.back(), "delete");
      } while (accept(Token::comma) && at_expression());
      return collect(NodeKind::delete_, start, first);
    }
    default: reject_token("a statement");
  }
}

Node Grammar::name_list(NodeKind kind) {
  const char* start = here();
  const size_t first = mark();
  lexer_.advance();
  push(name());
  while (accept(Token::comma)) push(name());
  return collect(kind, start, first);
}

/// An assignment or a bare expression. It is absent if it is only text.
Node Grammar::expression_statement() {
  const char* start = here();
  Node value = assigned_value();
  if (at(Token::equals)) {
    const size_t first = mark();
    push(Node{});
    while (accept(Token::equals)) {
      check_target(value, "assign to");
      push(value);
      value = assigned_value();
    }
    builder_.pending[first] = value;
    return collect(NodeKind::assign, start, first);
  }
  if (at(Token::augmented) || at(Token::colon)) {
    if (!is_single_target(value)) {
      if (at(Token::colon)) reject_token("the end of the statement");
      reject(start, "an augmented assignment needs one name, attribute or item as its target");
    }
    const Op op = lexer_.symbol().op;
    lexer_.advance();
    if (op != Op::none) return make(NodeKind::augmented_assign, start, {value, assigned_value()}, op);
    return make(NodeKind::annotated_assign, start,
                {value, expression(), accept(Token::equals) ? assigned_value() : Node{}});
  }
  if (value.is(NodeKind::name) && at_expression() && (*value.text == *"print"_name || *value.text == *"exec"_name)) {
    reject(start, "'" + std::string(value.text->text) + "' needs parentheses in Python 3");
  }
  if (value.is(NodeKind::string) || value.is(NodeKind::opaque)) return Node{};
  return make(NodeKind::expression, start, {value});
}

Node Grammar::assigned_value() { return at(Token::yield) ? yield_expression() : expression_list(); }

void Grammar::check_target(const Node& target, std::string_view verb) const {
  if (is_single_target(target)) return;
  if (!target.is(NodeKind::tuple) && !target.is(NodeKind::list) && !target.is(NodeKind::starred)) {
    reject(place_of(target), "cannot " + std::string(verb) + " " + std::string(describe_non_target(target)));
  }
  for (const Node& part : target.children()) check_target(part, verb);
}

Node Grammar::type_alias() {
  const char* start = here();
  needs_python(12, start, "a type statement");
  lexer_.advance();
  const Node defined = name();
  type_parameters();
  expect(Token::equals, "'='");
  expression();
  return make(NodeKind::type_alias, start, {defined});
}

Node Grammar::import_statement(const char* start, Op op) {
  const size_t first = mark();
  lexer_.advance();
  push(alias(dotted_name("")));
  while (accept(Token::comma)) push(alias(dotted_name("")));
  return collect(NodeKind::import, start, first, op);
}

Node Grammar::import_from(const char* start, Op op) {
  const size_t first = mark();
  lexer_.advance();
  std::string dots;
  for (; at(Token::dot) || at(Token::ellipsis); lexer_.advance()) dots += lexer_.text();
  const Node source =
      !dots.empty() && at(Token::import) ? text_leaf(NodeKind::name, start, Name(dots)) : dotted_name(dots);
  push(source);
  expect(Token::import, "'import'");
  if (const char* star = here(); accept(Token::star)) {
    push(make(NodeKind::alias, star, {text_leaf(NodeKind::name, star, *"*"_name), Node{}}));
    return collect(NodeKind::import_from, start, first, op);
  }
  const bool is_parenthesised = accept(Token::open_paren);
  do {
    const Node imported = name();
    if (*source.text == *"__future__"_name && *imported.text == *"annotations"_name) {
      module_.postpones_annotations = true;
    }
    push(alias(imported));
  } while (accept(Token::comma) && !(is_parenthesised && at(Token::close_paren)));
  if (is_parenthesised) expect_closer(Token::close_paren);
  return collect(NodeKind::import_from, start, first, op);
}

Node Grammar::dotted_name(std::string_view dots) {
  const char* start = here();
  text_ = dots;
  while (true) {
    if (!at(Token::name)) reject_token("a module's name");
    if (lexer_.name_is_ascii()) {
      text_ += lexer_.text();
    } else {
      text_ += as_utf8(lexer_.text());
    }
    lexer_.advance();
    if (!accept(Token::dot)) return text_leaf(NodeKind::name, start, Name(text_));
    text_ += '.';
  }
}

Node Grammar::alias(Node imported) {
  const std::array children{imported, accept(Token::as) ? name() : Node{}};
  return builder_.common_branch(NodeKind::alias, imported.offset, children, Op::none);
}

}  // namespace kilter::syntax
