// A thread's working memory. Its pages are mapped only as they are touched.
#pragma once
#include <stdlib.h>

#include "../simd/kernels.h"

namespace einpath {

// These three are as in ../abi.ts.
/** The most turns of one group in a tile, and the most runs in a line of a staged operand. */
constexpr Offset MAX_TURNS = 4096;
/** The most lines of a staged operand. */
constexpr Offset MAX_LINES = 8192;
/** Room for the intermediates of one chunk of fused steps. */
constexpr Offset PRIVATE_BYTES = 1 << 22;

/** The most cache lines of one operand that are fetched ahead. More would push the present tile out. */
constexpr Offset MAX_WISHES = 4096;

struct Stage {
  alignas(64) char data[3 * STAGE_SPACING];
  Spot lines[MAX_LINES];
  Spot runStarts[MAX_TURNS];
  Spot runs[MAX_TURNS];
  Offset runBytes[MAX_TURNS];
};

struct Scratch {
  Turn turns[3][MAX_TURNS + 7];
  Stage stages[3];
  Offset wishedRuns[3][MAX_WISHES];
  uintptr_t wishes[3 * MAX_WISHES];
  alignas(64) char intermediates[PRIVATE_BYTES];
  void* allocation;
};

/** Null if there is no memory. */
inline Scratch* newScratch() {
  char* allocation = static_cast<char*>(malloc(sizeof(Scratch) + alignof(Scratch)));
  if (!allocation) return nullptr;
  auto* scratch = reinterpret_cast<Scratch*>(allocation + -reinterpret_cast<uintptr_t>(allocation) % alignof(Scratch));
  scratch->allocation = allocation;
  return scratch;
}

inline void freeScratch(Scratch* scratch) {
  if (scratch) free(scratch->allocation);
}

}  // namespace einpath
