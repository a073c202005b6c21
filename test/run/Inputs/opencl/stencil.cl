#include "builtins.h"

// LAUNCH: --kernel heat --groups 3,2 --group-size 16,8 f32:640 f32:640=20..90 f32:640=0..2 i32=40 i32=16 f32=0.11
kernel void heat(global float *next, global const float *now, global const float *power, int width, int height,
                 float rate) {
  local float tile[10][18];
  int x = global_id(0), y = global_id(1), column = local_id(0), row = local_id(1);
  for (int cell = row * 16 + column; cell < 180; cell += 128) {
    int from_x = MIN(MAX(x - column + cell % 18 - 1, 0), width - 1);
    int from_y = MIN(MAX(y - row + cell / 18 - 1, 0), height - 1);
    tile[cell / 18][cell % 18] = now[from_y * width + from_x];
  }
  sync();
  if (x >= width || y >= height)
    return;
  float centre = tile[row + 1][column + 1];
  float around = tile[row][column + 1] + tile[row + 2][column + 1] + tile[row + 1][column] + tile[row + 1][column + 2];
  next[y * width + x] = centre + rate * (around - 4 * centre + power[y * width + x]);
}

// LAUNCH: --kernel laplace --groups 2,2,2 --group-size 8,4,4 f64:1024 f64:1024=-1..1 i32=16 i32=8 i32=8
kernel void laplace(global double *out, global const double *in, int nx, int ny, int nz) {
  int x = global_id(0), y = global_id(1), z = global_id(2);
  long at = ((long)z * ny + y) * nx + x;
  if (x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1) {
    out[at] = in[at];
    return;
  }
  out[at] = (in[at - 1] + in[at + 1] + in[at - nx] + in[at + nx] + in[at - nx * ny] + in[at + nx * ny]) / 6;
}

constant int SOBEL[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

// LAUNCH: --kernel edges --groups 2,2 --group-size 16,4 u8:1024 u8:1024=0..255 i32=32 i32=8 i32=1
kernel void edges(global uchar4 *out, global const uchar4 *in, int width, int height, int reach) {
  int x = global_id(0), y = global_id(1);
  float4 across = 0, down = 0;
  for (int i = -reach; i <= reach; i++)
    for (int j = -reach; j <= reach; j++) {
      float4 pixel = __builtin_convertvector(in[(y + i + height) % height * width + (x + j + width) % width], float4);
      across += pixel * (float)SOBEL[i + 1][j + 1];
      down += pixel * (float)SOBEL[j + 1][i + 1];
    }
  float4 strength = (__builtin_elementwise_abs(across) + __builtin_elementwise_abs(down)) / 4;
  out[y * width + x] = __builtin_convertvector(__builtin_elementwise_min(strength, (float4)255), uchar4);
}
