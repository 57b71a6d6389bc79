// A job that reads a sparse matrix, in the form that ../sparse-abi.ts describes.
#pragma once
#include "../simd/sparse-task.h"
#include "code.h"
#include "pool.h"

namespace einpath {

// These two are as in ../sparse-abi.ts.
constexpr Offset MAX_BLOCK_ROWS = 48;
enum SparseStep { CLEAR, GATHER, SCATTER, SAMPLE, PAIR, BLOCKS, FLIPPED_BLOCKS, DIVIDE, SPARSE_STEP_COUNT };

struct SparseWork {
  SparseStep step;
  const SparseKernels* kernels;
  /** For blocks. Either may be null. */
  TileKernel product, dot;
  Offset vectorBytes, panelBytes;
  /** For flipped blocks: where each is among the entries. */
  Index* order;
  /** What all the tasks have in common. */
  SparseTask shared;
  /** There is a task for each span, range and tile of lanes. Each task reads and checks its own span and range. */
  Table<double> spans, ranges;
  Offset taskCount, round;
};

/** False unless the job has a kernel, and every array is long enough for the sizes that it states. */
bool readSparse(SparseWork&, Reader&, const Kernels&, Table<Buffer>);

bool runSparseTasks(const void* work, Scratch&, Claims&);

/** A product of a matrix of blocks, on the dense kernels. `lane` is the byte of a dense row at which the task starts. */
bool multiplyBlocks(const SparseWork&, const SparseTask&, Offset lane, Scratch&);

}  // namespace einpath
