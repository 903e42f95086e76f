#include <utility>

#include "syntax/grammar.h"
#include "syntax/skip_body.h"

namespace kilter::syntax {

Node Grammar::decorated() {
  const char* start = here();
  const Indentation header = lexer_.indentation();
  const size_t first = mark();
  while (accept(Token::at)) {
    push(named_expression());
    expect(Token::newline, "the end of the line");
    if (!continues_block(header)) reject(start, "a decorator is not followed by a definition");
  }
  const Node decorators = collect(NodeKind::tuple, start, first);
  if (at(Token::class_)) return class_definition(decorators);
  const char* definition = here();
  return function(definition, decorators, accept(Token::async) ? Op::async : Op::none);
}

Node Grammar::function(const char* start, Node decorators, Op op) {
  const Indentation header = lexer_.indentation();
  expect(Token::def, "'def'");
  const Node defined = name();
  const Node types = type_parameters();
  expect(Token::open_paren, "'('");
  const Node signature = parameters(Token::close_paren);
  expect_closer(Token::close_paren);
  const Node returns = accept(Token::arrow) ? expression() : Node{};
  return make(NodeKind::function, start, {defined, decorators, signature, returns, function_body(header), types}, op);
}

Node Grammar::function_body(Indentation header) {
  if (!at(Token::colon)) reject_token("':'");
  Node node = leaf(NodeKind::deferred_body, lexer_.end());
  auto* place = builder_.arena().make<DeferredBody>(node.offset, node.offset, encoding_);
  node.deferred = place;
  if (bodies_ == Bodies::parse) {
    lexer_.advance();
    place->parsed.store(parsed_body(header), std::memory_order_relaxed);
    place->end = offset_of(lexer_.line_end());
    return node;
  }
  const SkippedBody skipped = skip_body(lexer_.end(), header.column);
  if (skipped.match_statement != nullptr) needs_python(10, skipped.match_statement, "a match statement");
  if (skipped.except_star != nullptr) needs_python(11, skipped.except_star, "except*");
  place->end = offset_of(skipped.end);
  lexer_.start_line(skipped.next);
  return node;
}

const Body* Grammar::parsed_body(Indentation header) {
  const Scope outer = std::exchange(scope_, {.in_function = true});
  const Node statements = block(header);
  return builder_.arena().make<Body>(statements, std::exchange(scope_, outer).yields);
}

Node Grammar::class_definition(Node decorators) {
  const char* start = here();
  const Indentation header = lexer_.indentation();
  lexer_.advance();
  const Node defined = name();
  const Node types = type_parameters();
  const size_t first = mark();
  if (accept(Token::open_paren)) arguments();
  const Node bases = collect(NodeKind::tuple, start, first);
  const Scope outer = std::exchange(scope_, {});
  const Node body = suite(header);
  scope_ = outer;
  return make(NodeKind::class_, start, {defined, decorators, bases, body, types});
}

/// Bounds and defaults are evaluated lazily, so only the names are kept.
Node Grammar::type_parameters() {
  const char* start = here();
  if (!accept(Token::open_bracket)) return Node{};
  needs_python(12, start, "a list of type parameters");
  const size_t first = mark();
  do {
    if (!accept(Token::star)) accept(Token::double_star);
    push(name());
    if (accept(Token::colon)) expression();
    if (at(Token::equals)) {
      needs_python(13, here(), "a default for a type parameter");
      lexer_.advance();
      element();
    }
  } while (accept(Token::comma) && !at(Token::close_bracket));
  expect_closer(Token::close_bracket);
  return collect(NodeKind::tuple, start, first);
}

/// Stops on `closer`: a function's parenthesis or a lambda's colon.
Node Grammar::parameters(Token closer) {
  const char* start = here();
  const size_t first = mark();
  Op kind = Op::none;
  bool needs_default = false;
  while (!at(closer)) {
    if (at(Token::slash) && kind == Op::none && mark() > first) {
      needs_python(8, here(), "a positional-only parameter");
      lexer_.advance();
      for (Node& earlier : std::span(builder_.pending).subspan(first)) earlier.op = Op::positional_only;
    } else if (kind == Op::none && accept(Token::star)) {
      kind = Op::keyword_only;
      if (!at(Token::comma)) push(parameter(Op::variadic, closer));
    } else if (accept(Token::double_star)) {
      push(parameter(Op::variadic_keyword, closer));
      accept(Token::comma);
      break;
    } else {
      const Node node = parameter(kind, closer);
      if (std::exchange(needs_default, node[2].present()) && !needs_default && kind == Op::none) {
        reject(place_of(node), "a parameter without a default follows one with a default");
      }
      push(node);
    }
    if (!accept(Token::comma)) break;
  }
  return collect(NodeKind::parameters, start, first);
}

Node Grammar::parameter(Op kind, Token closer) {
  const char* start = here();
  const Node defined = name();
  Node annotation;
  if (closer != Token::colon && accept(Token::colon)) {
    const bool unpacks = kind == Op::variadic && at(Token::star);
    if (unpacks) needs_python(11, here(), "unpacking in an annotation");
    annotation = unpacks ? element() : expression();
  }
  // A few spellings, such as `self` and `name=None`, make up most parameters, and those a fifth of all nodes.
  const std::array children{defined, annotation, accept(Token::equals) ? expression() : Node{}};
  return builder_.common_branch(NodeKind::parameter, offset_of(start), children, kind);
}

Node Grammar::lambda() {
  const Nesting nesting(*this, 3);
  const char* start = here();
  lexer_.advance();
  const Node signature = parameters(Token::colon);
  expect(Token::colon, "':'");
  const Scope outer = scope_;
  const Node value = expression();
  scope_ = outer;
  return make(NodeKind::lambda, start, {signature, value});
}

}  // namespace kilter::syntax
