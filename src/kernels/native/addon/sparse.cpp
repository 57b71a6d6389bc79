#include "sparse.h"

namespace einpath {
namespace {

// As in ../sparse-abi.ts.
enum Role { POINTERS, INDICES, ORDER, OTHER_POINTERS, OTHER_INDICES, FIRST, SECOND, RESULT, ROLE_COUNT };
constexpr Offset SPAN_WORDS = 4;

constexpr Offset MAX_INDEX = INT32_MAX;

bool holds(Buffer buffer, Offset count, Offset each, Offset bytes) {
  return !__builtin_mul_overflow(count * each, bytes, &bytes) && bytes <= buffer.bytes;
}

bool readIndices(Index*& indices, Buffer buffer, Offset count) {
  indices = reinterpret_cast<Index*>(buffer.first);
  return reinterpret_cast<uintptr_t>(buffer.first) % sizeof(Index) == 0 && holds(buffer, count, 1, sizeof(Index));
}

bool readCompressed(Compressed& matrix, Reader& reader, Buffer pointers, Buffer indices) {
  matrix.rows = reader.within(1, MAX_INDEX);
  matrix.columns = reader.within(1, MAX_INDEX);
  matrix.stored = reader.within(0, MAX_INDEX);
  return readIndices(matrix.pointers, pointers, matrix.rows + 1) && readIndices(matrix.indices, indices, matrix.stored);
}

/** A list that starts with its length, and has at least one item of `words`. */
bool readList(Table<double>& list, Reader& reader, Offset words) {
  const Reader items = reader.job();
  list = {items.at, (items.end - items.at) / words};
  return list.count > 0;
}

/** Which of the step's arguments and result is which array of a task, and whether each is long enough. */
bool placeArrays(SparseWork& work, const Buffer* buffers) {
  SparseTask& task = work.shared;
  const bool writesByColumn = work.step == CLEAR || work.step == SCATTER;
  const Buffer entries = buffers[work.step == SAMPLE ? RESULT : FIRST];
  const Buffer byRow = buffers[work.step == SAMPLE ? FIRST : writesByColumn ? SECOND : RESULT];
  const Buffer byColumn = buffers[writesByColumn ? RESULT : SECOND];
  task.entries = entries.first;
  task.byRow = byRow.first;
  task.byColumn = byColumn.first;
  if (work.step == DIVIDE) return holds(byRow, task.matrix.rows, task.height, task.rowBytes);
  const Offset elementBytes = work.kernels->elementBytes;
  return holds(entries, task.matrix.stored, task.height, task.width * elementBytes) &&
         holds(byRow, task.matrix.rows, task.height, task.rowBytes) &&
         (work.step == PAIR ? holds(byColumn, task.other.stored, 1, elementBytes)
                            : holds(byColumn, task.matrix.columns, task.width, task.rowBytes));
}

bool runTask(const SparseWork& work, Offset number, Scratch& scratch) {
  SparseTask task = work.shared;
  // Spans move most often, so that a tile of the dense rows serves them all from the cache.
  const double* const spanWords = work.spans.entries + number % work.spans.count * SPAN_WORDS;
  const double* const rangeWords = work.ranges.entries + number / work.spans.count % work.ranges.count * 2;
  const Offset lane = number / work.spans.count / work.ranges.count * task.laneBytes;
  Reader span{spanWords, spanWords + SPAN_WORDS}, range{rangeWords, rangeWords + 2};
  const Offset rows = work.step == CLEAR ? task.matrix.columns : task.matrix.rows;
  const Offset width = work.step == SCATTER ? task.matrix.columns : task.height;
  task.span.rowFrom = span.within(0, rows);
  task.span.rowTo = span.within(task.span.rowFrom, rows);
  task.span.from = span.within(0, task.matrix.stored);
  task.span.to = span.within(task.span.from, task.matrix.stored);
  task.first = range.within(0, width);
  task.end = range.within(task.first, width);
  if (!span.isValid || !range.isValid) return false;

  if (task.laneBytes > task.rowBytes - lane) task.laneBytes = task.rowBytes - lane;
  task.byRow += lane;
  if (work.step != PAIR && work.step != DIVIDE) task.byColumn += lane;
  task.scratch = scratch.intermediates;
  task.scratchBytes = PRIVATE_BYTES;
  const SparseKernels& kernels = *work.kernels;
  if (work.step == GATHER) return kernels.gather(task);
  if (work.step == SCATTER) return kernels.scatter(task);
  if (work.step == SAMPLE) return kernels.sample(task);
  if (work.step == PAIR) return kernels.pair(task);
  if (work.step == DIVIDE) return kernels.divide(task);
  if (work.step != CLEAR) return multiplyBlocks(work, task, lane, scratch);
  const Offset bytes = (task.span.rowTo - task.span.rowFrom) * task.rowBytes;
  kernels.clear(task.byColumn + task.span.rowFrom * task.rowBytes, bytes, task.startsAtZero);
  return true;
}

}  // namespace

bool readSparse(SparseWork& work, Reader& reader, const Kernels& kernels, Table<Buffer> given) {
  SparseTask& task = work.shared;
  const Buffer* const buffers = given.entries;
  const SparseStep step = work.step = SparseStep(reader.below(SPARSE_STEP_COUNT));
  const Type type = Type(reader.below(TYPE_COUNT));
  const int algebra = int(reader.within(0, MIN_TIMES));
  work.kernels = kernels.sparse(type, algebra);
  if (given.count != ROLE_COUNT || !work.kernels) return false;
  if ((step == SAMPLE && !work.kernels->sample) || (step == DIVIDE && !work.kernels->divide)) return false;
  // A log-sum-exp product reads only panels that have been prepared.
  const AlgebraKernels* dense = algebra == MIN_TIMES ? nullptr : kernels.of(type, Algebra(algebra));
  work.product = dense && algebra != LOG_PLUS ? dense->product : nullptr;
  work.dot = dense ? dense->dot[ADJACENT] : nullptr;
  work.vectorBytes = kernels.vectorBytes;
  work.panelBytes = kernels.vectorBytes * kernels.tileVectors;

  task.accumulates = reader.flag();
  task.startsAtZero = reader.flag();
  task.isFar = reader.flag();
  const Offset longestSide = step == CLEAR || step == GATHER || step == SCATTER || step == PAIR ? 1 : MAX_INDEX;
  task.height = reader.within(1, longestSide);
  task.width = reader.within(1, longestSide);
  const Offset length = reader.within(1, MAX_WORD);
  const Offset lanes = reader.within(step == CLEAR || step == SAMPLE || step == PAIR ? length : 1, length);
  task.rowBytes = length * work.kernels->elementBytes;
  task.laneBytes = lanes * work.kernels->elementBytes;
  if (!readCompressed(task.matrix, reader, buffers[POINTERS], buffers[INDICES])) return false;
  if (step == FLIPPED_BLOCKS && !readIndices(work.order, buffers[ORDER], task.matrix.stored)) return false;
  if (step == PAIR) {
    if (!readCompressed(task.other, reader, buffers[OTHER_POINTERS], buffers[OTHER_INDICES])) return false;
    if (task.other.columns != length) return false;
  }
  if (!readList(work.ranges, reader, 2) || !readList(work.spans, reader, SPAN_WORDS)) return false;
  if (__builtin_mul_overflow(work.spans.count, work.ranges.count, &work.taskCount)) return false;
  if (__builtin_mul_overflow(work.taskCount, (length - 1) / lanes + 1, &work.taskCount)) return false;
  return reader.isValid && work.taskCount <= MAX_WORD && placeArrays(work, buffers);
}

bool runSparseTasks(const void* work, Scratch& scratch, Claims& claims) {
  for (Range range; claims.next(range);) {
    for (Offset task = range.first; task < range.end; task++) {
      if (!runTask(*static_cast<const SparseWork*>(work), task, scratch)) return false;
    }
  }
  return true;
}

}  // namespace einpath
