#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "syntax/lexer.h"
#include "syntax/parser.h"
#include "syntax/tree_builder.h"

namespace kilter::syntax {

/// A recursive-descent parse of one text. Each rule starts on its first token and stops on the one after its last.
/// It throws `Rejection`. It accepts a little more than CPython, where a check would cost and the mistake is rare.
class Grammar {
 public:
  /// `text` starts `offset` bytes into its file.
  Grammar(TreeBuilder& builder, std::string_view text, uint32_t offset, Encoding encoding, Bodies bodies)
      : lexer_(text, encoding),
        builder_(builder),
        start_(text.data()),
        start_offset_(offset),
        encoding_(encoding),
        bodies_(bodies) {}

  ParsedModule whole_module();
  const Body* whole_body();

 private:
  /// What the statements being read are inside.
  struct Scope {
    bool in_function = false;
    bool in_loop = false;
    bool yields = false;
  };

  /// Bounds both this recursion and that of whoever walks the tree.
  class Nesting {
   public:
    explicit Nesting(Grammar& grammar, int levels = 1) : grammar_(grammar), levels_(levels) {
      grammar.check_depth(grammar.depth_ += levels);
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { grammar_.depth_ -= levels_; }

   private:
    Grammar& grammar_;
    int levels_;
  };

  /// The adjacent string literals read so far.
  struct Concatenation {
    const char* start = nullptr;
    bool is_opaque = false;
  };

  // statements.cpp
  Node block(Indentation header);
  void statements(Indentation indentation);
  [[nodiscard]] bool continues_block(Indentation indentation) const;
  void statement();
  void simple_statements();
  void simple_statement();
  Node keyword_statement();
  Node name_list(NodeKind kind);
  Node expression_statement();
  Node assigned_value();
  Node type_alias();
  Node import_statement(const char* start, Op op);
  Node import_from(const char* start, Op op);
  Node dotted_name(std::string_view dots);
  Node alias(Node imported);
  void check_target(const Node& target, std::string_view verb) const;

  // compound_statements.cpp
  Node suite(Indentation header);
  Node loop_suite(Indentation header);
  [[nodiscard]] bool at_clause(Token keyword, Indentation header) const;
  Node optional_clause(Token keyword, Indentation header);
  Node if_statement();
  Node while_statement();
  Node for_statement(const char* start, Op op);
  Node with_statement(const char* start, Op op);
  [[nodiscard]] bool at_parenthesised_items() const;
  Node try_statement();
  Node handler(Op& op);
  [[nodiscard]] bool at_match_statement() const;
  Node match_statement();
  Node match_case();
  Node pattern_names();

  // definitions.cpp
  Node decorated();
  Node function(const char* start, Node decorators, Op op);
  Node function_body(Indentation header);
  const Body* parsed_body(Indentation header);
  Node class_definition(Node decorators);
  Node type_parameters();
  Node parameters(Token closer);
  Node parameter(Op kind, Token closer);
  Node lambda();

  // expressions.cpp
  Node expression();
  Node named_expression();
  Node element();
  Node expression_list();
  Node target();
  Node target_list();
  Node yield_expression();
  Node operation(Level loosest);
  Node operand(Level loosest);
  Node boolean_chain(const char* start, Node first);
  Node comparison_chain(const char* start, Node first);
  Node primary();
  Node trailers(const char* start, Node value);
  void arguments();
  Node argument();
  Node subscript_index();
  Node slice();
  Node atom();
  Node parenthesised();
  Node display(NodeKind kind, NodeKind comprehension_kind, const char* start, Node first, Token closer);
  Node braced();
  Node dictionary(const char* start, Node key);
  Node comprehension(NodeKind kind, const char* start, Node first);
  Node prefixed(NodeKind kind, Node (Grammar::*rule)());

  // literals.cpp
  Node name();
  [[gnu::cold]] Node foreign_name();
  Node number();
  Node strings();
  void string_parts(const char*& cursor, StringForm form, TextPlace place, Concatenation& whole);
  void flush_text(Concatenation& whole);
  Node format_field(const char*& cursor, StringForm form, Concatenation& whole);
  Op conversion();

  // Tokens.
  [[nodiscard]] const char* here() const { return lexer_.begin(); }
  [[nodiscard]] bool at(Token token) const { return lexer_.token() == token; }
  [[nodiscard]] bool at_word(uint64_t key) const { return lexer_.word_key() == key && at(Token::name); }
  [[nodiscard]] bool at_expression() const { return lexer_.token() >= Token::name && lexer_.token() <= Token::await; }
  [[nodiscard]] bool at_comprehension() const { return at(Token::for_) || at(Token::async); }
  [[nodiscard]] Token next_token() const {
    Lexer ahead = lexer_;
    ahead.advance();
    return ahead.token();
  }
  bool accept(Token token) {
    if (!at(token)) return false;
    lexer_.advance();
    return true;
  }
  void expect(Token token, std::string_view wanted) {
    if (!accept(token)) reject_token(wanted);
  }
  void expect_closer(Token closer);
  [[noreturn]] void reject_token(std::string_view wanted) const;

  // Nodes.
  [[nodiscard]] uint32_t offset_of(const char* where) const {
    return start_offset_ + static_cast<uint32_t>(where - start_);
  }
  [[nodiscard]] const char* place_of(const Node& node) const { return start_ + (node.offset - start_offset_); }
  [[nodiscard]] Node leaf(NodeKind kind, const char* start) const { return TreeBuilder::leaf(kind, offset_of(start)); }
  Node token_leaf(NodeKind kind) {
    const Node node = leaf(kind, here());
    lexer_.advance();
    return node;
  }
  Node text_leaf(NodeKind kind, const char* start, const Name& text) {
    Node node = leaf(kind, start);
    node.text = builder_.keep(text.hash, [&] { return text; });
    return node;
  }
  /// Rules may be called in `children`: a braced list is evaluated in order.
  template <size_t Count>
  Node make(NodeKind kind, const char* start, const Node (&children)[Count], Op op = Op::none) {
    return builder_.branch(kind, offset_of(start), children, op);
  }
  [[nodiscard]] size_t mark() const { return builder_.pending.size(); }
  void push(Node child) { builder_.pending.push_back(child); }
  /// A node whose children are those pushed since `first`.
  Node collect(NodeKind kind, const char* start, size_t first, Op op = Op::none);

  void check_depth(int depth) const {
    constexpr int deepest_tree = 1000;
    if (depth > deepest_tree) give_up(here(), "the code is nested or chained too deeply");
  }
  void needs_python(int minor_version, const char* where, std::string_view feature) {
    if (minor_version > module_.newest.minor_version) module_.newest = {minor_version, offset_of(where), feature};
  }

  Lexer lexer_;
  TreeBuilder& builder_;
  const char* start_;
  uint32_t start_offset_;
  Encoding encoding_;
  Bodies bodies_;
  Scope scope_;
  int depth_ = 0;
  /// How deep the current operation's lowest node lies. Each link of a chain such as `a.b + c` pushes it down.
  int lowest_ = 0;
  ParsedModule module_;
  std::string text_;  // the literal or dotted name being put together
};

}  // namespace kilter::syntax
