// What the processor can do, and the sizes of its caches.
#include <stdio.h>
#include <string.h>

#include "system.h"
#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace einpath {

#if defined(__x86_64__)

namespace {

// For tests: AVX-512's vectors and tiles, built from AVX2's instructions.
#if defined(WIDE_ON_AVX2)
constexpr bool IS_WIDE_ON_AVX2 = true;
#else
constexpr bool IS_WIDE_ON_AVX2 = false;
#endif

struct Registers {
  unsigned a, b, c, d;
};

/** All zeros for a leaf that the processor lacks. */
Registers cpuid(unsigned leaf, unsigned subleaf = 0) {
  Registers r{};
  __get_cpuid_count(leaf, subleaf, &r.a, &r.b, &r.c, &r.d);
  return r;
}

bool hasAll(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/** The registers that the operating system saves. */
unsigned savedState() {
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

}  // namespace

const Kernels* kernelsNamed(const char* name) {
  constexpr unsigned YMM_STATE = 0x06, ZMM_STATE = 0xe6;
  // The kernels of a release are compiled for the levels x86-64-v3 and v4, which hold more than vector instructions.
  constexpr unsigned LZCNT = 1 << 5, AVX512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL;
  if (!hasAll(cpuid(1).c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_POPCNT)) return nullptr;
  if (!hasAll(cpuid(0x80000001).c, LZCNT)) return nullptr;
  const unsigned features = cpuid(7).b, state = savedState();
  if (!hasAll(features, bit_AVX2 | bit_BMI | bit_BMI2) || !hasAll(state, YMM_STATE)) return nullptr;
  if (strcmp(name, "avx2") == 0) return &avx2;
  const bool runsWide = IS_WIDE_ON_AVX2 || (hasAll(features, AVX512) && hasAll(state, ZMM_STATE));
  return runsWide && strcmp(name, "avx512") == 0 ? &avx512 : nullptr;
}

Caches cacheSizes() {
  // Intel and AMD list their caches in the same form, under different leaves.
  const unsigned leaf = cpuid(4).a & 31 ? 4 : 0x8000001d;
  Caches caches{};
  for (unsigned index = 0; index < 8 && caches.level2 == 0; index++) {
    const Registers r = cpuid(leaf, index);
    const unsigned kind = r.a & 31, level = r.a >> 5 & 7;
    const Offset bytes = Offset((r.b >> 22) + 1) * ((r.b >> 12 & 1023) + 1) * ((r.b & 4095) + 1) * (Offset(r.c) + 1);
    if (kind == 0) break;
    if (kind == 1 && level == 1) caches.level1 = bytes;
    if (level == 2) caches.level2 = bytes;
  }
  return caches;
}

void relax() { __builtin_ia32_pause(); }

#else

const Kernels* kernelsNamed(const char* name) { return strcmp(name, "neon") == 0 ? &neon : nullptr; }

void relax() { __asm__ volatile("isb"); }

#if defined(__APPLE__)

static Offset setting(const char* name) {
  Offset value = 0;
  size_t bytes = sizeof value;
  return sysctlbyname(name, &value, &bytes, nullptr, 0) == 0 ? value : 0;
}

Caches cacheSizes() {
  const Offset sharers = setting("hw.perflevel0.cpusperl2");
  return {setting("hw.perflevel0.l1dcachesize"), sharers ? setting("hw.perflevel0.l2cachesize") / sharers : 0};
}

#else

static Offset sizeIn(const char* path) {
  int kibibytes = 0;
  if (FILE* file = fopen(path, "r")) {
    if (fscanf(file, "%dK", &kibibytes) != 1) kibibytes = 0;
    fclose(file);
  }
  return Offset(1024) * kibibytes;
}

Caches cacheSizes() {
  return {sizeIn("/sys/devices/system/cpu/cpu0/cache/index0/size"),
          sizeIn("/sys/devices/system/cpu/cpu0/cache/index2/size")};
}

#endif
#endif

}  // namespace einpath
