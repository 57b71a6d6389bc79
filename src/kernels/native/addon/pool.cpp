#include "pool.h"

#include "system.h"

namespace einpath {
namespace {

constexpr int MAX_THREADS = 256;
/** A thread stays awake for this long after its last task: longer than most gaps between steps, or between calls. */
constexpr double SPIN_SECONDS = 300e-6;

template <class T>
struct Atomic {
  T value;
  T load() const { return __atomic_load_n(&value, __ATOMIC_SEQ_CST); }
  void release(T next) { __atomic_store_n(&value, next, __ATOMIC_RELEASE); }
  T exchange(T next) { return __atomic_exchange_n(&value, next, __ATOMIC_SEQ_CST); }
  T add(T amount) { return __atomic_fetch_add(&value, amount, __ATOMIC_SEQ_CST); }
  bool replace(T expected, T next) {
    return __atomic_compare_exchange_n(&value, &expected, next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  }
};

/** The caller offers work, and withdraws the offer unless the thread has taken it. */
enum Duty { IDLE, ASLEEP, OFFERED, WORKING };

/** What belongs to one thread. Seat 0 is the caller's. */
struct Seat {
  alignas(128) Atomic<Offset> next;
  Offset end;
  alignas(128) Atomic<int> duty;
  bool hasSucceeded;
  Bell* bell;
  Scratch* scratch;
};

Seat seats[MAX_THREADS];

// Only the caller that has the pool changes the rest.
alignas(128) Atomic<bool> isTaken;
int started = 1;
int mostThreads = MAX_THREADS;
struct Offer {
  RunTasks run;
  const void* work;
  Offset grain;
  int threads;
};
alignas(128) Offer offer;

void awaitOffer(Seat& seat) {
  double sleepTime = seconds() + SPIN_SECONDS;
  for (unsigned spin = 1; seat.duty.load() != OFFERED || !seat.duty.replace(OFFERED, WORKING); spin++) {
    relax();
    if (spin % 128 != 0) continue;
    // On a busy machine this thread may have woken on the caller's core, and taken it.
    yieldThread();
    if (seconds() < sleepTime || !seat.duty.replace(IDLE, ASLEEP)) continue;
    sleepOn(seat.bell);
    sleepTime = seconds() + SPIN_SECONDS;
  }
}

void serve(void* given) {
  Seat& seat = *static_cast<Seat*>(given);
  for (;;) {
    awaitOffer(seat);
    Claims claims(int(&seat - seats), offer.threads, offer.grain);
    seat.hasSucceeded = offer.run(offer.work, *seat.scratch, claims);
    seat.duty.release(IDLE);
  }
}

/** How many threads there are, of those wanted. Once one has failed to start, no more are tried. */
int startThreads(int wanted) {
  while (started < wanted && started < mostThreads) {
    Seat& seat = seats[started];
    seat.bell = newBell();
    seat.scratch = newScratch();
    seat.hasSucceeded = true;
    if (seat.bell && seat.scratch && (started > 1 || pinLibrary()) && startThread(serve, &seat)) started++;
    else mostThreads = started;
  }
  return wanted < started ? wanted : started;
}

/** Waits until the thread is done with the offer, and returns whether its tasks succeeded. */
bool withdraw(Seat& seat) {
  if (seat.duty.replace(OFFERED, IDLE)) return true;
  // On a busy machine the thread may need this core to finish.
  for (int spin = 0; seat.duty.load() == WORKING; spin += spin < 2000) spin < 2000 ? relax() : yieldThread();
  return seat.hasSucceeded;
}

}  // namespace

bool Claims::next(Range& claimed) {
  if (threads == 0) {
    claimed = alone;
    alone.first = alone.end;
    return claimed.first < claimed.end;
  }
  for (; emptied < threads; emptied++) {
    Seat& seat = seats[(own + emptied) % threads];
    if (seat.next.load() >= seat.end) continue;
    const Offset first = seat.next.add(grain);
    claimed = {first, first + grain < seat.end ? first + grain : seat.end};
    if (first < seat.end) return true;
  }
  return false;
}

bool shareTasks(RunTasks run, const void* work, Range tasks, Offset grain, int threads, Scratch& scratch) {
  const Offset count = tasks.end - tasks.first, claimCount = (count + grain - 1) / grain;
  if (threads > claimCount) threads = int(claimCount);
  if (threads < 2 || isTaken.exchange(true)) {
    Claims all(tasks);
    return run(work, scratch, all);
  }

  threads = startThreads(threads);
  offer = {run, work, grain, threads};
  // The same ranges for each step tend to give a thread the data that it wrote in the step before.
  for (int thread = 0; thread < threads; thread++) {
    seats[thread].next.release(tasks.first + count * thread / threads);
    seats[thread].end = tasks.first + count * (thread + 1) / threads;
  }
  for (int thread = 1; thread < threads; thread++) {
    if (seats[thread].duty.exchange(OFFERED) == ASLEEP) ring(seats[thread].bell);
  }
  Claims own(0, threads, grain);
  bool hasSucceeded = run(work, scratch, own);
  for (int thread = 1; thread < threads; thread++) hasSucceeded &= withdraw(seats[thread]);
  isTaken.release(false);
  return hasSucceeded;
}

}  // namespace einpath
