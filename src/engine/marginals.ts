// Gradients under log-sum-exp. The derivative by an entry x is Σ cotangent · exp(x + outside − value), where `outside`
// is the adjoint in the log semiring (the inside-outside algorithm; Eisner, 2016). That exponent is a small difference
// of large logarithms, so it is taken in float64, on operands whose maxima are shifted to 0, and then normalised.
import { stridesOf, zeros, type Dense } from "../core/dense.js";
import { EinpathError } from "../core/errors.js";
import { shapeOf, sizeOf, type Network } from "../core/network.js";
import { isSource } from "../core/source.js";
import { entriesOf, forEachEntry, isSparse } from "../core/sparse.js";
import { spread } from "../kernels/js/spread.js";
import { cast } from "../operands/cast.js";
import { operandSubject } from "../operands/inputs.js";
import { compiledFor, runInMemory, type Request } from "./evaluate.js";
import type { Planned } from "./planning.js";
import { reversePass, type Pass } from "./reverse.js";

/**
 * An operand's entries, divided by their indices on the output's labels. A constant added to a group adds to its
 * results and changes no derivative, and the group's derivatives sum to the cotangent of those results.
 */
interface Groups {
  readonly count: number;
  /** −1 for an entry off a diagonal, which takes no part. */
  readonly ofEntry: Int32Array;
  ofResult(): Int32Array;
}

/** Past this, exp(−x) is 0. */
const NEGLIGIBLE = 750;

export function logPass(planned: Planned, request: Request, wrt: number[], cotangent: Dense): Pass {
  if (request.operands.some(isSource)) {
    throw new EinpathError("option", "A file needs an asynchronous call, such as contractAsync.");
  }
  const { network } = planned;
  const operands = request.operands as Dense[];
  const stored = operands.map((operand) => (isSparse(operand) ? entriesOf(operand) : operand));
  const logs = stored.map(
    (dense, at) => new Float64Array(cast(dense, request.dtype, operandSubject(at)).data as Float64Array),
  );
  const hadInfinity = replaceInfinities(logs, network);
  const groups = operands.map((operand, at) => groupsOf(operand, network.inputs[at], network));
  const shifts = logs.map((entries, at) => subtractMaxima(entries, groups[at]));

  const dtype = "float64";
  const shifted = operands.map((operand, at): Dense =>
    isSparse(operand) ? { ...operand, data: logs[at], dtype } : { data: logs[at], shape: operand.shape, dtype },
  );
  // No later call has these arrays, so a cache could only lose by them.
  const options = { ...request.options, cache: undefined };
  const wide: Request = { ...request, operands: shifted, identities: shifted, options, dtype };

  const totals = wrt.map((at) => zeros(stored[at].shape, dtype));
  const accumulate = (seed: Dense, weights: Float64Array): Dense => {
    const { value, adjoints } = reversePass(planned, wide, wrt, seed, -Infinity);
    wrt.forEach((at, index) => {
      const [total, outside] = [totals[index].data, adjoints[index].data] as Float64Array[];
      addMarginals(total, logs[at], outside, groups[at], weights);
    });
    return value;
  };

  const weights = cast(cotangent, dtype, "The cotangent").data as Float64Array;
  let value: Dense;
  // Where each group has one result, normalising divides that out, which saves a forward pass.
  if (wrt.every((at) => groups[at].count === weights.length)) {
    value = accumulate(zeros(cotangent.shape, dtype), weights);
  } else {
    value = forward(planned, wide);
    const results = value.data as Float64Array;
    // A logarithm has no sign, so the cotangent's positive and negative parts each take a pass.
    for (const sign of [1, -1]) {
      const part = weights.map((weight, i) => (sign * weight <= 0 || results[i] === -Infinity ? 0 : weight));
      if (part.every((weight) => weight === 0)) continue;
      const data = part.map((weight, i) => (weight === 0 ? -Infinity : Math.log(sign * weight) - results[i]));
      accumulate({ data, shape: cotangent.shape, dtype }, part);
    }
  }

  const sums = value.data as Float64Array;
  groups.forEach(({ ofResult }, at) => ofResult().forEach((group, i) => (sums[i] += shifts[at][group])));
  return {
    value: hadInfinity ? forward(planned, request) : cast(value, request.dtype, "The result"),
    adjoints: totals.map((total) => cast(total, request.dtype, "A gradient")),
  };
}

function forward(planned: Planned, request: Request): Dense {
  return runInMemory(compiledFor(planned, request), request, request.operands)[0];
}

/** Replaces each +∞ by one number that outweighs all the finite entries, which gives the limit as that grows. */
function replaceInfinities(logs: readonly Float64Array[], { sizes }: Network): boolean {
  if (!logs.some((entries) => entries.includes(Infinity))) return false;
  let large = sizes.reduce((sum, size) => sum + Math.log1p(size), NEGLIGIBLE);
  for (const entries of logs) {
    large += 2 * entries.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0);
  }
  large = Math.min(large, Number.MAX_VALUE / (2 * logs.length));
  for (const entries of logs) entries.forEach((x, i) => x === Infinity && (entries[i] = large));
  return true;
}

function groupsOf(operand: Dense, labels: readonly number[], { output, sizes }: Network): Groups {
  const kept = output.filter((label) => labels.includes(label));
  const [count, shape] = [sizeOf(kept, sizes), shapeOf(kept, sizes)];
  const numbers: Dense = { data: new Int32Array(count).map((_, group) => group), shape, dtype: "int32" };
  const along = (to: readonly number[]): Int32Array => spread(numbers, kept, to, sizes, -1).data as Int32Array;
  const ofResult = (): Int32Array => along(output);
  if (!isSparse(operand)) return { count, ofEntry: along(labels), ofResult };

  const ofEntry = new Int32Array(operand.storedEntries);
  const [perRow, perColumn] = labels.map((label) => stridesOf(shape)[kept.indexOf(label)] ?? 0);
  forEachEntry(operand.pattern, (row, column, entry) => {
    if (labels[0] !== labels[1]) ofEntry[entry] = row * perRow + column * perColumn;
    else ofEntry[entry] = row === column ? row * perRow : -1;
  });
  return { count, ofEntry, ofResult };
}

/** Shifts each group so that its largest entry is 0, if it has a finite one. Returns what was subtracted. */
function subtractMaxima(entries: Float64Array, { count, ofEntry }: Groups): Float64Array {
  const maxima = new Float64Array(count).fill(-Infinity);
  for (let i = 0; i < entries.length; i++) {
    if (ofEntry[i] >= 0 && entries[i] > maxima[ofEntry[i]]) maxima[ofEntry[i]] = entries[i];
  }
  const shifts = maxima.map((largest) => (largest === -Infinity ? 0 : largest));
  for (let i = 0; i < entries.length; i++) if (ofEntry[i] >= 0) entries[i] -= shifts[ofEntry[i]];
  return shifts;
}

/** Adds to `total` the softmax of `entries + outside` within each group, times the weight of the group's results. */
function addMarginals(
  total: Float64Array,
  entries: Float64Array,
  outside: Float64Array,
  groups: Groups,
  weights: Float64Array,
): void {
  const { count, ofEntry } = groups;
  const [masses, sums] = [new Float64Array(count), new Float64Array(count)];
  groups.ofResult().forEach((group, i) => (masses[group] += weights[i]));
  const terms = new Float64Array(entries.length);
  for (let i = 0; i < terms.length; i++) terms[i] = entries[i] + outside[i];
  subtractMaxima(terms, groups);
  for (let i = 0; i < terms.length; i++) if (ofEntry[i] >= 0) sums[ofEntry[i]] += terms[i] = Math.exp(terms[i]);
  for (let i = 0; i < terms.length; i++) {
    const group = ofEntry[i];
    if (group >= 0 && sums[group] !== 0) total[i] += (masses[group] * terms[i]) / sums[group];
  }
}
