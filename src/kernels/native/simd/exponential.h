// Exponentials and logarithms on vectors, to about the last bit.
#pragma once
#include "vector.h"

namespace einpath {
namespace {

template <class T>
struct Exponential {
  using V = Vector<T>;
  using Bits = Vector<Unsigned<sizeof(T)>>;
  static constexpr bool IS_SINGLE = sizeof(T) == 4;
  static constexpr int FRACTION_BITS = IS_SINGLE ? 23 : 52;
  /** Adding this to a small number rounds it, and leaves the integer in the low bits. */
  static constexpr T ROUNDER = T(3ull << (FRACTION_BITS - 1));
  static constexpr T LN2 = T(0.693147180559945309);

  static constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

  /** Taylor's series, from its term FIRST on, over that term's power of r. */
  template <int FIRST>
  static INLINE V expSeries(V r) {
    constexpr T coefficient = T(1 / factorial(FIRST));
    if constexpr (FIRST == (IS_SINGLE ? 7 : 13)) return splat(coefficient);
    else return coefficient + r * expSeries<FIRST + 1>(r);
  }

  /** exp(x) × 2^power, which must be a normal number. */
  static INLINE V exp(V x, int power) {
    const V shifted = x * T(1.44269504088896341) + ROUNDER;
    const V n = shifted - ROUNDER;
    // x − n log 2, with the logarithm in two parts so that the first product is exact (Cody and Waite).
    const V r = x - n * T(0.693359375) + n * T(2.1219444005469058e-4);
    return V(Bits(expSeries<0>(r)) + (Bits(shifted + T(power)) << FRACTION_BITS));
  }

  /** log(1 + u) for u from 0 to 1, as 2 atanh(u / (2 + u)). */
  static INLINE V log1p(V u) {
    const V z = u / (u + T(2));
    V sum{};
    UNROLLED for (int term = IS_SINGLE ? 7 : 15; term >= 0; term--) sum = sum * (z * z) + T(2.0 / (2 * term + 1));
    return z * sum;
  }

  /** log(x / 2^power) for a positive normal x. */
  static INLINE V log(V x, int power) {
    const V fraction = V((Bits(x) & ~Bits(splat(-T(__builtin_inf())))) | Bits(splat(T(1)))) - T(1);
    const V exponent = V((Bits(x) >> FRACTION_BITS) | Bits(splat(ROUNDER))) - ROUNDER;
    return (exponent - T(power + (IS_SINGLE ? 127 : 1023))) * LN2 + log1p(fraction);
  }

  /** max(x, y) + log(1 + exp(−|x − y|)). It is long, so one copy serves every kernel. */
  static __attribute__((noinline)) V logAddExp(V x, V y) {
    const V larger = y != y ? y : pick<true>(x, y);
    const V gap = pick<false>(x, y) - larger;
    // False where the exponential would underflow, and for the NaN that two infinities give.
    const auto matters = gap > T(IS_SINGLE ? -86 : -707);
    return matters ? larger + log1p(exp(matters ? gap : V{}, 0)) : larger;
  }
};

}  // namespace
}  // namespace einpath
