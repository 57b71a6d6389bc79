// Offset tables. Kernels read only these, so strides, permutations and diagonals never reach them.
#pragma once
#include "../simd/kernels.h"

namespace einpath {

inline Turn operator+(Turn x, Turn y) { return {x.a + y.a, x.b + y.b, x.out + y.out}; }
inline Spot operator+(Spot x, Spot y) { return {x.array + y.array, x.stage + y.stage}; }

/** Builds the table of some loops, innermost first. */
template <class Entry>
class Tabulator {
 public:
  Tabulator(Entry* storage, Offset room) : entries(storage), capacity(room) { entries[0] = {}; }

  /** False if the table would not fit. */
  bool addLoop(Offset turns, Entry stride) {
    if (turns > capacity || count * turns > capacity) return false;
    Entry shift{};
    for (Offset turn = 1; turn < turns; turn++) {
      shift = shift + stride;
      for (Offset i = 0; i < count; i++) entries[turn * count + i] = entries[i] + shift;
    }
    count *= turns;
    return true;
  }

  Table<Entry> table() const { return {entries, count}; }

 private:
  Entry* entries;
  Offset capacity, count = 1;
};

}  // namespace einpath
