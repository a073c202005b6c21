#include "builtins.h"

// LAUNCH: --kernel bitonic --groups 2 --group-size 64 f32:256=-100..100 u16:256
kernel void bitonic(global float *keys, global ushort *order) {
  local float key[128];
  local ushort origin[128];
  uint me = local_id(0), first = group_id(0) * 128;
  for (uint i = me; i < 128; i += 64) {
    key[i] = keys[first + i];
    origin[i] = i;
  }
  for (uint run = 2; run <= 128; run *= 2)
    for (uint gap = run / 2; gap > 0; gap /= 2) {
      sync();
      uint low = 2 * me - (me & (gap - 1)), high = low + gap;
      if ((key[low] > key[high]) == ((low & run) == 0)) {
        float moved = key[low];
        ushort from = origin[low];
        key[low] = key[high], origin[low] = origin[high];
        key[high] = moved, origin[high] = from;
      }
    }
  sync();
  for (uint i = me; i < 128; i += 64) {
    keys[first + i] = key[i];
    order[first + i] = origin[i];
  }
}

// LAUNCH: --kernel merge --groups 2 --group-size 64 i64:128 i64:64=iota i64:64=iota u32=64
kernel void merge(global long *out, global const long *left, global const long *right, uint count) {
  uint me = global_id(0), is_right = me >= count, own = me - is_right * count, low = 0, high = count;
  global const long *other = is_right ? left : right;
  long key = (is_right ? right : left)[own];
  while (low < high) {
    uint middle = (low + high) / 2;
    if (other[middle] < key || (is_right && other[middle] == key))
      low = middle + 1;
    else
      high = middle;
  }
  out[own + low] = key;
}

// LAUNCH: --kernel quicksort --group-size 50 i32:1200=-500..500 i32=24
kernel void quicksort(global int *rows, int count) {
  int items[32], pending[32][2], depth = 1;
  global int *row = rows + global_id(0) * count;
  for (int i = 0; i < count; i++)
    items[i] = row[i];
  pending[0][0] = 0, pending[0][1] = count - 1;
  while (depth > 0) {
    depth--;
    int low = pending[depth][0], high = pending[depth][1], pivot = items[(low + high) / 2], i = low, j = high;
    while (i <= j) {
      while (items[i] < pivot)
        i++;
      while (items[j] > pivot)
        j--;
      if (i > j)
        break;
      int moved = items[i];
      items[i++] = items[j];
      items[j--] = moved;
    }
    if (low < j)
      pending[depth][0] = low, pending[depth++][1] = j;
    if (i < high)
      pending[depth][0] = i, pending[depth++][1] = high;
  }
  for (int i = 0; i < count; i++)
    row[i] = items[i];
}
