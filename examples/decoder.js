// Decodes token by token on bfloat16 weights, with a cache of keys and values that is allocated once.
import assert from "node:assert/strict";
import { decoderLayer, weightShapes } from "./decoder-layer.js";

const sizes = { width: 64, groups: 2, heads: 4, depth: 8, hidden: 160 };
const { width, groups, heads, depth } = sizes;
const [room, tokenCount] = [32, 20];

// A real model's weights come in this form from readSafetensors. A bfloat16 is the upper half of a float32.
let drawn = 0;
const noise = (count, scale) => Float32Array.from({ length: count }, () => scale * Math.sin(++drawn * drawn));
const weights = {};
for (const [name, shape] of Object.entries(weightShapes(sizes))) {
  const floats = noise(
    shape.reduce((a, b) => a * b),
    0.2,
  );
  weights[name] = {
    data: Uint16Array.from(new Uint32Array(floats.buffer), (bits) => bits >>> 16),
    shape,
    dtype: "bfloat16",
  };
}

const cache = () => ({ data: new Float32Array(groups * room * depth), shape: [groups, room, depth] });
const layer = decoderLayer(weights, cache(), cache());
const tokens = Array.from({ length: tokenCount }, () => noise(width, 1));
const outputs = tokens.map((token, position) => layer(token, position).data);
console.log(`After ${tokenCount} tokens: ${[...outputs.at(-1).subarray(0, 4)].map((x) => x.toFixed(4)).join(" ")} …`);

// The check: the same layer in plain lists of doubles, with no cache.
const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
const plus = (a, b) => a.map((x, i) => x + b[i]);
const norm = (x) => x.map((value) => value / Math.sqrt(dot(x, x) / width + 1e-6));
const split = (list, length) =>
  Array.from({ length: list.length / length }, (_, i) => list.slice(i * length, (i + 1) * length));
function times(name, x) {
  const wide = new Float32Array(Uint32Array.from(weights[name].data, (bits) => bits << 16).buffer);
  return split(wide, x.length).map((row) => dot(row, x));
}
const [queries, keys, values] = ["q", "k", "v"].map((name) =>
  tokens.map((token) => split(times(name, norm([...token])), depth)),
);
tokens.forEach((token, position) => {
  const attended = queries[position].flatMap((query, head) => {
    const group = Math.floor(head / heads);
    const odds = keys.slice(0, position + 1).map((key) => Math.exp(dot(query, key[group]) / Math.sqrt(depth)));
    const total = odds.reduce((a, b) => a + b);
    return query.map(
      (_, d) =>
        dot(
          odds,
          values.map((value) => value[group][d]),
        ) / total,
    );
  });
  const x = plus([...token], times("o", attended));
  const up = times("up", norm(x));
  const units = times("gate", norm(x)).map((gate, f) => (up[f] * gate) / (1 + Math.exp(-gate)));
  plus(x, times("down", units)).forEach((expected, i) => assert.ok(Math.abs(outputs[position][i] - expected) < 1e-4));
});
