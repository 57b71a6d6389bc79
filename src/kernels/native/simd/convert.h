// Widens a staged argument from the type in which it is stored.
#pragma once
#include "vector.h"

namespace einpath {
namespace {

/** With PARTS 2, a real number becomes a complex one. With SCALARS 2, the elements are complex on both sides. */
template <class From, class To, int PARTS = 1, int SCALARS = 1>
void widen(char* __restrict to, const char* __restrict from, Offset count) {
  for (Offset i = 0; i < count * SCALARS; i++) {
    store(to + i * PARTS * sizeof(To), To(load<From>(from + i * sizeof(From))));
    if constexpr (PARTS == 2) store(to + (2 * i + 1) * sizeof(To), To(0));
  }
}

template <class From>
Convert widening(Type to) {
  constexpr bool IS_BOOL = sizeof(From) == 1;
  if (to == FLOAT64) return widen<From, double>;
  if (to == COMPLEX128) return widen<From, double, 2>;
  if constexpr (!IS_FLOAT<From>) {
    if (to == INT64) return widen<From, int64_t>;
  }
  if constexpr (IS_BOOL || (IS_FLOAT<From> && sizeof(From) == 4)) {
    if (to == COMPLEX64) return widen<From, float, 2>;
  }
  if constexpr (IS_BOOL) {
    if (to == FLOAT32) return widen<From, float>;
    if (to == INT32) return widen<From, int32_t>;
  }
  return nullptr;
}

/** Null unless `from` promotes to `to`. */
Convert converter(Type from, Type to) {
  if (from == BOOL) return widening<uint8_t>(to);
  if (from == INT32) return widening<int32_t>(to);
  if (from == INT64) return widening<int64_t>(to);
  if (from == FLOAT32) return widening<float>(to);
  if (from == FLOAT64) return widening<double>(to);
  return from == COMPLEX64 && to == COMPLEX128 ? widen<float, double, 1, 2> : nullptr;
}

}  // namespace
}  // namespace einpath
