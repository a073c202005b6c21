#include "builtins.h"

// Row i has lengths[i] entries from starts[i] on.
// LAUNCH: --kernel sparse_rows --groups 2 --group-size 64 f64:100 f64:900=-1..1 i32:900=0..99 i32:100=0..880 i32:100=0..20 f64:100=-1..1 i32=100
kernel void sparse_rows(global double *restrict out, global const double *entries, global const int *columns,
                        global const int *starts, global const int *lengths, global const double *vector, int rows) {
  int row = global_id(0);
  if (row >= rows)
    return;
  double total = 0;
  for (int at = starts[row]; at < starts[row] + lengths[row]; at++)
    total += entries[at] * vector[columns[at]];
  out[row] = total;
}

// LAUNCH: --kernel sparse_padded --group-size 80 f32:80 f32:960=-1..1 i16:960=-8..79 f32:80=-1..1 i32=12
kernel void sparse_padded(global float *out, global const float *entries, global const short *columns,
                          global const float *vector, int width) {
  float total = 0;
  for (int i = 0, at = global_id(0); i < width && columns[at] >= 0; i++, at += global_size(0))
    total += entries[at] * vector[columns[at]];
  out[global_id(0)] = total;
}

// LAUNCH: --kernel tiled_product --groups 2,1 --group-size 8,8 f32:2048 f32:768=-1..1 f32:1536=-1..1 i32=64 i32=24
kernel void tiled_product(global float *c, global const float *a, global const float *b, int width, int depth) {
  local float left[32][8], right[8][32];
  int x = local_id(0), y = local_id(1), top = group_id(1) * 32, side = group_id(0) * 32;
  float sums[4][4] = {};
  for (int first = 0; first < depth; first += 8) {
    for (int i = 0; i < 4; i++) {
      left[y + 8 * i][x] = a[(top + y + 8 * i) * depth + first + x];
      right[y][x + 8 * i] = b[(first + y) * width + side + x + 8 * i];
    }
    sync();
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
          sums[i][j] += left[4 * y + i][k] * right[k][4 * x + j];
    sync();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++)
      c[(top + 4 * y + i) * width + side + 4 * x + j] = sums[i][j];
}

// LAUNCH: --kernel determinant --group-size 33 f64:33 f64:825=-2..2 i32=5
kernel void determinant(global double *out, global const double *matrices, int size) {
  double m[6][6], product = 1;
  for (int i = 0; i < size * size; i++)
    m[i / size][i % size] = matrices[global_id(0) * size * size + i];
  for (int column = 0; column < size; column++) {
    int pivot = column;
    for (int row = column + 1; row < size; row++)
      if (__builtin_fabs(m[row][column]) > __builtin_fabs(m[pivot][column]))
        pivot = row;
    if (pivot != column) {
      double moved[6];
      __builtin_memcpy(moved, m[pivot], sizeof moved);
      __builtin_memcpy(m[pivot], m[column], sizeof moved);
      __builtin_memcpy(m[column], moved, sizeof moved);
      product = -product;
    }
    product *= m[column][column];
    for (int row = column + 1; row < size; row++)
      for (int k = size - 1; k >= column; k--)
        m[row][k] -= m[row][column] / m[column][column] * m[column][k];
  }
  out[global_id(0)] = product;
}

// LAUNCH: --kernel normalise_halves --group-size 64 f16:256 f16:256=-4..4 f16=0.125
kernel void normalise_halves(global half4 *out, global const half4 *in, half bias) {
  half4 value = in[global_id(0)];
  half2 squares = value.lo * value.lo + value.hi * value.hi;
  out[global_id(0)] = __builtin_elementwise_max(value.wzyx / __builtin_sqrtf16(squares.x + squares.y + bias), -value);
}
