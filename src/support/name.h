#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "support/arena.h"
#include "support/hash.h"

namespace kilter {

/// Immutable text with its hash. Two names are taken to be equal when their 64-bit hashes are, so threads need no
/// shared table to agree on them. Among a million names the odds of any collision are 3 in 100 million.
struct Name {
  uint64_t hash = 0;
  std::string_view text;

  constexpr Name() = default;
  constexpr explicit Name(std::string_view characters) : hash(hash_text(characters)), text(characters) {}
  constexpr Name(uint64_t known_hash, std::string_view characters) : hash(known_hash), text(characters) {}

  constexpr bool operator==(const Name& other) const { return hash == other.hash; }
};

/// A name that owns a copy of its characters in `arena`.
inline const Name* copy_name(Arena& arena, const Name& name) {
  char* block = static_cast<char*>(arena.allocate(sizeof(Name) + name.text.size()));
  name.text.copy(block + sizeof(Name), name.text.size());
  return new (block) Name(name.hash, {block + sizeof(Name), name.text.size()});
}

namespace detail {

template <size_t Size>
struct Literal {
  char characters[Size]{};
  consteval Literal(const char (&text)[Size]) {  // NOLINT(google-explicit-constructor): a literal must convert
    for (size_t i = 0; i < Size; ++i) characters[i] = text[i];
  }
};

template <Literal Text>
inline constexpr Name literal_name{std::string_view(Text.characters, sizeof(Text.characters) - 1)};

}  // namespace detail

/// A name that is hashed at compile time and lives for ever.
template <detail::Literal Text>
constexpr const Name* operator""_name() {
  return &detail::literal_name<Text>;
}

}  // namespace kilter
