#include "jobs.h"

#include "pool.h"
#include "sparse.h"
#include "system.h"
#include "tiler.h"

namespace einpath {
namespace {

// These two are as in ../abi.ts.
constexpr int MAX_FUSED_LOOPS = 24;
constexpr int MAX_FUSED_VIEWS = 32;

/** A claim moves a cache line between cores, so it takes at least this much work. */
constexpr Offset CLAIM_CYCLES = 6000;
/** A run that may pause does this much of a job, on each thread, before it looks at the clock. */
constexpr Offset TRIAL_CYCLES = 1000000;

/** A job, as tasks that may run in any order. Each round must finish before the next starts. */
struct Tasks {
  RunTasks run;
  const void* work;
  Offset count, rounds;
  /** Where to tell `work` the round. */
  Offset* round;
};

struct NestWork {
  Nest nest;
  Offset round;
};

bool runTiles(const void* given, Scratch& scratch, Claims& claims) {
  const auto& [nest, round] = *static_cast<const NestWork*>(given);
  Tiler tiler(nest, scratch);
  for (Range range; claims.next(range);) {
    for (Offset task = range.first; task < range.end; task++) {
      if (!tiler.run(task, round, nest.isInRounds ? round + 1 : nest.summed.tiles)) return false;
    }
  }
  return true;
}

/** Several jobs that one thread runs on each chunk, so that what passes between them stays in its cache. */
struct FusedWork {
  const Kernels* kernels;
  Offset loopCount, viewCount, round;
  Offset sizes[MAX_FUSED_LOOPS];
  struct {
    Buffer buffer;
    Offset offset, strides[MAX_FUSED_LOOPS];
  } views[MAX_FUSED_VIEWS];
  Reader jobs;
};

/** The inner jobs see each view as a buffer that starts at the chunk, and check themselves against what is left. */
bool runChunk(const FusedWork& work, Offset chunk, Scratch& scratch) {
  Offset positions[MAX_FUSED_LOOPS];
  for (Offset loop = 0; loop < work.loopCount; chunk /= work.sizes[loop++]) positions[loop] = chunk % work.sizes[loop];
  Buffer buffers[1 + MAX_FUSED_VIEWS];
  buffers[0] = {scratch.intermediates, PRIVATE_BYTES};
  for (Offset index = 0; index < work.viewCount; index++) {
    const auto& view = work.views[index];
    Offset start = view.offset;
    for (Offset loop = 0, distance; loop < work.loopCount; loop++) {
      if (__builtin_mul_overflow(positions[loop], view.strides[loop], &distance)) return false;
      if (__builtin_add_overflow(start, distance, &start)) return false;
    }
    if (start < 0 || start >= view.buffer.bytes) return false;
    buffers[1 + index] = {view.buffer.first + start, view.buffer.bytes - start};
  }
  Cursor cursor{};
  return runJobs({*work.kernels, {buffers, 1 + work.viewCount}, scratch, 0, 0}, work.jobs, cursor) == FINISHED;
}

bool runChunks(const void* given, Scratch& scratch, Claims& claims) {
  for (Range range; claims.next(range);) {
    for (Offset chunk = range.first; chunk < range.end; chunk++) {
      if (!runChunk(*static_cast<const FusedWork*>(given), chunk, scratch)) return false;
    }
  }
  return true;
}

Outcome runTasks(const Run& run, const Heading& heading, const Tasks& tasks, Offset& done) {
  const int threads = heading.isParallel && run.threads > 1 ? run.threads : 1;
  const Offset grain = threads == 1 ? 1 : CLAIM_CYCLES / heading.taskCycles + 1;
  Offset batch = run.deadline ? threads * (TRIAL_CYCLES / heading.taskCycles + 1) : MAX_WORD;
  while (done < tasks.count * tasks.rounds) {
    *tasks.round = done < tasks.count ? 0 : done / tasks.count;
    const Offset first = done - *tasks.round * tasks.count;
    const Offset count = batch < tasks.count - first ? batch : tasks.count - first;
    const double start = run.deadline ? seconds() : 0;
    if (run.deadline && start >= run.deadline) return PAUSED;
    if (!shareTasks(tasks.run, tasks.work, {first, first + count}, grain, threads, run.scratch)) return OUT_OF_BOUNDS;
    done += count;
    if (!run.deadline || done == tasks.count * tasks.rounds) continue;
    // The next batch fills the time that is left, at the pace of this one.
    const double now = seconds(), fitting = double(count) * (run.deadline - now) / (now - start + 1e-6);
    if (fitting < threads) return PAUSED;
    batch = (fitting < 16.0 * double(batch) ? Offset(fitting) : 16 * batch) / threads * threads;
    if (batch > MAX_WORD) batch = MAX_WORD;
  }
  return FINISHED;
}

Outcome runNest(const Run& run, const Heading& heading, Reader& job, Offset& done) {
  NestWork work;
  Nest& nest = work.nest;
  if (!readNest(nest, job, heading.kernel, run.kernels, run.buffers)) return OUT_OF_BOUNDS;
  const Offset rounds = nest.isInRounds ? nest.summed.tiles : 1;
  return runTasks(run, heading, {runTiles, &work, nest.kept.tiles, rounds, &work.round}, done);
}

Outcome runFused(const Run& run, const Heading& heading, Reader& job, Offset& done) {
  // There is one private area for each thread, so fused jobs do not nest. An inner run has no threads of its own.
  if (run.threads == 0) return OUT_OF_BOUNDS;
  FusedWork work;
  work.kernels = &run.kernels;
  work.loopCount = job.within(0, MAX_FUSED_LOOPS);
  Offset chunks = 1;
  for (Offset loop = 0; loop < work.loopCount; loop++) chunks *= work.sizes[loop] = job.within(1, MAX_WORD / chunks);
  work.viewCount = job.within(0, MAX_FUSED_VIEWS);
  for (Offset index = 0; index < work.viewCount; index++) {
    auto& view = work.views[index];
    const Offset buffer = job.below(run.buffers.count);
    if (!job.isValid) return OUT_OF_BOUNDS;
    view.buffer = run.buffers.entries[buffer];
    view.offset = job.below(MAX_WORD);
    for (Offset loop = 0; loop < work.loopCount; loop++) view.strides[loop] = job.within(-MAX_WORD, MAX_WORD);
  }
  work.jobs = job;
  return job.isValid ? runTasks(run, heading, {runChunks, &work, chunks, 1, &work.round}, done) : OUT_OF_BOUNDS;
}

Outcome runSparse(const Run& run, const Heading& heading, Reader& job, Offset& done) {
  SparseWork work{};
  // It uses the private area, so it may not be inside a fused job.
  if (run.threads == 0 || !readSparse(work, job, run.kernels, run.buffers)) return OUT_OF_BOUNDS;
  return runTasks(run, heading, {runSparseTasks, &work, work.taskCount, 1, &work.round}, done);
}

}  // namespace

Outcome runJobs(const Run& run, Reader code, Cursor& cursor) {
  const double* const first = code.at;
  if (cursor.word > code.end - first) return OUT_OF_BOUNDS;
  for (code.at += cursor.word; code.at < code.end; cursor = {code.at - first, 0}) {
    Reader job = code.job();
    const Heading heading = readHeading(job);
    if (!job.isValid) return OUT_OF_BOUNDS;
    const auto runJob = heading.kernel == FUSED ? runFused : heading.kernel == SPARSE ? runSparse : runNest;
    const Outcome outcome = runJob(run, heading, job, cursor.tasks);
    if (outcome != FINISHED) return outcome;
  }
  return FINISHED;
}

}  // namespace einpath
