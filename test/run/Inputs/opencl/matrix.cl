// Matrix instructions, with accumulators that live through loops and branches and feed other arithmetic.

#include "builtins.h"

typedef float float8 __attribute__((ext_vector_type(8)));
typedef float float16 __attribute__((ext_vector_type(16)));
typedef double double4 __attribute__((ext_vector_type(4)));
typedef half half8 __attribute__((ext_vector_type(8)));
typedef half half16 __attribute__((ext_vector_type(16)));

#if defined(__gfx942__)
typedef half4 factor;
typedef float4 tile;
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#elif defined(__gfx1100__)
typedef half16 factor;
typedef float8 tile;
#define MULTIPLY(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c)
#elif defined(__gfx1200__)
typedef half8 factor;
typedef float8 tile;
#define MULTIPLY(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c)
#else
typedef half4 factor;
typedef float4 tile;
#define MULTIPLY(a, b, c) (__builtin_convertvector(a * b, tile) + c)
#endif

// LAUNCH: --kernel blocked --group-size 64 f32:8192 f16:16384=-1..1 f16:16384=-1..1 i32=3
kernel void blocked(global tile *out, global const factor *left, global const factor *right, int depth) {
  tile sums[16] = {0};
  for (int k = 0; k < depth; k++)
    _Pragma("unroll") for (int n = 0; n < 16; n++)
      sums[n] = MULTIPLY(left[(k * 4 + n / 4) * 64 + local_id(0)], right[(k * 4 + n % 4) * 64 + local_id(0)], sums[n]);
  _Pragma("unroll") for (int n = 0; n < 16; n++)
    out[n * 64 + local_id(0)] = sums[n];
}

// Each product is rectified and becomes the next one's factor.
// LAUNCH: --kernel layers --group-size 64 f32:512 f16:8192=-0.5..0.5 i32=5
kernel void layers(global tile *out, global const factor *weights, int count) {
  factor signal = weights[local_id(0)];
  tile sum = 1;
  for (int layer = 1; layer <= count; layer++) {
    sum = MULTIPLY(weights[layer * 64 + local_id(0)], signal, sum);
    if (layer % 2)
      sum = MULTIPLY(signal, signal, sum);
    _Pragma("unroll") for (int n = 0; n < 4; n++)
      signal[n] = sum[n] > 0 ? sum[n] / 4 : 0;
    if (sum[0] > 1)
      out[local_id(0)] = sum;
  }
  out[local_id(0)] += sum;
}

// LAUNCH: --kernel shapes --group-size 64 f32:1024=-1..1 f64:256=-1..1 i32=3
kernel void shapes(global float16 *singles, global double4 *doubles, int count) {
  float16 wide = singles[local_id(0)];
  double4 precise = doubles[local_id(0)];
  for (int n = 0; n < count; n++) {
#if defined(__gfx942__)
    wide = __builtin_amdgcn_mfma_f32_32x32x2f32(wide.s3, precise.x, wide, 0, 0, 0);
    wide.s4567 = __builtin_amdgcn_mfma_f32_4x4x1f32(wide.s0, 0.5f, wide.s89ab, 0, 0, 0);
    precise = __builtin_amdgcn_mfma_f64_16x16x4f64(wide.s5, precise.y, precise, 0, 0, 0);
    precise.z = __builtin_amdgcn_mfma_f64_4x4x4f64(precise.x, 0.25, precise.w, 0, 0, 0);
#endif
    wide.s1 += precise.z;
  }
  singles[local_id(0)] = wide;
  doubles[local_id(0)] = precise;
}
