#include "builtins.h"

// LAUNCH: --kernel gravity --groups 2 --group-size 64 f32:512 f32:512=-1..1 f32:512=0.1..9 i32=128 f32=0.01
kernel void gravity(global float4 *moved, global float4 *speeds, global const float4 *bodies, int count, float step) {
  local float4 tile[64];
  float4 own = bodies[global_id(0)];
  float3 pull = 0;
  for (int first = 0; first < count; first += 64) {
    tile[local_id(0)] = bodies[first + local_id(0)];
    sync();
    for (int i = 0; i < 64; i++) {
      float3 apart = tile[i].xyz - own.xyz;
      float inverse = 1 / __builtin_sqrtf(apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + 0.05f);
      pull += apart * (tile[i].w * inverse * inverse * inverse);
    }
    sync();
  }
  float4 speed = speeds[global_id(0)];
  speed.xyz += pull * step;
  speeds[global_id(0)] = speed;
  moved[global_id(0)] = (float4)(own.xyz + speed.xyz * step, own.w);
}

typedef struct {
  double x, y, z;
} Point;

// LAUNCH: --kernel lennard_jones --group-size 70 f64:210 f64:210=0..6 i32:840=0..69 i32=12 f64=16
kernel void lennard_jones(global Point *forces, global const Point *atoms, global const int *neighbours, int count,
                          double cutoff) {
  int me = global_id(0);
  Point own = atoms[me], force = {0, 0, 0};
  for (int i = 0; i < count; i++) {
    int other = neighbours[i * global_size(0) + me];
    if (other == me)
      continue;
    Point apart = {own.x - atoms[other].x, own.y - atoms[other].y, own.z - atoms[other].z};
    double square = apart.x * apart.x + apart.y * apart.y + apart.z * apart.z;
    if (square < cutoff) {
      double sixth = 1 / (square * square * square), strength = sixth * (1.5 * sixth - 2) / __builtin_sqrt(square);
      force.x += apart.x * strength, force.y += apart.y * strength, force.z += apart.z * strength;
    }
  }
  forces[me] = force;
}

// LAUNCH: --kernel nearest_centre --groups 2 --group-size 50 i32:100 i16:700=-99..99 i16:63=-99..99 i32=9 i32=7
kernel void nearest_centre(global int *members, global const short *points, constant short *centres, int count,
                           int dimensions) {
  int best = -1, least = 0x7fffffff;
  for (int centre = 0; centre < count; centre++) {
    int distance = 0;
    for (int axis = 0; axis < dimensions && distance < least; axis++) {
      int apart = points[global_id(0) * dimensions + axis] - centres[centre * dimensions + axis];
      distance += apart * apart;
    }
    if (distance < least)
      least = distance, best = centre;
  }
  members[global_id(0)] = best;
}
