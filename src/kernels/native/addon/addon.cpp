// The addon's face to JavaScript. ../addon.ts says what each function does.
#include <node_api.h>

#include "jobs.h"
#include "system.h"

namespace einpath {
namespace {

// Looking these up by name needs no import library, and works whatever the host's executable is called.
#define HOST_FUNCTIONS(X)  \
  X(create_double)         \
  X(create_function)       \
  X(create_int32)          \
  X(create_object)         \
  X(get_array_length)      \
  X(get_cb_info)           \
  X(get_element)           \
  X(get_typedarray_info)   \
  X(get_value_double)      \
  X(get_value_string_utf8) \
  X(set_instance_data)     \
  X(set_named_property)

/** What one JavaScript thread has of the addon. */
struct Instance {
#define DECLARE(name) decltype(&napi_##name) name;
  HOST_FUNCTIONS(DECLARE)
#undef DECLARE
  const Kernels* kernels;
  Scratch* scratch;
};

/** The one function that must be called before an instance is at hand. Every thread stores the same value. */
decltype(&napi_get_cb_info) getCallInfo;

template <size_t COUNT>
Instance& readCall(napi_env env, napi_callback_info info, napi_value (&args)[COUNT], size_t& count) {
  void* instance;
  count = COUNT;
  __atomic_load_n(&getCallInfo, __ATOMIC_RELAXED)(env, info, &count, args, nullptr, &instance);
  return *static_cast<Instance*>(instance);
}

/** Empty for anything but a typed array, and for one whose memory has been transferred. */
Buffer bufferOf(const Instance& host, napi_env env, napi_value array) {
  // In the order of napi_typedarray_type.
  static constexpr Offset ENTRY_BYTES[] = {1, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 2};
  napi_typedarray_type type = napi_int8_array;
  size_t length = 0;
  void* data = nullptr;
  if (host.get_typedarray_info(env, array, &type, &length, &data, nullptr, nullptr) != napi_ok) return {};
  return {static_cast<char*>(data), size_t(type) < sizeof ENTRY_BYTES / 8 ? Offset(length) * ENTRY_BYTES[type] : 0};
}

Reader wordsOf(Buffer buffer) {
  if (reinterpret_cast<uintptr_t>(buffer.first) % sizeof(double) != 0) return {};
  const auto* first = reinterpret_cast<const double*>(buffer.first);
  return {first, first + buffer.bytes / Offset(sizeof(double))};
}

/** Reads the code's preamble, which says which buffers are fresh. The arena is moved up to a cache line. */
void prepareBuffers(Reader& code, Buffer* buffers, Offset count, bool isStart) {
  constexpr Offset WORTH_HUGE_PAGES = 1 << 21, LINE = 64;
  const Offset inputs = code.within(0, count);
  const bool hasArena = code.flag();
  for (Offset index = inputs; isStart && index < count; index++) {
    if (buffers[index].bytes >= WORTH_HUGE_PAGES) adviseHugePages(buffers[index].first, buffers[index].bytes);
  }
  if (!hasArena || count == 0 || buffers[count - 1].bytes < LINE) return;
  Buffer& arena = buffers[count - 1];
  arena = {arena.first + -reinterpret_cast<uintptr_t>(arena.first) % LINE, arena.bytes - LINE};
}

/** `progress` is null for a run that may not pause. */
Outcome runCode(Instance& host, napi_env env, napi_value words, napi_value threadCount, const Buffer* progress,
                Buffer* buffers, Offset count) {
  if (!host.scratch) host.scratch = newScratch();
  if (!host.scratch) return OUT_OF_MEMORY;
  Reader code = wordsOf(bufferOf(host, env, words));
  Cursor cursor{};
  double threads = 1, deadline = 0;
  host.get_value_double(env, threadCount, &threads);
  if (progress) {
    Reader noted = wordsOf(*progress);
    cursor = {noted.below(MAX_WORD), noted.below(MAX_WORD)};
    deadline = seconds() + 1e-6 * double(noted.below(MAX_WORD));
    if (!noted.isValid) return OUT_OF_BOUNDS;
  }
  prepareBuffers(code, buffers, count, cursor.word == 0 && cursor.tasks == 0);
  if (!code.isValid || !host.kernels || !(threads >= 1 && threads <= 65536)) return OUT_OF_BOUNDS;

  const Outcome outcome =
      runJobs({*host.kernels, {buffers, count}, *host.scratch, int(threads), deadline}, code, cursor);
  if (outcome == PAUSED) {
    reinterpret_cast<double*>(progress->first)[0] = double(cursor.word);
    reinterpret_cast<double*>(progress->first)[1] = double(cursor.tasks);
  }
  return outcome;
}

napi_value answer(const Instance& host, napi_env env, Outcome outcome) {
  napi_value result = nullptr;
  host.create_int32(env, outcome, &result);
  return result;
}

napi_value run(napi_env env, napi_callback_info info) {
  napi_value args[4];
  size_t argCount;
  Instance& host = readCall(env, info, args, argCount);
  uint32_t count = 0;
  host.get_array_length(env, args[1], &count);
  auto* buffers = static_cast<Buffer*>(calloc(size_t(count) + 1, sizeof(Buffer)));
  auto* arrays = static_cast<napi_value*>(calloc(size_t(count) + 1, sizeof(napi_value)));
  Outcome outcome = OUT_OF_MEMORY;
  if (buffers && arrays) {
    // A getter could take memory away, so every element is read before any address is.
    for (uint32_t index = 0; index < count; index++) host.get_element(env, args[1], index, arrays + index);
    for (uint32_t index = 0; index < count; index++) buffers[index] = bufferOf(host, env, arrays[index]);
    const Buffer progress = argCount > 3 ? bufferOf(host, env, args[3]) : Buffer{};
    outcome = runCode(host, env, args[0], args[2], argCount > 3 ? &progress : nullptr, buffers, count);
  }
  free(buffers);
  free(arrays);
  return answer(host, env, outcome);
}

napi_value runFew(napi_env env, napi_callback_info info) {
  // As in ../abi.ts.
  constexpr size_t FEW_BUFFERS = 8;
  napi_value args[2 + FEW_BUFFERS];
  size_t argCount;
  Instance& host = readCall(env, info, args, argCount);
  if (argCount < 2 || argCount > 2 + FEW_BUFFERS) return answer(host, env, OUT_OF_BOUNDS);
  Buffer buffers[FEW_BUFFERS];
  for (size_t index = 2; index < argCount; index++) buffers[index - 2] = bufferOf(host, env, args[index]);
  return answer(host, env, runCode(host, env, args[0], args[1], nullptr, buffers, Offset(argCount) - 2));
}

void setNumber(const Instance& host, napi_env env, napi_value object, const char* name, double number) {
  napi_value value;
  if (host.create_double(env, number, &value) == napi_ok) host.set_named_property(env, object, name, value);
}

napi_value use(napi_env env, napi_callback_info info) {
  napi_value args[1], machine;
  size_t argCount;
  Instance& host = readCall(env, info, args, argCount);
  char name[16] = "";
  host.get_value_string_utf8(env, args[0], name, sizeof name, nullptr);
  const Kernels* kernels = kernelsNamed(name);
  if (!kernels || host.create_object(env, &machine) != napi_ok) return nullptr;
  host.kernels = kernels;
  const Caches caches = cacheSizes();
  setNumber(host, env, machine, "vectorBytes", double(kernels->vectorBytes));
  setNumber(host, env, machine, "tileRows", TILE_ROWS);
  setNumber(host, env, machine, "tileVectors", double(kernels->tileVectors));
  setNumber(host, env, machine, "level1Bytes", double(caches.level1));
  setNumber(host, env, machine, "level2Bytes", double(caches.level2));
  return machine;
}

void dispose(napi_env, void* instance, void*) {
  freeScratch(static_cast<Instance*>(instance)->scratch);
  free(instance);
}

void exportFunction(Instance* host, napi_env env, napi_value exports, const char* name, napi_callback function) {
  napi_value value;
  if (host->create_function(env, name, NAPI_AUTO_LENGTH, function, host, &value) != napi_ok) return;
  host->set_named_property(env, exports, name, value);
}

/** If anything fails, the exports have no version, and the loader says so. */
void initialize(napi_env env, napi_value exports) {
  auto* host = static_cast<Instance*>(calloc(1, sizeof(Instance)));
  if (!host) return;
  bool isComplete = true;
#define LOOK_UP(name) \
  isComplete &= !!(host->name = reinterpret_cast<decltype(host->name)>(hostFunction("napi_" #name)));
  HOST_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
  if (!isComplete || host->set_instance_data(env, host, dispose, nullptr) != napi_ok) return free(host);
  __atomic_store_n(&getCallInfo, host->get_cb_info, __ATOMIC_RELAXED);
  exportFunction(host, env, exports, "use", use);
  exportFunction(host, env, exports, "run", run);
  exportFunction(host, env, exports, "runFew", runFew);
  setNumber(*host, env, exports, "version", ABI_VERSION);
}

}  // namespace
}  // namespace einpath

NAPI_MODULE_INIT() {
  einpath::initialize(env, exports);
  return exports;
}
