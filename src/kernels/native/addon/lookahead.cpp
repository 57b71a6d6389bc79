#include "lookahead.h"

#include "tables.h"

namespace einpath {

void Lookahead::listRuns(Side side) {
  runs[side] = {};
  if (!nest.views[side].isFetched) return;
  int order[MAX_LOOPS];
  const int count = orderInMemory(nest, side, order, [&](int index) {
    return nest.loops[index].extent > 1 && nest.loops[index].strides[side] != 0;
  });
  // A run goes on across gaps of less than a line.
  Offset runBytes = nest.views[side].elementBytes;
  int place = 0;
  for (; place < count; place++) {
    const Loop& loop = nest.loops[order[place]];
    if (loop.strides[side] < 0 || loop.strides[side] >= runBytes + CACHE_LINE) break;
    runBytes += (loop.extent - 1) * loop.strides[side];
  }
  // A run seldom starts where a line does.
  runLines[side] = (runBytes + 2 * CACHE_LINE - 1 - nest.views[side].elementBytes) / CACHE_LINE;
  if (runLines[side] > MAX_WISHES) return;
  Tabulator<Offset> starts(scratch.wishedRuns[side], MAX_WISHES / runLines[side]);
  for (; place < count; place++) {
    if (!starts.addLoop(nest.loops[order[place]].extent, nest.loops[order[place]].strides[side])) return;
  }
  runs[side] = starts.table();
}

Wishes Lookahead::wishes(char* const* origins, char* const* nextOrigins) {
  uintptr_t* end = scratch.wishes;
  for (int side = 0; side < SIDE_COUNT; side++) {
    if (!isListed) listRuns(Side(side));
    if (nextOrigins[side] == origins[side]) continue;
    for (Offset run = 0; run < runs[side].count; run++) {
      const uintptr_t start = reinterpret_cast<uintptr_t>(nextOrigins[side]) + uintptr_t(runs[side].entries[run]);
      for (Offset line = 0, lines = runLines[side]; line < lines; line++) *end++ = start + uintptr_t(line * CACHE_LINE);
    }
  }
  isListed = true;
  return {scratch.wishes, end};
}

}  // namespace einpath
