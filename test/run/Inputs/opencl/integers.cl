#include "builtins.h"

// LAUNCH: --kernel stream_cipher --group-size 64 u32:1024 u32:16=0..4294967295 i32=4
kernel void stream_cipher(global uint4 *out, constant uint4 *key, int rounds) {
  uint4 a = key[0], b = key[1], c = key[2], d = key[3] + global_id(0);
#define MIX(x, y, z, by) x += y, z ^= x, z = z << by | z >> (32 - by)
  for (int round = 0; round < rounds; round++) {
    MIX(a, b, d, 16), MIX(c, d, b, 12), MIX(a, b, d, 8), MIX(c, d, b, 7);
    b = b.yzwx, c = c.zwxy, d = d.wxyz;
  }
  out += 4 * global_id(0);
  out[0] = a, out[1] = b, out[2] = c, out[3] = d;
}

// LAUNCH: --kernel numbers --group-size 64 i64:256 i64:128=1..4611686018427387904
kernel void numbers(global long *out, global const long *in) {
  uint me = global_id(0), steps = 0;
  long a = in[me], b = in[me + 64];
  out[me] = (unsigned __int128)a * b >> 61;
  out[me + 64] = -a / (b >> me % 60 | 1) + __builtin_clzl(a) + __builtin_popcountl(b);
  for (ulong n = a % 1000 + 1; n != 1; steps++)
    n = n & 1 ? 3 * n + 1 : n / 2;
  while (b) {
    long rest = a % b;
    a = b, b = rest;
  }
  out[me + 128] = a;
  out[me + 192] = steps;
}

// LAUNCH: --kernel edit_distance --group-size 48 u8:48 i8:768=97..100 i8:16=97..100 i32=16
kernel void edit_distance(global uchar *out, global const char *words, constant char *wanted, int length) {
  uchar row[20];
  for (int j = 0; j <= length; j++)
    row[j] = j;
  for (int i = 1; i <= length; i++) {
    uchar diagonal = row[0]++;
    for (int j = 1; j <= length; j++) {
      uchar replaced = diagonal + (words[global_id(0) * length + i - 1] != wanted[j - 1]);
      diagonal = row[j];
      row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
    }
  }
  out[global_id(0)] = row[length];
}

// LAUNCH: --kernel interpret --group-size 64 i32:64 u8:2048=0..9
kernel void interpret(global int *out, global const uchar *programs) {
  int stack[8] = {1, 2, 3, 4, 5, 6, 7, 8}, top = 0, fuel = 60;
  for (uint at = 0; at < 32 && fuel--; at++) {
    int below = stack[(top + 7) & 7];
    switch (programs[32 * global_id(0) + at]) {
    case 0: stack[top = (top + 1) & 7] = at; break;
    case 1: stack[top] += below;
    case 2: stack[top] ^= below << 3; break;
    case 3: stack[top] = (uint)stack[top] * below; break;
    case 4: if (below > 0) stack[top] %= below; break;
    case 5: if (stack[top] & 1) at /= 2; continue;
    case 6: if (below == 5) goto done;
    default: top = (top + 7) & 7;
    }
    stack[top] &= 0xffffff;
  }
  fuel += 100;
done:
  out[global_id(0)] = stack[top] + fuel;
}
