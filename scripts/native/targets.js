// What the addon is built for. The names are the folders of prebuilds/, as src/platform/node/native.ts finds them.

const AVX2 = ["-mavx2", "-mfma", "-mf16c"];
const AVX512 = [...AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"];
// Without it, the AVX-512 kernels silently use 256-bit registers.
const WIDE = "-mprefer-vector-width=512";

/**
 * The copies of the kernels for each architecture, with their flags for GCC or Clang and for zig.
 * addon/processor.cpp must ask the processor for every instruction that these allow.
 */
export const KERNELS = {
  x64: [
    { name: "avx2", bytes: 32, flags: [...AVX2, "-mtune=haswell"], zigFlags: ["-mcpu=x86_64_v3"] },
    {
      name: "avx512",
      bytes: 64,
      flags: [...AVX512, "-mtune=skylake-avx512", WIDE],
      zigFlags: ["-mcpu=x86_64_v4", WIDE],
    },
  ],
  arm64: [{ name: "neon", bytes: 16, flags: [], zigFlags: ["-mcpu=baseline"] }],
};

const GLIBC = /^lib(c|m|dl|pthread)\.so\.\d$|^ld-linux/;
const MACOS = /^\/usr\/lib\/libSystem\.B\.dylib$/;

/** For each: zig's name for it, llvm-objdump's name for its format, and the only libraries that it may need. */
export const TARGETS = {
  "linux-x64": { triple: "x86_64-linux-gnu.2.17", format: "elf64-x86-64", libraries: GLIBC },
  "linux-x64-musl": { triple: "x86_64-linux-musl", format: "elf64-x86-64", libraries: /^libc\.so$/ },
  "linux-arm64": { triple: "aarch64-linux-gnu.2.17", format: "elf64-littleaarch64", libraries: GLIBC },
  "darwin-x64": { triple: "x86_64-macos.11.0", format: "mach-o 64-bit x86-64", libraries: MACOS },
  "darwin-arm64": { triple: "aarch64-macos.11.0", format: "mach-o arm64", libraries: MACOS },
  "win32-x64": { triple: "x86_64-windows-gnu", format: "coff-x86-64", libraries: /^(KERNEL32\.dll$|api-ms-win-crt-)/ },
};

export function hostName() {
  const isMusl = process.platform === "linux" && !process.report.getReport().header.glibcVersionRuntime;
  return `${process.platform}-${process.arch}${isMusl ? "-musl" : ""}`;
}
