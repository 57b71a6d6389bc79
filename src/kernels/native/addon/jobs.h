// Runs a program's jobs in order, and can stop between two tasks.
#pragma once
#include "code.h"
#include "scratch.h"

namespace einpath {

enum Outcome { FINISHED, PAUSED, OUT_OF_BOUNDS, OUT_OF_MEMORY };

/** How far a run has come: the word at which its job starts, and the tasks of that job that are done. */
struct Cursor {
  Offset word, tasks;
};

struct Run {
  const Kernels& kernels;
  Table<Buffer> buffers;
  Scratch& scratch;
  int threads;
  /** When to pause, by `seconds`; 0 for never. */
  double deadline;
};

Outcome runJobs(const Run&, Reader code, Cursor&);

}  // namespace einpath
