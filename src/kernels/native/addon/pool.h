// One pool of threads for the whole process. Its threads work only while a caller waits for them, so no JavaScript
// can run on the caller's thread, and take a buffer away, while they use it.
#pragma once
#include "scratch.h"

namespace einpath {

struct Range {
  Offset first, end;
};

/** Hands one thread its tasks: those of its own range, and then what is left of the others'. */
class Claims {
 public:
  /** All of them, for a thread that works alone. */
  explicit Claims(Range all) : alone(all) {}
  Claims(int thread, int threadCount, Offset tasksPerClaim) : own(thread), threads(threadCount), grain(tasksPerClaim) {}

  bool next(Range& claimed);

 private:
  Range alone{};
  int own = 0, threads = 0, emptied = 0;
  Offset grain = 1;
};

/** Runs tasks until `claims` has no more. It returns false if they are malformed. */
using RunTasks = bool (*)(const void* work, Scratch&, Claims&);

/**
 * Runs some tasks on the caller's thread and on at most `threads - 1` others, which claim `grain` at a time.
 * The caller never waits for a thread to start or wake, and works alone if another caller has the pool.
 */
bool shareTasks(RunTasks, const void* work, Range tasks, Offset grain, int threads, Scratch&);

}  // namespace einpath
