#include "builtins.h"

// Each vertex has up to four edges.
// LAUNCH: --kernel breadth_first --group-size 96 i32:200=-1 u32:800=0..199 u8:200=1..4
kernel void breadth_first(global int *levels, global const uint *edges, global const uchar *degrees) {
  local uint queues[2][200], sizes[2];
  if (local_id(0) == 0)
    levels[0] = 0, queues[0][0] = 0, sizes[0] = 1, sizes[1] = 0;
  sync();
  for (int level = 0; sizes[level & 1] > 0; level++) {
    int now = level & 1;
    for (uint i = local_id(0); i < sizes[now]; i += local_size(0)) {
      uint vertex = queues[now][i];
      for (uint edge = 0; edge < degrees[vertex]; edge++) {
        uint to = edges[4 * vertex + edge];
        if (__sync_bool_compare_and_swap(&levels[to], -1, level + 1))
          queues[!now][ATOMIC(add, &sizes[!now], 1)] = to;
      }
    }
    sync();
    if (local_id(0) == 0)
      sizes[now] = 0;
    sync();
  }
}

// LAUNCH: --kernel shortest_paths --group-size 128 u64:128=99999999999 u32:512=0..127 u16:512=1..900
kernel void shortest_paths(global ulong *distances, global const uint *edges, global const ushort *weights) {
  local uint changed;
  uint me = local_id(0), again;
  if (me == 0)
    distances[0] = 0;
  do {
    sync();
    changed = 0;
    sync();
    ulong own = __atomic_load_n(&distances[me], __ATOMIC_RELAXED);
    for (uint edge = 4 * me; edge < 4 * me + 4; edge++)
      if (ATOMIC(min, &distances[edges[edge]], own + weights[edge]) > own + weights[edge])
        ATOMIC(or, &changed, 1);
    sync();
    again = changed;
  } while (again);
}

// LAUNCH: --kernel spread_rank --groups 2 --group-size 64 f32:128 f64:1 u32:512=0..127 i32:128=1..64
kernel void spread_rank(global float *ranks, global double *total, global const uint *edges, global const int *shares) {
  // The shares are small whole numbers, so the sums are exact in any order.
  uint me = global_id(0);
  for (uint edge = 4 * me; edge < 4 * me + 4; edge++)
    ATOMIC(add, &ranks[edges[edge]], shares[me] * 0.25f);
  ATOMIC(add, total, (double)shares[me]);
}
