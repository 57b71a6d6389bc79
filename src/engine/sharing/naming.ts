import type { Program } from "../../program/program.js";
import type { Name, Store } from "./store.js";

/** A value's name, and its labels in an order that depends on the name alone. */
export interface Named {
  readonly name: Name;
  readonly canonical: readonly number[];
}

/**
 * Names every value of a program, given its inputs' names. Two steps get one name if they do the same to
 * the same arguments, whatever their labels are called, their arguments' order or their axis order.
 */
export function nameValues(store: Store, program: Program, inputs: readonly Name[]): Named[] {
  const values = inputs.map((name, input): Named => ({ name, canonical: program.inputs[input] }));
  for (const { args, labels } of program.steps) {
    const named = args.map((arg) => values[arg]);
    const [first, second = first] = named;
    if (second.name.id < first.name.id) named.reverse();
    let spelt = spell(named, labels);
    if (second !== first && second.name === first.name) {
      const swapped = spell([second, first], labels);
      if (swapped.key < spelt.key) spelt = swapped;
    }
    const names = named.map(({ name }) => name);
    values.push({ name: store.name(spelt.key, names), canonical: spelt.canonical });
  }
  return values;
}

/** Writes a step with its labels numbered as first met. */
function spell(args: readonly Named[], kept: readonly number[]): { key: string; canonical: number[] } {
  const met: number[] = [];
  let key = "";
  for (const { name, canonical } of args) {
    key += `${name.id}:`;
    for (const label of canonical) {
      const number = met.indexOf(label);
      key += number >= 0 ? `${number},` : kept.includes(label) ? "k" : "s";
      if (number < 0) met.push(label);
    }
    key += ";";
  }
  return { key, canonical: met.filter((label) => kept.includes(label)) };
}
