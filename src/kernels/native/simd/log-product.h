// A log-sum-exp product as an ordinary one: log Σ exp(a + b) = m + n + log Σ exp(a − m) · exp(b − n), where m and n
// are the largest a and b of the sum. A sum so small that underflow may have spoilt it is done again term by term.
#pragma once
#include "algebra.h"

namespace einpath {
namespace {

template <class T>
struct LogOfSum : Real<T, LogAddExp<T>, Plus<T>> {
  using V = Vector<T>;
  using Math = Exponential<T>;

  // The spare areas of a stage hold the logarithms that it was made from, and each block's largest.
  static constexpr Offset LOGARITHMS = STAGE_SPACING, LARGEST = 2 * STAGE_SPACING;
  /** The exponentials are scaled up by this power of two, which widens float32's range while no product is subnormal. */
  static constexpr int POWER = 58;
  static constexpr T WIDEST_GAP = Math::IS_SINGLE ? -83 : -390;
  /** With the scaling undone, these are about exp(23) and exp(46) times the largest term that can have been dropped. */
  static constexpr T LEAST_SUM = T(Math::IS_SINGLE ? 1e9 : 1e-114);

  /** Replaces the panels by their shifted exponentials. */
  static bool exponentiate(const Panels& panels) {
    const Offset blockBytes = panels.depth * panels.lineBytes;
    for (char* block = panels.first; block < panels.first + panels.blocks * blockBytes; block += blockBytes) {
      for (Offset lane = 0; lane < panels.lineBytes; lane += VECTOR) {
        V largest = splat(extremeOf<T>(true));
        for (Offset at = lane; at < blockBytes; at += panels.lineBytes) {
          largest = Extreme<T, true>::apply(largest, load<V>(block + at));
        }
        store(block + lane + LARGEST, largest);
        for (Offset at = lane; at < blockBytes; at += panels.lineBytes) {
          const V x = load<V>(block + at);
          store(block + at + LOGARITHMS, x);
          // If the largest is NaN or infinite, nothing passes, and the sum of zeros is done again.
          const auto matters = x - largest > WIDEST_GAP;
          store(block + at, matters ? Math::exp(matters ? x - largest : V{}, POWER) : V{});
        }
      }
    }
    return true;
  }

  static INLINE V start() { return V{}; }
  static INLINE V step(V sum, V x, V y) { return sum + x * y; }

  static __attribute__((noinline)) V finish(V sum, V, const Tile& tile, const char* a, const char* b) {
    const V result = load<T>(a + LARGEST) + load<V>(b + LARGEST) + Math::log(sum, 2 * POWER);
    const auto isDoubtful = sum < LEAST_SUM;
    if (!any(isDoubtful)) return result;
    return isDoubtful ? termByTerm(tile.sums, a + LOGARITHMS, b + LOGARITHMS, isDoubtful) : result;
  }

  /** Shifted by its own largest term. Most such sums have no finite one, as in a sparse model, and end after one pass. */
  template <class Mask>
  static INLINE V termByTerm(Table<Turn> sums, const char* a, const char* b, Mask isWanted) {
    const auto termAt = [&](Offset k) { return load<T>(a + sums.entries[k].a) + load<V>(b + sums.entries[k].b); };
    V largest = termAt(0), other = largest;
    for (Offset k = sums.count % 2; k < sums.count; k += 2) {
      largest = Extreme<T, true>::apply(largest, termAt(k));
      other = Extreme<T, true>::apply(other, termAt(k + 1));
    }
    largest = Extreme<T, true>::apply(largest, other);
    const auto isFinite = largest - largest == 0;
    if (!any(isFinite & isWanted)) return largest;
    V sum{};
    for (Offset k = 0; k < sums.count; k++) {
      const V gap = termAt(k) - largest;
      const auto matters = gap > WIDEST_GAP;
      sum += matters ? Math::exp(matters ? gap : V{}, 0) : V{};
    }
    return isFinite ? largest + Math::log(isFinite ? sum : splat(T(1)), 0) : largest;
  }
};

}  // namespace
}  // namespace einpath
