#include "builtins.h"

typedef struct {
  float3 origin, direction;
} Ray;

typedef struct {
  float distance;
  int sphere;
  float history[20];
} Hit;

CALLED float dot3(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

CALLED Hit trace(Ray ray, global const float4 *spheres, int count) {
  Hit hit = {1e9f, -1};
  for (int i = 0; i < count; i++) {
    float3 apart = spheres[i].xyz - ray.origin;
    float along = dot3(apart, ray.direction), inside = spheres[i].w * spheres[i].w - dot3(apart, apart) + along * along;
    hit.history[i] = along;
    if (inside > 0.01f && along < hit.distance)
      hit.distance = along, hit.sphere = i;
  }
  return hit;
}

// LAUNCH: --kernel render --groups 2 --group-size 8,8 f32:128 f32:48=-1..1 i32=12
kernel void render(global float *image, global const float4 *spheres, int count) {
  Ray ray = {(float3)(global_id(0) / 8.0f - 1, global_id(1) / 4.0f - 1, -3), (float3)(0, 0, 1)};
  Hit hit = trace(ray, spheres, count);
  image[global_id(1) * 16 + global_id(0)] = hit.sphere < 0 ? 0 : hit.distance + hit.history[count - 1 - hit.sphere];
}

CALLED ulong power(ulong base, uint exponent) {
  ulong product = 1;
  for (; exponent; exponent /= 2, base *= base)
    if (exponent & 1)
      product *= base;
  return product;
}

CALLED ulong series(uint base, uint terms) {
  ulong total = 0;
  for (uint term = 0; term < terms && total < 1ul << 40; term++)
    total += term % 3 ? power(base, term) : power(term, base);
  return total;
}

// LAUNCH: --kernel nested --group-size 40 u64:40
kernel void nested(global ulong *out) {
  if (global_id(0) % 7)
    out[global_id(0)] = series(global_id(0) % 9, global_id(0) / 2);
}

CALLED void accumulate(int *total, const int *items, int count) {
  for (int i = 0; i < count; i++)
    *total += items[i] * (int)(local_id(0) + group_id(0) + i);
}

// The same function reads and writes global memory, LDS and the stack.
// LAUNCH: --kernel any_space --groups 2 --group-size 64 i32:128 i32:8=-50..50
kernel void any_space(global int *out, global const int *in) {
  local int shared[64];
  int own[4] = {in[0], in[3], 7, (int)local_id(0)}, total = 0;
  shared[local_id(0)] = 1;
  accumulate(&total, in, 8);
  accumulate(&shared[local_id(0)], own, local_id(0) % 5);
  sync();
  accumulate(&out[global_id(0)], local_id(0) & 1 ? (const int *)shared : (const int *)own, 4);
  out[global_id(0)] += total;
}
