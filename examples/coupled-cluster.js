// Solves the coupled-cluster doubles equations of the pairing model. With one pair of particles they are exact.
import assert from "node:assert/strict";
import { contract, contractSum, subarray, tensor } from "einpath";

const [levels, strength] = [8, 0.3];
const [count, occupied] = [2 * levels, 2];
const virtual = count - occupied;

// Orbitals 2p and 2p + 1 share level p, of energy p. The interaction moves a pair from one level to any other.
const table = (rank, entry, ...at) =>
  rank === 0 ? entry(...at) : Array.from({ length: count }, (_, p) => table(rank - 1, entry, ...at, p));
const pair = (p, q) => (p >> 1 === q >> 1 ? q - p : 0);
const energyOf = (p) => (p >> 1) - (p < occupied ? strength : 0);
const fock = tensor(table(2, (p, q) => (p === q ? energyOf(p) : 0)));
const integrals = tensor(table(4, (p, q, r, s) => -strength * pair(p, q) * pair(r, s)));

// The labels i to l are occupied orbitals, and a to d virtual ones. Each block is a view.
const amplitudes = { data: new Float64Array(occupied ** 2 * virtual ** 2), shape: [2, 2, virtual, virtual] };
const block = (array, labels) =>
  subarray(
    array,
    [...labels].map((label) => (label >= "i" ? [0, occupied] : [occupied, count])),
  );
const operandOf = (name, labels) => (name === "t" ? amplitudes : block(name === "f" ? fock : integrals, labels));

// Each row is antisymmetrised by the signed orders of its result.
const [NONE, IJ, AB] = [{ ijab: 1 }, { ijab: 1, jiab: -1 }, { ijab: 1, ijba: -1 }];
const BOTH = { ...IJ, ...AB, jiba: 1 };
const terms = [
  [1, "g", "abij", NONE],
  [1, "ft", "bc,ijac", AB],
  [-1, "ft", "kj,ikab", IJ],
  [0.5, "gt", "abcd,ijcd", NONE],
  [0.5, "gt", "klij,klab", NONE],
  [1, "gt", "kbcj,ikac", BOTH],
  [0.25, "gtt", "klcd,ijcd,klab", NONE],
  [1, "gtt", "klcd,ikac,jlbd", IJ],
  [-0.5, "gtt", "klcd,ikdc,ljab", IJ],
  [-0.5, "gtt", "klcd,lkac,ijdb", AB],
].flatMap(([coefficient, names, inputs, orders]) =>
  Object.entries(orders).map(([output, sign]) => ({
    equation: `${inputs}->${output}`,
    operands: inputs.split(",").map((labels, at) => operandOf(names[at], labels)),
    coefficient: sign * coefficient,
  })),
);

// Jacobi iteration: each residual, over its gap in energy, corrects its amplitude. The sum is planned only once.
let iterations = 0;
for (let largest = Infinity; largest > 1e-12; iterations++) {
  const residual = contractSum(terms).data;
  residual.forEach((value, at) => {
    const [a, b] = [Math.floor(at / virtual) % virtual, at % virtual];
    amplitudes.data[at] -= value / (energyOf(occupied + a) + energyOf(occupied + b) - 2 * energyOf(0));
  });
  largest = Math.max(...residual.map(Math.abs));
  assert.ok(iterations < 200, "The iteration does not converge.");
}
const energy = -strength + contract("ijab,ijab->", block(integrals, "ijab"), amplitudes).item() / 4;
console.log(`${terms.length} terms, ${iterations} iterations: E = ${energy.toFixed(10)}`);

// The check: the exact energy of one pair is the negative root of 1 = Σ strength / (2p − E).
let secular = 0;
for (let level = 0; level < levels; level++) secular += strength / (2 * level - energy);
assert.ok(energy < 0 && Math.abs(secular - 1) < 1e-10);
