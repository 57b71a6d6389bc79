// A row of blocks is a dense product whose table of summed turns skips the absent blocks.
#include "sparse.h"

namespace einpath {
namespace {

/** The most turns in one call of a kernel. It keeps sums short, and the rows that they read in the L2 cache. */
constexpr Offset DEPTH = 256;

/** One row of blocks, and the turns of it that no kernel has been given yet. */
class BlockRow {
 public:
  BlockRow(const SparseWork& job, const SparseTask& own, Offset firstLane, Scratch& scratch)
      : work(job), task(own), lane(firstLane), rows(scratch.turns[0]), sums(scratch.turns[1]) {
    for (Offset r = 0; r < height; r++) rows[r] = {(task.first + r) * rowStride, 0, r * task.rowBytes};
  }

  void start(Offset row) {
    out = task.byRow + (row * task.height + task.first) * task.rowBytes;
    accumulates = task.accumulates;
    if (task.startsAtZero) clear();
  }

  void add(Offset block, Offset column) {
    Offset a = block * task.height * task.width * element, b = column * task.width * task.rowBytes;
    for (Offset turn = 0; turn < (isDot ? 1 : task.width); turn++, a += turnStride, b += task.rowBytes) {
      if (count == DEPTH) flush();
      sums[count++] = {a, b, 0};
      if (b > furthest) furthest = b;
    }
  }

  void finish() { count > 0 ? flush() : clear(); }

 private:
  void clear() {
    for (Offset r = 0; !accumulates && r < height; r++) {
      work.kernels->clear(out + r * task.rowBytes, task.laneBytes, task.startsAtZero);
    }
    accumulates = true;
  }

  void flush() {
    static constexpr Turn ONCE{};
    Wishes none{};
    Tile tile{};
    tile.a = task.entries;
    tile.b = task.byColumn;
    tile.out = out;
    tile.rows = {rows, height};
    tile.batch = {&ONCE, 1};
    tile.sums = {sums, count};
    tile.laneBytes = task.laneBytes;
    tile.panelStride = work.panelBytes;
    tile.accumulates = accumulates;
    tile.wishes = &none;
    // The product kernel reads whole vectors, which near the end of the array would pass it.
    const Offset reach = furthest + lane + task.laneBytes + (-task.laneBytes & (work.vectorBytes - 1));
    if (isDot) {
      tile.laneBytes = task.width * element;
      work.dot(tile);
    } else if (isVector && isFlipped) {
      tile.rows.count = 1;
      tile.laneBytes = height * element;
      fold(tile);
    } else if (work.product && reach <= task.matrix.columns * task.width * task.rowBytes) {
      work.product(tile);
    } else {
      scale(tile);
    }
    accumulates = true;
    count = furthest = 0;
  }

  /** A fold takes the dense rows first, and the entries second. */
  void scale(Tile tile) {
    for (Offset turn = 0; turn < count; turn++) sums[turn] = {sums[turn].b, sums[turn].a, 0};
    Turn swapped[MAX_BLOCK_ROWS];
    for (Offset r = 0; r < height; r++) swapped[r] = {0, rows[r].a, rows[r].out};
    tile.a = task.byColumn;
    tile.b = task.entries;
    tile.rows.entries = swapped;
    fold(tile);
  }

  /** A fold counts its turns from the first. */
  void fold(Tile tile) {
    const Turn first = sums[0];
    for (Offset turn = 0; turn < count; turn++) sums[turn] = {sums[turn].a - first.a, sums[turn].b - first.b, 0};
    tile.a += first.a;
    tile.b += first.b;
    work.kernels->scale(tile);
  }

  const SparseWork& work;
  const SparseTask& task;
  const Offset lane;
  Turn *const rows, *const sums;
  const Offset element = work.kernels->elementBytes, height = task.end - task.first;
  const bool isFlipped = work.step == FLIPPED_BLOCKS;
  /** With one dense column, the lanes run along the stored rows of a block. */
  const bool isVector = task.rowBytes == element, isDot = isVector && !isFlipped && work.dot;
  const Offset rowStride = isFlipped ? element : task.width * element;
  const Offset turnStride = isFlipped ? task.height * element : element;
  char* out = nullptr;
  Offset count = 0, furthest = 0;
  bool accumulates = false;
};

}  // namespace

bool multiplyBlocks(const SparseWork& work, const SparseTask& task, Offset lane, Scratch& scratch) {
  if (task.end == task.first || task.end - task.first > MAX_BLOCK_ROWS) return false;
  BlockRow blocks(work, task, lane, scratch);
  for (Offset row = task.span.rowFrom, at = task.span.from; row < task.span.rowTo; row++) {
    const Offset end = task.matrix.pointers[row + 1];
    if (end < at) return false;
    blocks.start(row);
    for (; at < end && at < task.span.to; at++) {
      const Offset column = task.matrix.indices[at], block = work.step == FLIPPED_BLOCKS ? work.order[at] : at;
      if (column < 0 || column >= task.matrix.columns || block < 0 || block >= task.matrix.stored) return false;
      blocks.add(block, column);
    }
    blocks.finish();
  }
  return true;
}

}  // namespace einpath
