#include "environment/digest.h"

// The EVP interface would link all of OpenSSL's providers, and take 1.5 ms to start them.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>
#include <cstdint>

namespace kilter {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";
constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr std::string_view algorithm = "sha256=";

}  // namespace

std::string hex_digest(std::string_view bytes) {
  SHA256_CTX state;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Init(&state);
  SHA256_Update(&state, bytes.data(), bytes.size());
  SHA256_Final(digest.data(), &state);
  std::string hex;
  for (const unsigned byte : digest) hex.append({hex_digits[byte >> 4U], hex_digits[byte & 15U]});
  return hex;
}

std::string record_hash(std::string_view hex) {
  if (hex.size() != size_t{2} * SHA256_DIGEST_LENGTH) return {};
  std::string hash(algorithm);
  uint32_t bits = 0;
  uint32_t count = 0;
  for (const char digit : hex) {
    bits = bits << 4U | (hex_digits.find(digit) & 15U);
    count += 4;
    if (count < 6) continue;
    count -= 6;
    hash += base64_digits[(bits >> count) & 63U];
  }
  return hash + base64_digits[(bits << (6 - count)) & 63U];
}

std::optional<bool> has_recorded_hash(const Tree& tree, std::string_view path, const RecordedFile& file) {
  if (!file.hash.starts_with(algorithm)) return std::nullopt;
  const Result<std::string_view> bytes = tree.map(path);
  if (!bytes) return std::nullopt;
  // Some build tools write hexadecimal, and some keep the padding.
  const std::string hex = hex_digest(*bytes);
  return file.hash.starts_with(record_hash(hex)) || file.hash.ends_with(hex);
}

}  // namespace kilter
