// A quick hash, to see whether something has changed.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace {

uint64_t hash_step(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

// It reads the gaps between a stack's variables too, and memory that kernels are writing.
__attribute__((no_sanitize_address, no_sanitize_thread)) uint64_t
hash_bytes(uint64_t hash, const volatile void *start, size_t size) {
  for (size_t at = 0; at < size; at++)
    hash = hash_step(hash, static_cast<const volatile unsigned char *>(start)[at]);
  return hash;
}

class RecentHashes {
public:
  // Returns whether it is new.
  bool add(uint64_t hash) {
    for (uint64_t known : hashes)
      if (known == hash)
        return false;
    hashes[added++ % size] = hash;
    return true;
  }

private:
  static constexpr size_t size = 16;
  uint64_t hashes[size] = {};
  size_t added = 0;
};

} // namespace
