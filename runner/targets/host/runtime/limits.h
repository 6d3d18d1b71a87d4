// The size of the device, and the arithmetic of grids and blocks.
#pragma once

#include <algorithm>

#include "../include/hip/host_api.h"

namespace {

constexpr unsigned multiprocessor_count = 64;
constexpr unsigned max_block_size = 1024;
constexpr unsigned max_grid_size[] = {INT32_MAX, 1 << 16, 1 << 16};
constexpr unsigned max_blocks_per_multiprocessor = 16;

uint64_t volume(dim3 size) { return uint64_t(size.x) * size.y * size.z; }

uint3 coordinates(uint64_t index, dim3 size) {
  return {unsigned(index % size.x), unsigned(index / size.x % size.y),
          unsigned(index / size.x / size.y)};
}

// How many blocks of this shape the device can run at once.
uint64_t max_live_blocks(dim3 block) {
  return multiprocessor_count *
         std::min<uint64_t>(max_blocks_per_multiprocessor, max_block_size / volume(block));
}

} // namespace
