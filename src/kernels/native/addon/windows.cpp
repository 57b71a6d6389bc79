// system.h on Windows.
#if defined(_WIN32)
#if !defined(__clang__)
#error "On Windows, GCC does not align the stack for AVX, and its kernels would crash. Build with Clang."
#endif
#include <stdlib.h>
#include <windows.h>

#include "system.h"

namespace einpath {

double seconds() {
  LARGE_INTEGER ticks, frequency;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&frequency);
  return double(ticks.QuadPart) / double(frequency.QuadPart);
}

/** Large pages need a privilege, and must be asked for when memory is allocated. */
void adviseHugePages(char*, Offset) {}

void* hostFunction(const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(nullptr), name));
}

bool pinLibrary() {
  HMODULE self;
  constexpr DWORD FLAGS = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
  return GetModuleHandleExW(FLAGS, reinterpret_cast<LPCWSTR>(pinLibrary), &self);
}

namespace {

struct Start {
  void (*run)(void*);
  void* argument;
};

DWORD WINAPI enter(void* given) {
  const Start own = *static_cast<Start*>(given);
  free(given);
  own.run(own.argument);
  return 0;
}

}  // namespace

bool startThread(void (*run)(void*), void* argument) {
  auto* start = static_cast<Start*>(malloc(sizeof(Start)));
  if (!start) return false;
  *start = {run, argument};
  const HANDLE thread = CreateThread(nullptr, 0, enter, start, 0, nullptr);
  if (thread) CloseHandle(thread);
  else free(start);
  return thread != nullptr;
}

void yieldThread() { SwitchToThread(); }

// A bell is an event that resets itself.
Bell* newBell() { return static_cast<Bell*>(CreateEventW(nullptr, FALSE, FALSE, nullptr)); }
void sleepOn(Bell* bell) { WaitForSingleObject(bell, INFINITE); }
void ring(Bell* bell) { SetEvent(bell); }

}  // namespace einpath
#endif
