// What the addon is built for. The names are the folders of prebuilds/, as src/platform/node/native.ts finds them.

const AVX2 = ["-mavx2", "-mfma", "-mf16c"];
const AVX512 = [...AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"];

/** The copies of the kernels for each architecture, with the flags of GCC and Clang, and zig's name for the processor. */
export const KERNELS = {
  x64: [
    { name: "avx2", bytes: 32, flags: [...AVX2, "-mtune=haswell"], cpu: "x86_64+avx2+fma+f16c-slow_unaligned_mem_32" },
    {
      name: "avx512",
      bytes: 64,
      flags: [...AVX512, "-mtune=skylake-avx512", "-mprefer-vector-width=512"],
      cpu: "x86_64_v4",
    },
  ],
  arm64: [{ name: "neon", bytes: 16, flags: [], cpu: "baseline" }],
};

/** zig's name for each. */
export const TARGETS = {
  "linux-x64": "x86_64-linux-gnu.2.17",
  "linux-x64-musl": "x86_64-linux-musl",
  "linux-arm64": "aarch64-linux-gnu.2.17",
  "darwin-x64": "x86_64-macos.11.0",
  "darwin-arm64": "aarch64-macos.11.0",
  "win32-x64": "x86_64-windows-gnu",
};

export function hostName() {
  const isMusl = process.platform === "linux" && !process.report.getReport().header.glibcVersionRuntime;
  return `${process.platform}-${process.arch}${isMusl ? "-musl" : ""}`;
}
