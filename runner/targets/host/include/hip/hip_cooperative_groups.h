// Cooperative groups: the grid, a block, and the tiles of a block.
#pragma once

#include "hip_runtime.h"

namespace cooperative_groups {

class thread_block {
public:
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static unsigned thread_rank() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  }
  static void sync() { __syncthreads(); }
};

class grid_group {
public:
  bool is_valid() const { return hip_host::is_cooperative_launch(); }
  unsigned size() const { return gridDim.x * gridDim.y * gridDim.z * thread_block::size(); }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const {
    unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    return block * thread_block::size() + thread_block::thread_rank();
  }
  void sync() const { hip_host::synchronize_grid(); }
};

template <unsigned Size, class Parent = void> class thread_block_tile {
  static_assert(Size > 0 && Size <= warpSize && (Size & (Size - 1)) == 0,
                "the size of a tile must be a power of two, and at most that of a wave");

  // This tile's part of a mask of the whole wave.
  static unsigned long long own_bits(unsigned long long mask) {
    return mask >> (__lane_id() - thread_rank()) & ~0ull >> (64 - Size);
  }

public:
  thread_block_tile() = default;
  template <class Other> thread_block_tile(const thread_block_tile<Size, Other> &) {}

  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  static unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  static unsigned meta_group_rank() { return thread_block::thread_rank() / Size; }
  static unsigned meta_group_size() { return (thread_block::size() + Size - 1) / Size; }
  static void sync() { __syncwarp(); }

  template <class T> T shfl(T value, int rank) const { return __shfl(value, rank, Size); }
  template <class T> T shfl_up(T value, unsigned by) const { return __shfl_up(value, by, Size); }
  template <class T> T shfl_down(T value, unsigned by) const {
    return __shfl_down(value, by, Size);
  }
  template <class T> T shfl_xor(T value, unsigned bits) const {
    return __shfl_xor(value, bits, Size);
  }
  unsigned long long ballot(int predicate) const { return own_bits(__ballot(predicate)); }
  int any(int predicate) const { return ballot(predicate) != 0; }
  int all(int predicate) const { return ballot(!predicate) == 0; }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }

template <unsigned Size> thread_block_tile<Size, thread_block> tiled_partition(thread_block) {
  return {};
}

template <class Group> void sync(const Group &group) { group.sync(); }

} // namespace cooperative_groups
