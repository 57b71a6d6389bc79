// Packing and unpacking: copies between any layout and a stage whose lanes are adjacent. They know only an element's size.
#pragma once
#include "vector.h"

namespace einpath {
namespace {

template <bool PACKS, int BYTES>
INLINE void moveUnit(char* array, char* stage) {
  __builtin_memcpy(PACKS ? stage : array, PACKS ? array : stage, BYTES);
}

template <bool PACKS>
void moveRuns(const Move& given, char* array, char* stage, Wishes& wishes) {
  const Move move = given;
  for (const Spot *line = move.lines.entries, *end = line + move.lines.count; line < end; line++) {
    char *const arrayLine = array + line->array, *const stageLine = stage + line->stage;
    for (Offset run = 0; run < move.runs.count; run++) {
      char *inArray = arrayLine + move.runs.entries[run].array, *inStage = stageLine + move.runs.entries[run].stage;
      const Offset bytes = move.runBytes[run];
      fetch(wishes, bytes / CACHE_LINE + 1);
      if (bytes < VECTOR) {
        Part{bytes}.copy(PACKS ? inStage : inArray, PACKS ? inArray : inStage);
        continue;
      }
      for (Offset at = 0; at + VECTOR < bytes; at += VECTOR) moveUnit<PACKS, VECTOR>(inArray + at, inStage + at);
      moveUnit<PACKS, VECTOR>(inArray + bytes - VECTOR, inStage + bytes - VECTOR);
    }
  }
}

template <bool PACKS, int BYTES, int LINES>
INLINE void moveLines(const Spot* lines, const Spot* run, const Spot* end, char* array, char* stage) {
  char *inArray[LINES], *inStage[LINES];
  UNROLLED for (int i = 0; i < LINES; i++) inArray[i] = array + lines[i].array, inStage[i] = stage + lines[i].stage;
  for (; run < end; run++) {
    const Spot spot = *run;
    UNROLLED for (int i = 0; i < LINES; i++) moveUnit<PACKS, BYTES>(inArray[i] + spot.array, inStage[i] + spot.stage);
  }
}

/** One unit at a time, from the run `first` on. Four lines share each look at the table. */
template <bool PACKS, int BYTES>
void moveUnits(const Move& move, char* array, char* stage, Wishes& wishes, Offset first) {
  const Spot *runs = move.runs.entries + first, *runsEnd = move.runs.entries + move.runs.count;
  const Spot *line = move.lines.entries, *end = line + move.lines.count;
  for (; end - line >= 4; line += 4) {
    fetch(wishes, 4 * BYTES * (runsEnd - runs) / CACHE_LINE + 1);
    moveLines<PACKS, BYTES, 4>(line, runs, runsEnd, array, stage);
  }
  for (; line < end; line++) moveLines<PACKS, BYTES, 1>(line, runs, runsEnd, array, stage);
}

/** The low or the high blocks of DISTANCE lanes, taken from two vectors by turns. */
template <int DISTANCE, bool HIGH>
struct Interleaving {
  static constexpr int source(int lane, int lanes) {
    return (lane & ~DISTANCE) + (HIGH ? DISTANCE : 0) + (lane & DISTANCE ? lanes : 0);
  }
};

/** Eklundh's transposition (1972): swaps the off-diagonal blocks of every size. */
template <int WIDTH, int DISTANCE, class V>
INLINE void transpose(V* rows) {
  UNROLLED for (int i = 0; i < WIDTH; i++) {
    if (i & DISTANCE) continue;
    const V x = rows[i], y = rows[i | DISTANCE];
    rows[i] = shuffle<Interleaving<DISTANCE, false>>(x, y);
    rows[i | DISTANCE] = shuffle<Interleaving<DISTANCE, true>>(x, y);
  }
  if constexpr (DISTANCE > 1) transpose<WIDTH, DISTANCE / 2>(rows);
}

/** Squares of WIDTH lanes and lines, turned over in registers. Narrower ones take the lanes that are left. */
template <bool PACKS, int BYTES, int WIDTH>
void moveSquares(const Move& given, char* array, char* stage, Wishes& wishes, Offset first) {
  using V = Vector<Unsigned<BYTES>, BYTES * WIDTH>;
  const Move move = given;
  const Offset length = move.adjacentLines;
  for (; length >= WIDTH && move.adjacentLanes >= WIDTH && first + WIDTH <= move.runs.count; first += WIDTH) {
    const Spot* lanes = move.runs.entries + first;
    char* const inStage = stage + lanes->stage;
    for (const Spot *set = move.lines.entries, *end = set + move.lines.count; set < end; set += length) {
      for (Offset at = 0; at < length; at += WIDTH) {
        // The last square of a set overlaps the one before.
        const Spot* lines = set + (at + WIDTH <= length ? at : length - WIDTH);
        char* const inArray = array + lines->array;
        fetch(wishes, (BYTES * WIDTH * WIDTH + CACHE_LINE - 1) / CACHE_LINE);
        V rows[WIDTH];
        UNROLLED for (int i = 0; i < WIDTH; i++) {
          rows[i] = load<V>(PACKS ? inArray + lanes[i].array : inStage + lines[i].stage);
        }
        transpose<WIDTH, WIDTH / 2>(rows);
        UNROLLED for (int i = 0; i < WIDTH; i++) {
          store(PACKS ? inStage + lines[i].stage : inArray + lanes[i].array, rows[i]);
        }
      }
    }
  }
  if (first == move.runs.count) return;
  if constexpr (WIDTH > 2 && WIDTH * BYTES > 8) moveSquares<PACKS, BYTES, WIDTH / 2>(move, array, stage, wishes, first);
  else moveUnits<PACKS, BYTES>(move, array, stage, wishes, first);
}

template <bool PACKS, int BYTES = 1>
void moveAny(const Move& move, char* array, char* stage, Wishes& wishes) {
  if (move.runBytes) return moveRuns<PACKS>(move, array, stage, wishes);
  if constexpr (BYTES < 64) {
    if (move.unitBytes > BYTES) return moveAny<PACKS, 2 * BYTES>(move, array, stage, wishes);
  }
  if constexpr (BYTES <= 8) {
    constexpr int WIDEST = VECTOR / BYTES < 16 ? VECTOR / BYTES : 16;
    if (move.adjacentLines > 1) return moveSquares<PACKS, BYTES, WIDEST>(move, array, stage, wishes, 0);
  }
  moveUnits<PACKS, BYTES>(move, array, stage, wishes, 0);
}

}  // namespace
}  // namespace einpath
