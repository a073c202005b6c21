// Operations across lanes under divergent control flow, and several arrays in LDS.

#include "builtins.h"

INLINE uint lanes_below(ulong mask) { return __builtin_amdgcn_mbcnt_hi(mask >> 32, __builtin_amdgcn_mbcnt_lo(mask, 0)); }
INLINE ulong vote(bool condition) { return __builtin_amdgcn_ballot_w64(condition); }

// Lanes with equal keys are served together, one key at a time.
// LAUNCH: --kernel by_key --group-size 100 u32:100 u32:100=0..6 u32:8=0..99
kernel void by_key(global uint *ranks, global const uint *keys, constant uint *bases) {
  uint key = keys[local_id(0)];
  for (uint round = 0; key; round++) {
    uint first = __builtin_amdgcn_readfirstlane(key);
    uint rank = lanes_below(vote(key == first));
    if (key == first) {
      ranks[local_id(0)] = bases[first] + 100 * round + 1000 * rank;
      key = 0;
    }
  }
}

// One lane of a wave reserves room for all that have something to write.
// LAUNCH: --kernel compact --group-size 128 i32:128 u32:1 i32:128=-9..9
kernel void compact(global int *kept, global uint *count, global const int *items) {
  int item = items[local_id(0)];
  if (item > 0) {
    ulong keepers = vote(true);
    uint start = 0;
    if (lanes_below(keepers) == 0)
      start = ATOMIC(add, count, __builtin_popcountl(keepers));
    kept[__builtin_amdgcn_readfirstlane(start) + lanes_below(keepers)] = item;
  }
}

// LAUNCH: --kernel row_scan --group-size 64 i32:64=-99..99 f32:64=-1..1
kernel void row_scan(global int *sums, global float *greatest) {
  int sum = sums[local_id(0)];
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x111, 15, 15, true);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x112, 15, 15, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x114, 15, 14, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x118, 15, 12, false);
  sums[local_id(0)] = sum + __builtin_amdgcn_ds_swizzle(sum, 0x041f) * __builtin_amdgcn_readlane(sum, 15);
  float most = greatest[local_id(0)];
  for (int step = 1; step < 32; step *= 2) {
    int theirs = __builtin_amdgcn_ds_bpermute((local_id(0) ^ step) * 4, __builtin_astype(most, int));
    most = __builtin_fmaxf(most, __builtin_astype(theirs, float));
  }
  greatest[local_id(0)] = most;
}

// LAUNCH: --kernel ping_pong --group-size 64 i32:64=-99..99 u32:64=0..63 i32=4
kernel void ping_pong(global int *data, global const uint *order, int rounds) {
  local int ping[64], pong[64];
  uint own = local_id(0);
  ping[own] = pong[own] = data[own];
  for (int round = 0; round < rounds; round++) {
    sync();
    int before = ping[own], far = ping[order[own]];
    pong[own] += far;
    sync();
    ping[own] = before - pong[63 - own];
  }
  data[own] = ping[own] ^ pong[own];
}
