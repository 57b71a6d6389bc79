// The kernels for compressed rows. Vectors run along the dense rows.
import * as sparse from "../sparse/abi";
import { storeFirst } from "./lanes";
import { apply } from "./operations";
import { packedA, spill, word } from "./tiles";

/** How many entries' dense rows are fetched together. */
const BATCH: u32 = 32;
/** The hardware's own prefetcher takes over in a row longer than this. */
const TOUCHED_BYTES: u32 = 512;

/**
 * WebAssembly has no prefetch. A tight loop of loads that nothing waits for keeps far more cache misses in flight
 * than the arithmetic would.
 */
function touch(rows: usize, rowBytes: u32, index: usize, end: usize): void {
  const reach = min(rowBytes, TOUCHED_BYTES);
  let seen: u32 = 0;
  for (; index < end; index += 4) {
    const row = rows + load<u32>(index) * rowBytes;
    for (let line = row; line < row + reach; line += 64) seen |= load<u32>(line);
    seen |= load<u32>(row + reach - 4);
  }
  store<u32>(spill(), seen);
}

/** Stores the first `bytes` of a vector, fewer than 16. */
// @inline
function storePart<T>(address: usize, x: v128, bytes: u32): void {
  if (bytes === sizeof<T>()) storeFirst<T>(address, x);
  else v128.store64_lane(address, x, 0);
  if (sizeof<T>() === 4 && bytes === 12) v128.store32_lane(address, x, 2, 8);
}

/** Each row of the result is summed in registers, a strip at a time. */
export function rowProduct<T, Add, Mul>(job: usize, task: usize): void {
  const indices: usize = word(job, sparse.INDICES);
  const entries: usize = word(job, sparse.ENTRIES);
  const dense: usize = word(job, sparse.BY_COLUMN);
  const rowBytes = word(job, sparse.ROW_BYTES);
  const zero = v128.splat<T>(<T>load<f64>(job, 4 * sparse.ZERO));
  const last = word(task, sparse.TO);
  let from = word(task, sparse.FROM);
  let touched = word(job, sparse.IS_FAR) ? from : last;
  let out: usize = word(job, sparse.BY_ROW) + (word(task, sparse.ROW_FROM) + word(task, sparse.SHIFT)) * rowBytes;

  for (let row = word(task, sparse.ROW_FROM); row < word(task, sparse.ROW_TO); row++, out += rowBytes) {
    const to = min(last, load<u32>(word(job, sparse.POINTERS) + 4 * row + 4));
    if (touched < to) {
      const ahead = min(last, to + BATCH);
      touch(dense, rowBytes, indices + 4 * touched, indices + 4 * ahead);
      touched = ahead;
    }
    const first = indices + 4 * from;
    const end = indices + 4 * to;
    const weights = entries + from * sizeof<T>();
    let at: u32 = 0;
    for (; at + 128 <= rowBytes; at += 128) {
      let s0 = zero;
      let s1 = zero;
      let s2 = zero;
      let s3 = zero;
      let s4 = zero;
      let s5 = zero;
      let s6 = zero;
      let s7 = zero;
      const strip = dense + at;
      for (let index = first, weight = weights; index !== end; index += 4, weight += sizeof<T>()) {
        const x = v128.load_splat<T>(weight);
        const p = strip + load<u32>(index) * rowBytes;
        s0 = apply<Add>(s0, apply<Mul>(x, v128.load(p)));
        s1 = apply<Add>(s1, apply<Mul>(x, v128.load(p, 16)));
        s2 = apply<Add>(s2, apply<Mul>(x, v128.load(p, 32)));
        s3 = apply<Add>(s3, apply<Mul>(x, v128.load(p, 48)));
        s4 = apply<Add>(s4, apply<Mul>(x, v128.load(p, 64)));
        s5 = apply<Add>(s5, apply<Mul>(x, v128.load(p, 80)));
        s6 = apply<Add>(s6, apply<Mul>(x, v128.load(p, 96)));
        s7 = apply<Add>(s7, apply<Mul>(x, v128.load(p, 112)));
      }
      const q = out + at;
      v128.store(q, s0);
      v128.store(q, s1, 16);
      v128.store(q, s2, 32);
      v128.store(q, s3, 48);
      v128.store(q, s4, 64);
      v128.store(q, s5, 80);
      v128.store(q, s6, 96);
      v128.store(q, s7, 112);
    }
    for (; at + 32 <= rowBytes; at += 32) {
      let s0 = zero;
      let s1 = zero;
      for (let index = first, weight = weights; index !== end; index += 4, weight += sizeof<T>()) {
        const x = v128.load_splat<T>(weight);
        const p = dense + at + load<u32>(index) * rowBytes;
        s0 = apply<Add>(s0, apply<Mul>(x, v128.load(p)));
        s1 = apply<Add>(s1, apply<Mul>(x, v128.load(p, 16)));
      }
      v128.store(out + at, s0);
      v128.store(out + at, s1, 16);
    }
    // The last vector reads on into the next row, and those lanes are dropped.
    for (; at < rowBytes; at += 16) {
      let sum = zero;
      for (let index = first, weight = weights; index !== end; index += 4, weight += sizeof<T>()) {
        sum = apply<Add>(
          sum,
          apply<Mul>(v128.load_splat<T>(weight), v128.load(dense + at + load<u32>(index) * rowBytes)),
        );
      }
      if (at + 16 <= rowBytes) v128.store(out + at, sum);
      else storePart<T>(out + at, sum, rowBytes - at);
    }
    from = to;
  }
}

// The entries that a scatter has picked, as three lists in the thread's scratch space.
const SOURCES = 8 * BATCH;
const WEIGHTS = 16 * BATCH;

/**
 * The transposed product: adds each dense row, scaled, to the result's row for each of its entries. A task owns a range
 * of the result, so no two threads write to one row, and each row's terms come in the same order however it is shared.
 */
export function scatterRows<T, Add, Mul>(job: usize, task: usize): void {
  const indices: usize = word(job, sparse.INDICES);
  const entries: usize = word(job, sparse.ENTRIES);
  const result: usize = word(job, sparse.BY_COLUMN);
  const rowBytes = word(job, sparse.ROW_BYTES);
  const left = word(task, sparse.COLUMN_FROM);
  const columns = word(task, sparse.COLUMN_TO) - left;
  const last = word(task, sparse.TO);
  const picks = packedA();
  let pick = picks;
  let entry = word(task, sparse.FROM);
  for (let row = word(task, sparse.ROW_FROM); row < word(task, sparse.ROW_TO); row++) {
    const source = word(job, sparse.BY_ROW) + row * rowBytes;
    const to = min(last, load<u32>(word(job, sparse.POINTERS) + 4 * row + 4));
    if (rowBytes === sizeof<T>()) {
      // A vector is never shared among tasks. An index that has been changed since its check must not write elsewhere.
      for (const y = v128.load_splat<T>(source); entry < to; entry++) {
        const q = result + min(load<u32>(indices + 4 * entry), columns - 1) * sizeof<T>();
        storeFirst<T>(
          q,
          apply<Add>(v128.load_splat<T>(q), apply<Mul>(v128.load_splat<T>(entries + entry * sizeof<T>()), y)),
        );
      }
    }
    for (; entry < to; entry++) {
      // Whose entry it is cannot be predicted, so each is written down, and only some are kept.
      const column = load<u32>(indices + 4 * entry);
      store<u32>(pick, column);
      store<u32>(pick, source, SOURCES);
      store<u32>(pick, entries + entry * sizeof<T>(), WEIGHTS);
      pick += 4 * <u32>(column - left < columns);
      if (pick < picks + 4 * BATCH) continue;
      addPicks<T, Add, Mul>(job, picks, pick);
      pick = picks;
    }
  }
  addPicks<T, Add, Mul>(job, picks, pick);
}

function addPicks<T, Add, Mul>(job: usize, pick: usize, end: usize): void {
  const result: usize = word(job, sparse.BY_COLUMN);
  const rowBytes = word(job, sparse.ROW_BYTES);
  if (word(job, sparse.IS_FAR)) touch(result, rowBytes, pick, end);
  for (; pick < end; pick += 4) {
    const x = v128.load_splat<T>(load<u32>(pick, WEIGHTS));
    let p: usize = load<u32>(pick, SOURCES);
    let q = result + load<u32>(pick) * rowBytes;
    const rowEnd = q + rowBytes;
    for (; q + 64 <= rowEnd; p += 64, q += 64) {
      v128.store(q, apply<Add>(v128.load(q), apply<Mul>(x, v128.load(p))));
      v128.store(q, apply<Add>(v128.load(q, 16), apply<Mul>(x, v128.load(p, 16))), 16);
      v128.store(q, apply<Add>(v128.load(q, 32), apply<Mul>(x, v128.load(p, 32))), 32);
      v128.store(q, apply<Add>(v128.load(q, 48), apply<Mul>(x, v128.load(p, 48))), 48);
    }
    for (; q + 16 <= rowEnd; p += 16, q += 16) v128.store(q, apply<Add>(v128.load(q), apply<Mul>(x, v128.load(p))));
    for (; q < rowEnd; p += sizeof<T>(), q += sizeof<T>()) {
      storeFirst<T>(q, apply<Add>(v128.load_splat<T>(q), apply<Mul>(x, v128.load_splat<T>(p))));
    }
  }
}

/** Each entry is the dot product of its row's dense row and its column's. */
export function rowSample<T>(job: usize, task: usize): void {
  const indices: usize = word(job, sparse.INDICES);
  const dense: usize = word(job, sparse.BY_COLUMN);
  const rowBytes = word(job, sparse.ROW_BYTES);
  const last = word(task, sparse.TO);
  let entry = word(task, sparse.FROM);
  let touched = word(job, sparse.IS_FAR) ? entry : last;
  for (let row = word(task, sparse.ROW_FROM); row < word(task, sparse.ROW_TO); row++) {
    const start: usize = word(job, sparse.BY_ROW) + row * rowBytes;
    const end = start + rowBytes;
    for (const to = min(last, load<u32>(word(job, sparse.POINTERS) + 4 * row + 4)); entry < to; entry++) {
      if (touched === entry) {
        touched = min(last, entry + BATCH);
        touch(dense, rowBytes, indices + 4 * entry, indices + 4 * touched);
      }
      let p = start;
      let q = dense + load<u32>(indices + 4 * entry) * rowBytes;
      let even = v128.splat<T>(0);
      let odd = even;
      for (; p + 64 <= end; p += 64, q += 64) {
        even = v128.add<T>(even, v128.add<T>(productAt<T>(p, q), productAt<T>(p + 16, q + 16)));
        odd = v128.add<T>(odd, v128.add<T>(productAt<T>(p + 32, q + 32), productAt<T>(p + 48, q + 48)));
      }
      for (; p + 16 <= end; p += 16, q += 16) even = v128.add<T>(even, productAt<T>(p, q));
      let sums = v128.add<T>(even, odd);
      if (sizeof<T>() === 4) sums = v128.add<T>(sums, v128.shuffle<u64>(sums, sums, 1, 0));
      let sum = v128.extract_lane<T>(sums, 0) + v128.extract_lane<T>(sums, 1);
      for (; p < end; p += sizeof<T>(), q += sizeof<T>()) sum += load<T>(p) * load<T>(q);
      store<T>(word(job, sparse.ENTRIES) + entry * sizeof<T>(), sum);
    }
  }
}

// @inline
function productAt<T>(p: usize, q: usize): v128 {
  return v128.mul<T>(v128.load(p), v128.load(q));
}
