// Products of a matrix in compressed rows: with dense rows, transposed, and with another such matrix.
#pragma once
#include "algebra.h"
#include "sparse-task.h"

namespace einpath {
namespace {

template <class A>
constexpr Offset ELEMENT = A::PARTS * sizeof(typename A::Scalar);

/** Terms that are summed apart before they join the total, which keeps rounding errors from piling up. */
constexpr Offset SHORT_SUM = 256;
/** How many entries ahead a far row is asked for. */
constexpr Offset ENTRIES_AHEAD = 24;

INLINE bool isBelow(Offset index, Offset count) { return uint64_t(index) < uint64_t(count); }

/** Where a row's blocks end within a span, or -1 if that is before `start`. */
INLINE Offset endOfRow(const SparseTask& task, Offset row, Offset start) {
  const Offset end = task.matrix.pointers[row + 1];
  return end < start ? -1 : end < task.span.to ? end : task.span.to;
}

/** Asks for some bytes of the row that an unchecked index names. No address can make that fault. */
INLINE void fetchRow(const char* rows, Offset index, Offset rowBytes, Offset bytes) {
  const uintptr_t first = reinterpret_cast<uintptr_t>(rows) + uintptr_t(index) * uintptr_t(rowBytes);
  for (Offset at = 0; at < bytes; at += CACHE_LINE) __builtin_prefetch(reinterpret_cast<const void*>(first + at));
  __builtin_prefetch(reinterpret_cast<const void*>(first + bytes - 1));
}

template <class A>
INLINE typename A::V startOfSum(bool startsAtZero) {
  return startsAtZero ? typename A::V{} : A::zero();
}

/** One element, with the methods of a part. */
template <class A>
struct Single {
  template <class V>
  INLINE V load(const char* from) const {
    return A::spread(from);
  }
  template <class V>
  INLINE void store(char* to, V value) const {
    if constexpr (A::PARTS == 1) einpath::store(to, value[0]);
    else __builtin_memcpy(to, &value, ELEMENT<A>);
  }
};

template <class A>
void clear(char* first, Offset bytes, bool startsAtZero) {
  const auto zero = startOfSum<A>(startsAtZero);
  for (; bytes >= VECTOR; bytes -= VECTOR, first += VECTOR) store(first, zero);
  if (bytes > 0) Part{bytes}.store(first, zero);
}

/** Keeps VECTORS of each result row in registers, from `lane` on. `last` moves the last of them. */
template <class A, int VECTORS, class Last>
__attribute__((noinline)) bool gatherPanel(const SparseTask& given, Offset lane, Last last, Offset bytes) {
  using V = typename A::V;
  // A copy cannot be changed by a store, so its fields need not be read again after each.
  const SparseTask task = given;
  const char* const dense = task.byColumn + lane;
  const Offset fetchEnd = task.isFar ? task.matrix.stored - ENTRIES_AHEAD : 0;
  const auto read = [&](const char* from, int v) {
    return v + 1 < VECTORS ? load<V>(from + v * VECTOR) : last.template load<V>(from + v * VECTOR);
  };
  for (Offset row = task.span.rowFrom, at = task.span.from; row < task.span.rowTo; row++) {
    const Offset end = endOfRow(task, row, at);
    if (end < 0) return false;
    char* const out = task.byRow + row * task.rowBytes + lane;
    bool accumulates = task.accumulates;
    do {
      V totals[VECTORS];
      const Offset middle = at + SHORT_SUM * SHORT_SUM < end ? at + SHORT_SUM * SHORT_SUM : end;
      UNROLLED for (int v = 0; v < VECTORS; v++) totals[v] = startOfSum<A>(task.startsAtZero);
      while (at < middle) {
        V sums[VECTORS];
        UNROLLED for (int v = 0; v < VECTORS; v++) sums[v] = A::zero();
        for (const Offset stop = at + SHORT_SUM < end ? at + SHORT_SUM : end; at < stop; at++) {
          if (at < fetchEnd) fetchRow(dense, task.matrix.indices[at + ENTRIES_AHEAD], task.rowBytes, bytes);
          const Offset column = task.matrix.indices[at];
          if (!isBelow(column, task.matrix.columns)) return false;
          const V entry = A::spread(task.entries + at * ELEMENT<A>);
          const char* const from = dense + column * task.rowBytes;
          UNROLLED for (int v = 0; v < VECTORS; v++) sums[v] = A::add(sums[v], A::mul(read(from, v), entry));
        }
        UNROLLED for (int v = 0; v < VECTORS; v++) totals[v] = A::add(totals[v], sums[v]);
      }
      UNROLLED for (int v = 0; v < VECTORS; v++) {
        if (accumulates) totals[v] = A::add(read(out, v), totals[v]);
        if (v + 1 < VECTORS) store(out + v * VECTOR, totals[v]);
        else last.store(out + v * VECTOR, totals[v]);
      }
      accumulates = true;
    } while (at < end);
  }
  return true;
}

/** The widest panels that fit. Only with EVERY_WIDTH is what they leave done in one pass. */
template <class A, int VECTORS, bool EVERY_WIDTH>
bool gatherFrom(const SparseTask& task, Offset lane) {
  for (Offset rest; (rest = task.laneBytes - lane) > (VECTORS - 1) * VECTOR; lane += VECTORS * VECTOR) {
    const Offset bytes = rest < VECTORS * VECTOR ? rest : VECTORS * VECTOR;
    if (!gatherPanel<A, VECTORS>(task, lane, Part{bytes - (VECTORS - 1) * VECTOR}, bytes)) return false;
  }
  if constexpr (VECTORS == 1) return true;
  else return gatherFrom < A, EVERY_WIDTH ? VECTORS - 1 : VECTORS / 2, EVERY_WIDTH > (task, lane);
}

/** Each row of `byRow` becomes the sum of the rows of `byColumn` that its entries name, each times its entry. */
template <class A, int VECTORS, bool EVERY_WIDTH>
bool gather(const SparseTask& task) {
  if (task.laneBytes == ELEMENT<A>) return gatherPanel<A, 1>(task, 0, Single<A>{}, 1);
  return gatherFrom<A, VECTORS, EVERY_WIDTH>(task, 0);
}

template <class A, class Moved>
INLINE void addScaled(char* to, const char* from, typename A::V entry, Moved moved) {
  using V = typename A::V;
  moved.store(to, A::add(moved.template load<V>(to), A::mul(moved.template load<V>(from), entry)));
}

/** An entry whose column has been checked. */
struct Checked {
  int32_t at, row, column;
};

/**
 * Lists a span's entries in the columns from `first` up to `end`, a batch at a time, and with no branch on the column.
 * `use` gets each batch, and how many of it to take. The rest, which it may look ahead to, start the next batch.
 */
template <class Use>
INLINE bool forEachBatch(const SparseTask& task, Offset first, Offset end, Use use) {
  constexpr Offset BATCH_SIZE = 512;
  Checked batch[BATCH_SIZE + ENTRIES_AHEAD];
  Offset count = 0;
  for (Offset row = task.span.rowFrom, at = task.span.from, rowEnd = at;;) {
    while (count < BATCH_SIZE + ENTRIES_AHEAD) {
      if (at == rowEnd) {
        if (row == task.span.rowTo) break;
        if ((rowEnd = endOfRow(task, row++, at)) < 0) return false;
        continue;
      }
      const int32_t column = task.matrix.indices[at];
      if (!isBelow(column, task.matrix.columns)) return false;
      batch[count] = {int32_t(at++), int32_t(row - 1), column};
      count += isBelow(column - first, end - first);
    }
    const bool isLast = count < BATCH_SIZE + ENTRIES_AHEAD;
    use(batch, isLast ? count : BATCH_SIZE, count);
    if (isLast) return true;
    __builtin_memcpy(batch, batch + BATCH_SIZE, sizeof(Checked) * (count = ENTRIES_AHEAD));
  }
}

/** The transposed product: adds each row of `byRow`, times each of its entries, to a row of `byColumn`. */
template <class A>
bool scatter(const SparseTask& given) {
  const SparseTask task = given;
  const Offset wholeBytes = task.laneBytes - task.laneBytes % VECTOR;
  const Part tail{(task.laneBytes - 1) % VECTOR + 1};
  return forEachBatch(task, task.first, task.end, [&](const Checked* batch, Offset count, Offset listed) {
    const Offset fetchEnd = task.isFar ? listed - ENTRIES_AHEAD : 0;
    for (Offset k = 0; k < count; k++) {
      if (k < fetchEnd) fetchRow(task.byColumn, batch[k + ENTRIES_AHEAD].column, task.rowBytes, task.laneBytes);
      const auto entry = A::spread(task.entries + batch[k].at * ELEMENT<A>);
      const char* const from = task.byRow + batch[k].row * task.rowBytes;
      char* const to = task.byColumn + batch[k].column * task.rowBytes;
      if (task.laneBytes == ELEMENT<A>) {
        addScaled<A>(to, from, entry, Single<A>{});
        continue;
      }
      for (Offset lane = 0; lane < wholeBytes; lane += VECTOR) addScaled<A>(to + lane, from + lane, entry, Whole{});
      if (wholeBytes < task.laneBytes) addScaled<A>(to + wholeBytes, from + wholeBytes, entry, tail);
    }
  });
}

/** Makes means of sums: divides each row of `byRow` by the number of entries that the matrix has in it. */
template <class T>
bool divide(const SparseTask& given) {
  const SparseTask task = given;
  for (Offset row = task.span.rowFrom; row < task.span.rowTo; row++) {
    const Offset count = (Offset(task.matrix.pointers[row + 1]) - task.matrix.pointers[row]) * task.width;
    const Vector<T> divisor = splat(T(count));
    for (Offset r = task.first; count > 1 && r < task.end; r++) {
      char *at = task.byRow + (row * task.height + r) * task.rowBytes, *const end = at + task.laneBytes;
      for (; end - at >= VECTOR; at += VECTOR) store(at, load<Vector<T>>(at) / divisor);
      if (at == end) continue;
      const Part tail{end - at};
      tail.store(at, tail.load<Vector<T>>(at) / divisor);
    }
  }
  return true;
}

/** Adds to one dense row of `Sums` the rows of the other matrix that some entries name. */
template <class A, class Sums>
INLINE bool addRows(const SparseTask& task, Offset at, Offset end, char* sums) {
  const auto read = [](const char* entries, Offset entry) {
    if constexpr (ELEMENT<A> == ELEMENT<Sums>) return A::spread(entries + entry * ELEMENT<A>);
    else return splat(typename Sums::Scalar(load<typename A::Scalar>(entries + entry * ELEMENT<A>)));
  };
  for (const Single<Sums> one{}; at < end; at++) {
    const Offset row = task.matrix.indices[at];
    if (!isBelow(row, task.other.rows)) return false;
    const Offset from = task.other.pointers[row], to = task.other.pointers[row + 1];
    if (from < 0 || to > task.other.stored) return false;
    const auto entry = read(task.entries, at);
    for (Offset next = from; next < to; next++) {
      const Offset column = task.other.indices[next];
      if (!isBelow(column, task.other.columns)) return false;
      char* const sum = sums + column * ELEMENT<Sums>;
      one.store(sum, Sums::add(Sums::spread(sum), Sums::mul(read(task.byColumn, next), entry)));
    }
  }
  return true;
}

/** Gustavson's product (1978), whose dense accumulator is here the result's own row. Long sums are made in `Wide`. */
template <class A, class Wide>
bool pair(const SparseTask& given) {
  using T = typename A::Scalar;
  const SparseTask task = given;
  const Offset columns = task.other.columns;
  for (Offset row = task.span.rowFrom, at = task.span.from, end; row < task.span.rowTo; row++, at = end) {
    if ((end = endOfRow(task, row, at)) < 0) return false;
    char* const out = task.byRow + row * task.rowBytes;
    if (!task.accumulates) clear<A>(out, task.rowBytes, task.startsAtZero);
    if constexpr (ELEMENT < Wide >> ELEMENT<A>) {
      if (end - at > SHORT_SUM && columns * ELEMENT<Wide> <= task.scratchBytes) {
        auto* const sums = reinterpret_cast<typename Wide::Scalar*>(task.scratch);
        for (Offset column = 0; column < columns; column++) sums[column] = load<T>(out + column * ELEMENT<A>);
        if (!addRows<A, Wide>(task, at, end, task.scratch)) return false;
        for (Offset column = 0; column < columns; column++) store(out + column * ELEMENT<A>, T(sums[column]));
        continue;
      }
    }
    if (!addRows<A, A>(task, at, end, out)) return false;
  }
  return true;
}

}  // namespace
}  // namespace einpath
