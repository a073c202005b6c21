#include "builtins.h"

// LAUNCH: --kernel sum --groups 3 --group-size 128 f32:3 f32:2000=-1..1 lds:512 u32=2000
kernel void sum(global float *sums, global const float *in, local float *partial, uint count) {
  uint me = local_id(0);
  float total = 0;
  for (uint i = global_id(0); i < count; i += global_size(0))
    total += in[i];
  partial[me] = total;
  for (uint half_size = local_size(0) / 2; half_size > 0; half_size /= 2) {
    sync();
    if (me < half_size)
      partial[me] += partial[me + half_size];
  }
  if (me == 0)
    sums[group_id(0)] = partial[0];
}

// LAUNCH: --kernel scan --groups 2 --group-size 128 u32:512 u32:512=0..1000
kernel void scan(global uint *out, global const uint *in) {
  local uint tree[256];
  uint me = local_id(0), first = group_id(0) * 256, stride = 1;
  tree[2 * me] = in[first + 2 * me];
  tree[2 * me + 1] = in[first + 2 * me + 1];
  for (uint busy = 128; busy > 0; busy /= 2, stride *= 2) {
    sync();
    if (me < busy)
      tree[stride * (2 * me + 2) - 1] += tree[stride * (2 * me + 1) - 1];
  }
  if (me == 0)
    tree[255] = 0;
  for (uint busy = 1; busy < 256; busy *= 2) {
    stride /= 2;
    sync();
    if (me < busy) {
      uint left = stride * (2 * me + 1) - 1, carried = tree[left];
      tree[left] = tree[left + stride];
      tree[left + stride] += carried;
    }
  }
  sync();
  out[first + 2 * me] = tree[2 * me];
  out[first + 2 * me + 1] = tree[2 * me + 1];
}

// LAUNCH: --kernel histogram --groups 2 --group-size 96 u32:64 u8:3000=0..255 u32=3000
kernel void histogram(global uint *bins, global const uchar *in, uint count) {
  local uint counts[64];
  if (local_id(0) < 64)
    counts[local_id(0)] = 0;
  sync();
  for (uint i = global_id(0); i < count; i += global_size(0))
    ATOMIC(add, &counts[in[i] / 4], 1);
  sync();
  if (local_id(0) < 64)
    ATOMIC(add, &bins[local_id(0)], counts[local_id(0)]);
}

// LAUNCH: --kernel wave_maximum --groups 2 --group-size 64 i32:128 i64:1 i32:128=-9999..9999
kernel void wave_maximum(global int *out, global long *total, global const int *in) {
  uint lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
  int best = in[global_id(0)];
  ATOMIC(add, total, (long)best << 20);
  for (uint distance = 1; distance < 32; distance *= 2) {
    int other = __builtin_amdgcn_ds_bpermute((lane ^ distance) * 4, best);
    best = MAX(best, other);
  }
  out[global_id(0)] = best + __builtin_amdgcn_readfirstlane(best) + __builtin_amdgcn_ds_swizzle(lane, 0x041f);
}
