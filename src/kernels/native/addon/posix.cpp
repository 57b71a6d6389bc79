// system.h on Linux and macOS.
#if !defined(_WIN32)
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "system.h"

namespace einpath {

double seconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return double(now.tv_sec) + 1e-9 * double(now.tv_nsec);
}

void adviseHugePages([[maybe_unused]] char* first, [[maybe_unused]] Offset bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr Offset HUGE_PAGE = 1 << 21;
  const Offset skipped = Offset(-reinterpret_cast<uintptr_t>(first) % HUGE_PAGE);
  const Offset pages = (bytes - skipped) / HUGE_PAGE;
  // It is only advice, so a refusal changes nothing.
  if (pages > 0) madvise(first + skipped, size_t(pages * HUGE_PAGE), MADV_HUGEPAGE);
#endif
}

void* hostFunction(const char* name) { return dlsym(RTLD_DEFAULT, name); }

bool pinLibrary() {
  Dl_info self;
  return dladdr(reinterpret_cast<void*>(pinLibrary), &self) && dlopen(self.dli_fname, RTLD_LAZY | RTLD_NODELETE);
}

bool startThread(void (*run)(void*), void* argument) {
  struct Start {
    void (*run)(void*);
    void* argument;
  };
  auto* start = static_cast<Start*>(malloc(sizeof(Start)));
  if (!start) return false;
  *start = {run, argument};
  const auto enter = [](void* given) -> void* {
    const Start own = *static_cast<Start*>(given);
    free(given);
#if defined(__linux__)
    pthread_setname_np(pthread_self(), "einpath");
#endif
    own.run(own.argument);
    return nullptr;
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  // A thread starts with its parent's mask.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  const bool hasStarted = pthread_create(&thread, &attributes, enter, start) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (!hasStarted) free(start);
  return hasStarted;
}

void yieldThread() { sched_yield(); }

struct Bell {
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  bool hasRung;
};

Bell* newBell() {
  auto* bell = static_cast<Bell*>(calloc(1, sizeof(Bell)));
  if (!bell) return nullptr;
  pthread_mutex_init(&bell->mutex, nullptr);
  pthread_cond_init(&bell->condition, nullptr);
  return bell;
}

void sleepOn(Bell* bell) {
  pthread_mutex_lock(&bell->mutex);
  while (!bell->hasRung) pthread_cond_wait(&bell->condition, &bell->mutex);
  bell->hasRung = false;
  pthread_mutex_unlock(&bell->mutex);
}

void ring(Bell* bell) {
  pthread_mutex_lock(&bell->mutex);
  bell->hasRung = true;
  pthread_mutex_unlock(&bell->mutex);
  pthread_cond_signal(&bell->condition);
}

}  // namespace einpath
#endif
