// A square wave, as the sum of its first harmonics. tools/run_wave.py draws it.
#define PERIODS 2
#define HARMONICS 1

__kernel void wave(__global float *out) {
  float x = 2 * M_PI_F * PERIODS * get_global_id(0) / get_global_size(0);
  float sum = 0;
  for (int k = 1; k < 2 * HARMONICS; k += 2) sum += sin(k * x) / k;
  out[get_global_id(0)] = sum;
}
