// Prints one thread's float32 multiply-adds a second, on registers alone, and the bytes that it reads a second.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

typedef float Vector __attribute__((vector_size(BYTES), aligned(4)));
constexpr long LANES = BYTES / 4;
volatile float seed = 0.5, sink;

template <class Work>
double bestSeconds(Work work) {
  double best = 1e9;
  for (int turn = 0; turn < 30; turn++) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

/** Calls `step` on each of some vectors that do not wait on one another, so many times. */
template <int CHAINS, class Step>
void repeat(long turns, Step step) {
  Vector sums[CHAINS];
  for (Vector& sum : sums) sum = Vector{} + seed;
  for (long turn = 0; turn < turns; turn++) {
#pragma GCC unroll 16
    for (int chain = 0; chain < CHAINS; chain++) sums[chain] = step(sums[chain], turn, chain);
  }
  for (const Vector& sum : sums) sink = sum[0] + sum[LANES - 1];
}

int main() {
  constexpr long TURNS = 1 << 21, CHAINS = 12, STREAMS = 8, FLOATS = 1 << 26;
  const Vector x = Vector{} + seed;
  const double arithmetic =
      bestSeconds([&] { repeat<CHAINS>(TURNS, [x](Vector sum, long, int) { return sum * x + x; }); });

  const std::vector<float> data(FLOATS, 1);
  const auto* vectors = reinterpret_cast<const Vector*>(data.data());
  // Streams a power of two apart would compete for the same places in the cache.
  constexpr long LENGTH = FLOATS / LANES / STREAMS - 9;
  const double reading = bestSeconds([&] {
    repeat<STREAMS>(LENGTH, [=](Vector sum, long at, int stream) { return sum + vectors[stream * LENGTH + at]; });
  });
  std::printf("{\"multiplyAdds\": %g, \"bytes\": %g}\n", TURNS * CHAINS * LANES / arithmetic, 4 * FLOATS / reading);
}
