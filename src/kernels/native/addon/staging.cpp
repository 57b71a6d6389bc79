#include "staging.h"

#include <string.h>

#include "tables.h"

namespace einpath {
namespace {

/** `unit` is a power of two. */
Offset roundUp(Offset count, Offset unit) { return (count + unit - 1) & -unit; }

/** Division by a power of two. */
Offset over(Offset count, Offset unit) { return count >> __builtin_ctzll(uint64_t(unit)); }

}  // namespace

bool Staging::shape(const Offset* extents, Offset* strides) {
  held = nullptr;
  const bool isProduct = nest.kernel == PRODUCT, isTransposition = nest.kernel == TRANSPOSE;
  const Group laneGroup = isProduct && side == A ? ROWS : LANES;
  const bool isConstant = side == B && nest.second == CONSTANT;
  const int first = nest.starts[laneGroup], end = isConstant ? first : nest.starts[laneGroup + 1];
  Offset lanes = 1;
  for (int index = first; index < end; index++) {
    if (extents[index] > MAX_WORD / lanes) return false;
    lanes *= extents[index];
    strides[index] = 0;
  }

  const Offset vector = over(nest.kernels->vectorBytes, nest.elementBytes);
  // The rows of `a` come in three vectors, a whole number of register tiles.
  const Offset widest = !isProduct || side == OUT ? MAX_WORD : vector * (side == A ? 3 : nest.kernels->tileVectors);
  width = isConstant ? 1 : roundUp(lanes, vector);
  panels = width > widest ? (lanes - 1) / widest + 1 : 1;
  if (width > widest) width = widest;
  // Lines a multiple of a large power of two apart would compete for the same few places in the cache.
  else if (width * nest.elementBytes % 512 == 0) width += vector;

  lines = 1;
  static constexpr Group INNERMOST_FIRST[] = {SUMS, LANES, ROWS, BATCH};
  for (const Group group : INNERMOST_FIRST) {
    for (int index = nest.starts[group]; index < nest.starts[group + 1]; index++) {
      if (index >= first && index < end) continue;
      const Loop& loop = nest.loops[index];
      if (isTransposition) {
        strides[index] = loop.strides[OUT];
        continue;
      }
      strides[index] = loop.strides[side] ? lines * width * nest.elementBytes : 0;
      if (loop.strides[side] && (extents[index] > MAX_LINES || (lines *= extents[index]) > MAX_LINES)) return false;
      if (width > STAGE_BYTES) return false;
    }
    if (group == SUMS) depth = lines;
  }
  panelStride = lines * width * nest.elementBytes;
  if (!isTransposition && (panels > STAGE_BYTES || panels * panelStride > STAGE_BYTES)) return false;
  if (!listRuns(extents, first, end) || !listLines(extents, strides, first, end)) return false;
  if (!isTransposition) clearPadding(lanes);
  return true;
}

/** Lists the lanes as runs that are adjacent in the array, and cuts those at the edges of panels. */
bool Staging::listRuns(const Offset* extents, int first, int end) {
  const Offset bytes = nest.views[side].elementBytes, lineBytes = width * bytes;
  Offset runBytes = bytes;
  for (; first < end && (extents[first] == 1 || nest.loops[first].strides[side] == runBytes); first++) {
    runBytes *= extents[first];
  }
  Tabulator<Spot> starts(stage.runStarts, MAX_TURNS);
  for (Offset along = runBytes; first < end; along *= extents[first++]) {
    if (!starts.addLoop(extents[first], {nest.loops[first].strides[side], along})) return false;
  }

  const bool areUnits = runBytes <= nest.kernels->vectorBytes && (runBytes & (runBytes - 1)) == 0 &&
                        (panels == 1 || (lineBytes & (runBytes - 1)) == 0);
  move.unitBytes = runBytes;
  move.runBytes = areUnits ? nullptr : stage.runBytes;
  move.runs = starts.table();
  if (areUnits && panels == 1) return true;
  Offset count = 0, panel = 0, inPanel = 0;
  for (Offset run = 0; run < move.runs.count; run++) {
    for (Offset done = 0; done < runBytes; count++) {
      if (count == MAX_TURNS) return false;
      const Offset piece = runBytes - done < lineBytes - inPanel ? runBytes - done : lineBytes - inPanel;
      stage.runs[count] = {stage.runStarts[run].array + done, panel + inPanel};
      stage.runBytes[count] = piece;
      done += piece;
      if ((inPanel += piece) == lineBytes) panel += lines * lineBytes, inPanel = 0;
    }
  }
  move.runs = {stage.runs, count};
  return true;
}

/** Lists the lines in the order in which they lie in the array. */
bool Staging::listLines(const Offset* extents, const Offset* strides, int laneFirst, int laneEnd) {
  const auto strideOf = [&](int index) { return nest.loops[index].strides[side]; };
  int order[MAX_LOOPS];
  const int count = orderInMemory(nest, side, order, [&](int index) {
    return (index < laneFirst || index >= laneEnd) && extents[index] > 1 && strides[index] != 0;
  });
  const Offset bytes = nest.views[side].elementBytes;
  Tabulator<Spot> table(stage.lines, MAX_LINES);
  Offset adjacent = 1;
  for (int place = 0; place < count; place++) {
    const int index = order[place];
    if (adjacent == table.table().count && strideOf(index) == adjacent * bytes) adjacent *= extents[index];
    if (!table.addLoop(extents[index], {strideOf(index), over(strides[index], nest.elementBytes) * bytes}))
      return false;
  }
  move.lines = table.table();
  move.adjacentLines = move.unitBytes == bytes ? adjacent : 1;
  move.adjacentLanes = width & -width;
  return true;
}

/** Kernels compute on whole vectors. What an earlier job left in the spare lanes could be subnormal, and slow them. */
void Staging::clearPadding(Offset lanes) {
  const Offset bytes = nest.views[side].elementBytes, used = lanes - (panels - 1) * width;
  if (used == width || (nest.kernel != PRODUCT && !nest.views[side].conversion.convert) || side == OUT) return;
  char* lastPanel =
      stage.data + (nest.views[side].conversion.convert ? STAGE_SPACING : 0) + (panels - 1) * lines * width * bytes;
  memset(lastPanel, 0, size_t(lines * width * bytes));
}

void Staging::pack(char* origin, Wishes& wishes) {
  if (origin == held) return;
  const Convert convert = nest.views[side].conversion.convert;
  nest.kernels->pack(move, origin, convert ? stage.data + STAGE_SPACING : stage.data, wishes);
  if (convert) convert(stage.data, stage.data + STAGE_SPACING, panels * lines * width);
  if (side == OUT) return;
  held = origin;
  if (nest.prepare) isTame = nest.prepare({stage.data, panels * lines / depth, depth, width * nest.elementBytes});
}

void Staging::unpack(char* origin, Wishes& wishes) { nest.kernels->unpack(move, origin, stage.data, wishes); }

}  // namespace einpath
