#include "builtins.h"

INLINE float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
INLINE float2 turn(float turns) { return (float2)(__builtin_amdgcn_cosf(turns), __builtin_amdgcn_sinf(turns)); }

// LAUNCH: --kernel radix2 --groups 2 --group-size 64 f32:512=-1..1
kernel void radix2(global float2 *signal) {
  local float2 work[128];
  uint me = local_id(0);
  signal += group_id(0) * 128;
  for (uint i = me; i < 128; i += 64)
    work[__builtin_bitreverse32(i) >> 25] = signal[i];
  for (uint span = 1; span < 128; span *= 2) {
    sync();
    uint place = me % span, low = (me - place) * 2 + place;
    float2 even = work[low], odd = times(work[low + span], turn(-0.5f * place / span));
    work[low] = even + odd;
    work[low + span] = even - odd;
  }
  sync();
  signal[me] = work[me];
  signal[me + 64] = work[me + 64];
}

// Every work-item transforms 64 points in its own registers.
// LAUNCH: --kernel in_registers --group-size 40 f32:5120=-1..1 f32:64=-1..1
kernel void in_registers(global float2 *signal, constant float2 *twiddles) {
  float2 points[64];
#pragma unroll
  for (int i = 0; i < 64; i++)
    points[i] = signal[i * local_size(0) + local_id(0)];
#pragma unroll
  for (int span = 32; span > 0; span /= 2)
#pragma unroll
    for (int pair = 0; pair < 32; pair++) {
      int low = pair / span * 2 * span + pair % span;
      float2 difference = points[low] - points[low + span];
      points[low] += points[low + span];
      points[low + span] = times(difference, twiddles[pair % span * (32 / span)]);
    }
#pragma unroll
  for (int i = 0; i < 64; i++)
    signal[i * local_size(0) + local_id(0)] = points[i];
}

// LAUNCH: --kernel modular --group-size 32 u64:64=0..998244352 u64=998244353 u64=3
kernel void modular(global ulong *values, ulong prime, ulong root) {
  for (uint span = 32; span > 0; span /= 2) {
    uint place = local_id(0) % span, low = (local_id(0) - place) * 2 + place;
    ulong twiddle = 1;
    for (ulong base = root, power = (prime - 1) / (2 * span) * place; power; power /= 2, base = base * base % prime)
      if (power & 1)
        twiddle = twiddle * base % prime;
    ulong a = values[low], b = values[low + span];
    values[low] = (a + b) % prime;
    values[low + span] = (a + prime - b) * twiddle % prime;
    sync();
  }
}
