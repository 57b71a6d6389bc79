// What one thread of this machine can do at most: float32 multiply-adds a second, and bytes read a second.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compileString } from "assemblyscript/asc";
import { race } from "./race.js";

export async function ceilingsOf({ name, detail }) {
  return name === "native"
    ? nativeCeilings(detail)
    : { multiplyAdds: 4 * (await arithmeticCeiling()), bytes: bandwidthCeiling() };
}

function nativeCeilings(instructionSet) {
  const folder = mkdtempSync(join(tmpdir(), "einpath-"));
  try {
    const [source, program] = [fileURLToPath(new URL("ceilings.cpp", import.meta.url)), join(folder, "ceilings")];
    const bytes = { neon: 16, avx2: 32, avx512: 64 }[instructionSet];
    const processor = process.arch === "x64" ? ["-march=native", "-mtune=haswell"] : [];
    execFileSync(process.env.CXX || "c++", [
      "-O2",
      "-ffp-contract=fast",
      ...processor,
      `-DBYTES=${bytes}`,
      source,
      "-o",
      program,
    ]);
    return JSON.parse(execFileSync(program));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Vector multiply-adds a second, on registers alone: six chains of products and six of sums, none waiting on another. */
async function arithmeticCeiling() {
  const chains = [..."012345"];
  const source = `export function spin(turns: i32, seed: f32): f32 {
    const x = f32x4.splat(seed);
    ${chains.map((n) => `let p${n} = f32x4.splat(seed + ${n}), s${n} = f32x4.splat(seed - ${n});`).join("")}
    do { ${chains.map((n) => `p${n} = f32x4.mul(p${n}, x); s${n} = f32x4.add(s${n}, x);`).join("")} } while (--turns);
    return ${chains.map((n) => `f32x4.extract_lane(f32x4.add(p${n}, s${n}), 0)`).join(" + ")};
  }`;
  const { binary } = await compileString(source, { enable: ["simd"], optimizeLevel: 3, runtime: "stub" });
  const { spin } = (await WebAssembly.instantiate(binary)).instance.exports;
  return (6 * 1e7) / race([() => spin(1e7, 1)])[0];
}

/** Bytes a second that one thread reads from a large array, by the system's memcpy into a buffer that stays in cache. */
function bandwidthCeiling() {
  const [source, window] = [new Uint8Array(2 ** 26).fill(1), new Uint8Array(2 ** 17)];
  const read = () => {
    for (let at = 0; at < source.length; at += window.length) window.set(source.subarray(at, at + window.length));
  };
  return source.length / race([read])[0];
}
