// Checks a cross-compiled addon, which the machine that built it may be unable to run.
import { run } from "./compile.js";

const objdump = (...args) => run("llvm-objdump", ...args);
const captured = (text, pattern) => [...text.matchAll(pattern)].map(([, part]) => part);

/** What each copy of the kernels must hold: multiply-adds on its widest registers. */
const SIGNS = { avx2: /\tvfmadd\w+\t.*%ymm/, avx512: /\tvfmadd\w+\t.*%zmm/, neon: /\tfmla(\.4s\t|\t.*\.4s)/ };

async function faultsOfBinary({ triple, format, libraries }, binary) {
  const faults = [];
  const headers = await objdump("--private-headers", binary);
  const [found] = captured(headers, /file format (.*)/g);
  if (found !== format) return [`its format is ${found}, not ${format}`];

  const needed = captured(headers, /(?:NEEDED|DLL Name:|LC_LOAD_DYLIB\s+cmdsize \d+\s+name) +(\S+)/g);
  if (needed.length === 0) faults.push("its libraries could not be listed");
  for (const name of needed) if (!libraries.test(name)) faults.push(`it needs ${name}`);
  const [oldest] = captured(triple, /gnu\.2\.(\d+)/g);
  const newest = Math.max(...captured(headers, /GLIBC_2\.(\d+)/g));
  if (newest > oldest) faults.push(`it needs glibc 2.${newest}`);

  // An ELF library may leave symbols to be found at load, and Node itself could supply those of a C++ library.
  const symbols = format.startsWith("elf") ? await objdump("--dynamic-syms", binary) : "";
  for (const name of captured(symbols, /\*UND\*.* (_Z\w+|__cxa_(?!finalize)\w+|__gxx\w+|napi_\w+)$/gm)) {
    faults.push(`it needs the symbol ${name}`);
  }
  const exported = symbols || (format.startsWith("mach-o") ? await objdump("-m", "--exports-trie", binary) : headers);
  if (!exported.includes("napi_register_module_v1")) faults.push("it is no Node-API module");
  return faults;
}

async function faultsOfUnit({ kernels, args, object }, isX64) {
  const code = await objdump("--disassemble", "--no-show-raw-insn", object);
  // Every instruction of AVX and later starts with a v.
  if (!kernels) return isX64 && /^ *\w+: *\tv\w+/m.test(code) ? [`${args.at(-1)} uses AVX`] : [];

  const faults = [];
  if (!SIGNS[kernels].test(code)) faults.push(`the ${kernels} kernels do not use their widest registers`);
  if (kernels === "avx2" && /%zmm|%k[0-7]/.test(code)) faults.push("the avx2 kernels use AVX-512");
  // Either would let this code run before the processor has been asked whether it can.
  if (/init_array|\.ctors|__mod_init_func|__init_offsets|\.CRT\$/.test(await objdump("--section-headers", object))) {
    faults.push(`the ${kernels} kernels run code at load`);
  }
  const shared = captured(await run("llvm-nm", "--extern-only", "--defined-only", object), /^\w+ [TW] (.*)/gm);
  for (const name of shared) faults.push(`the ${kernels} kernels share the function ${name}`);
  return faults;
}

/** `target` is one of targets.js, and `units` are the objects that the binary was linked from. */
export async function faultsOf(target, binary, units) {
  const faults = await faultsOfBinary(target, binary);
  for (const unit of units) faults.push(...(await faultsOfUnit(unit, target.triple.startsWith("x86_64"))));
  return faults;
}
