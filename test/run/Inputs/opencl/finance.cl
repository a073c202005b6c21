#include "builtins.h"

INLINE float normal_below(float x) {
  float k = 1 / (1 + 0.2316419f * __builtin_fabsf(x));
  float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.39894228f * __builtin_expf(-0.5f * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

// LAUNCH: --kernel options --groups 2 --group-size 64 f32:128 f32:128=5..30 f32:128=1..40 f32:128=0.25..9 f32=0.02 f32=0.3
kernel void options(global float *calls, global const float *prices, global const float *strikes,
                    global const float *years, float rate, float volatility) {
  uint me = global_id(0);
  float spread = volatility * __builtin_sqrtf(years[me]);
  float upper = (__builtin_logf(prices[me] / strikes[me]) + rate * years[me]) / spread + spread / 2;
  calls[me] =
      prices[me] * normal_below(upper) - strikes[me] * __builtin_expf(-rate * years[me]) * normal_below(upper - spread);
}
