// All that differs between operating systems and processors. It needs no C++ library, so the addon links to none.
#pragma once
#include "../simd/kernels.h"

namespace einpath {

/** The kernels of this name, if they were built and this processor can run them. */
const Kernels* kernelsNamed(const char* name);

/** Of one core, in bytes; 0 where the system does not say. */
struct Caches {
  Offset level1, level2;
};
Caches cacheSizes();

/** A steady clock. */
double seconds();

/** Asks that fresh memory be mapped in huge pages, which takes a fraction of the time of mapping small ones. */
void adviseHugePages(char* first, Offset bytes);

/** A function of the program that loaded the addon, whatever that program is called. */
void* hostFunction(const char* name);

/** Keeps the addon's code in memory after the worker thread that loaded it has ended. */
bool pinLibrary();

/** Starts a thread that hears no signal and is never joined. */
bool startThread(void (*run)(void*), void* argument);

void yieldThread();

/** For the body of a spin. */
void relax();

/** A bell for one thread to sleep on. A ring that comes before the sleep is kept. Null if there is no memory. */
struct Bell;
Bell* newBell();
void sleepOn(Bell*);
void ring(Bell*);

}  // namespace einpath
