// What the addon and the sparse kernels agree on. Like kernels.h, it holds data alone.
#pragma once
#include "kernels.h"

namespace einpath {

/** The least of a row's products. Only sparse steps have it, so it is coded after the others. */
constexpr int MIN_TIMES = ALGEBRA_COUNT;

/** Another thread may change it at any time, so each use must check the very number that it has read. */
using Index = const volatile int32_t;

/** Compressed rows of blocks. Each array is as long as these numbers need, but may hold anything. */
struct Compressed {
  Index* pointers;
  Index* indices;
  /** All three count blocks. */
  Offset rows, columns, stored;
};

/** The stored blocks from `from` up to `to`, which lie in the rows from `rowFrom` up to `rowTo`. */
struct Span {
  Offset rowFrom, rowTo, from, to;
};

struct SparseTask {
  Compressed matrix;
  /** The second matrix of a pair. Its entries are `byColumn`, and its rows go with the first one's columns. */
  Compressed other;
  Offset height, width;
  char* entries;
  /** The dense rows that go with the matrix's rows, and with its columns, each at the task's first lane. */
  char* byRow;
  char* byColumn;
  Offset rowBytes, laneBytes;
  Span span;
  /** The columns that a scatter takes, or the rows within each block that any other step does. */
  Offset first, end;
  /** Whether the result holds earlier terms of the sums. */
  bool accumulates;
  /** Whether sums start from 0, whatever the algebra's own zero is. */
  bool startsAtZero;
  /** Whether `byColumn` is too large for the caches nearest to a core. */
  bool isFar;
  char* scratch;
  Offset scratchBytes;
};

/** It returns false on meeting a pointer or an index that is out of range. */
using SparseKernel = bool (*)(const SparseTask&);

/** A null kernel does not exist for this algebra. */
struct SparseKernels {
  Offset elementBytes;
  void (*clear)(char* first, Offset bytes, bool startsAtZero);
  /** These three are for 1×1 blocks. */
  SparseKernel gather, scatter, pair;
  SparseKernel sample, divide;
  /** A fold whose second argument is constant along the lanes. */
  TileKernel scale;
};

}  // namespace einpath
