// Reads the code that TypeScript writes, in the form that ../abi.ts describes. Nothing in it is taken on trust.
#pragma once
#include "../simd/kernels.h"

namespace einpath {

/** Every number in the code is a whole one below this, so that a few sums of them cannot overflow. */
constexpr Offset MAX_WORD = Offset(1) << 53;

struct Buffer {
  char* first;
  Offset bytes;
};

/** After a word that is missing or out of range, it gives the lowest value allowed and stays invalid. */
struct Reader {
  const double* at;
  const double* end;
  bool isValid = true;

  Offset within(Offset lowest, Offset highest) {
    const double word = at < end ? *at++ : __builtin_nan("");
    if (word >= double(lowest) && word <= double(highest)) return Offset(word);
    isValid = false;
    return lowest;
  }
  Offset below(Offset count) { return within(0, count - 1); }
  bool flag() { return below(2); }

  /** The next job, which starts with its length. */
  Reader job() {
    const Offset words = within(0, end - at - 1);
    at += words;
    return {at - words, at, isValid};
  }
};

enum Kernel { PRODUCT, FOLD, DOT, TRANSPOSE, FUSED, SPARSE, KERNEL_COUNT };

/** What every job starts with. */
struct Heading {
  Kernel kernel;
  bool isParallel;
  /** An estimate, for one task in one round. */
  Offset taskCycles;
};

inline Heading readHeading(Reader& reader) {
  return {Kernel(reader.below(KERNEL_COUNT)), reader.flag(), reader.within(1, MAX_WORD)};
}

}  // namespace einpath
