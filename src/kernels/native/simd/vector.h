// Vectors as the compiler's own types. All that differs between instruction sets is here.
#pragma once
#include "kernels.h"
#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define INLINE inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

// Nothing in an unnamed namespace is shared with the copy for another instruction set.
namespace einpath {
namespace {

constexpr int VECTOR = VECTOR_BYTES;
/** With six rows, this fills 16 or 32 registers and leaves a few for the factors. */
constexpr int TILE_VECTORS = VECTOR == 32 ? 2 : 4;

template <class T, int BYTES>
struct VectorOf {
  typedef T Type __attribute__((vector_size(BYTES)));
};
template <class T, int BYTES = VECTOR>
using Vector = typename VectorOf<T, BYTES>::Type;

template <int BYTES>
struct UnsignedOf;
// clang-format off
template <> struct UnsignedOf<1> { using Type = uint8_t; };
template <> struct UnsignedOf<2> { using Type = uint16_t; };
template <> struct UnsignedOf<4> { using Type = uint32_t; };
template <> struct UnsignedOf<8> { using Type = uint64_t; };
// clang-format on
template <int BYTES>
using Unsigned = typename UnsignedOf<BYTES>::Type;

template <class T>
constexpr bool IS_FLOAT = T(0.5) != 0;

template <class V>
INLINE V load(const char* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
INLINE void store(char* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

/** Subtracting zero, unlike adding it, keeps the sign of a zero. */
template <class T>
INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}

template <int... LANE>
struct Lanes {};
template <int COUNT, int... LANE>
struct LanesUpTo : LanesUpTo<COUNT - 1, COUNT - 1, LANE...> {};
template <int... LANE>
struct LanesUpTo<0, LANE...> : Lanes<LANE...> {};

template <class Pattern, class V, int... LANE>
INLINE V shuffle(V x, V y, Lanes<LANE...>) {
#if defined(__clang__)
  return __builtin_shufflevector(x, y, Pattern::source(LANE, sizeof...(LANE))...);
#else
  return __builtin_shuffle(x, y, Vector<Unsigned<sizeof x[0]>, sizeof x>{Pattern::source(LANE, sizeof...(LANE))...});
#endif
}

/** Lane i of the result is lane `Pattern::source(i, lanes)` of x and y laid end to end. */
template <class Pattern, class V>
INLINE V shuffle(V x, V y) {
  return shuffle<Pattern>(x, y, LanesUpTo<sizeof x / sizeof x[0]>{});
}

template <int DISTANCE>
struct Swapping {
  static constexpr int source(int lane, int) { return lane ^ DISTANCE; }
};

/** Whether a comparison holds in some lane. */
template <class Mask>
INLINE bool any(Mask mask) {
  const auto words = Vector<uint64_t>(mask);
  uint64_t bits = 0;
  UNROLLED for (int i = 0; i < VECTOR / 8; i++) bits |= words[i];
  return bits != 0;
}

/** `y > x ? y : x`, or with `<`. Compilers do not always see that it is one instruction. */
template <bool LARGER, class V>
INLINE V pick(V x, V y) {
#if defined(__AVX2__) && (VECTOR_BYTES == 32 || defined(__AVX512F__))
#if VECTOR_BYTES == 32
#define EXTREME(kind) (LARGER ? _mm256_max_##kind(y, x) : _mm256_min_##kind(y, x))
#else
#define EXTREME(kind) (LARGER ? _mm512_maskz_max_##kind(-1, y, x) : _mm512_maskz_min_##kind(-1, y, x))
#endif
  if constexpr (IS_FLOAT<decltype(+x[0])> && sizeof x[0] == 4) return EXTREME(ps);
  if constexpr (IS_FLOAT<decltype(+x[0])> && sizeof x[0] == 8) return EXTREME(pd);
#undef EXTREME
#endif
  return (LARGER ? y > x : y < x) ? y : x;
}

/** Starts to bring some lines into the L2 cache. */
INLINE void fetch(Wishes& wishes, Offset lines) {
  const uintptr_t* next = wishes.next;
  if (next == wishes.end) return;
  const uintptr_t* stop = lines < wishes.end - next ? next + lines : wishes.end;
  for (; next < stop; next++) __builtin_prefetch(reinterpret_cast<const void*>(*next), 0, 2);
  wishes.next = stop;
}

/** Copies from 1 to twice WIDTH bytes, as two blocks that may overlap. */
template <int WIDTH>
INLINE void copyFew(char* to, const char* from, Offset bytes) {
  if constexpr (WIDTH > 1) {
    if (bytes < WIDTH) return copyFew<WIDTH / 2>(to, from, bytes);
  }
  __builtin_memcpy(to, from, WIDTH);
  __builtin_memcpy(to + bytes - WIDTH, from + bytes - WIDTH, WIDTH);
}

/** The first bytes of a vector, from 1 to all. No memory past them is touched, and the other lanes load as zero. */
struct Part {
  Offset bytes;

#if defined(__AVX512F__)
  __mmask64 mask = ~0ull >> (VECTOR - bytes);

  template <class V>
  INLINE V load(const char* from) const {
    return V(_mm512_maskz_loadu_epi8(mask, from));
  }
  template <class V>
  INLINE void store(char* to, V value) const {
    _mm512_mask_storeu_epi8(to, mask, __m512i(value));
  }
  INLINE void copy(char* to, const char* from) const { store(to, load<__m512i>(from)); }
#else
  template <class V>
  INLINE V load(const char* from) const {
    V value{};
#if defined(__AVX2__) && VECTOR_BYTES == 32
    if constexpr (sizeof value[0] >= 4) {
      const auto mask = Vector<int32_t>{0, 4, 8, 12, 16, 20, 24, 28} < int32_t(bytes);
      return V(_mm256_maskload_ps(reinterpret_cast<const float*>(from), __m256i(mask)));
    }
#endif
    if (bytes == VECTOR) return einpath::load<V>(from);
    copy(reinterpret_cast<char*>(&value), from);
    return value;
  }
  /** AVX2's masked store is slow on AMD's processors. */
  template <class V>
  INLINE void store(char* to, V value) const {
    if (bytes == VECTOR) return einpath::store(to, value);
    const V spilt = value;
    copy(to, reinterpret_cast<const char*>(&spilt));
  }
  INLINE void copy(char* to, const char* from) const { copyFew<VECTOR / 2>(to, from, bytes); }
#endif
};

/** A whole vector, with the methods of a part. */
struct Whole {
  template <class V>
  INLINE V load(const char* from) const {
    return einpath::load<V>(from);
  }
  template <class V>
  INLINE void store(char* to, V value) const {
    einpath::store(to, value);
  }
};

}  // namespace
}  // namespace einpath
