// A transformer decoder layer in the manner of Llama: grouped-query attention and a gated feed-forward network.
// Position encodings and the norms' gains are left out. decoder.js runs it, and ../bench/decoder.js times it.
import { contract, reduce, subarray, tensor } from "einpath";

/** The shape of each weight, as a checkpoint has it. Every one of the `groups` of keys and values serves `heads` queries. */
export function weightShapes({ width, groups, heads, depth, hidden }) {
  const [queries, keys] = [groups * heads * depth, groups * depth];
  const attention = { q: [queries, width], k: [keys, width], v: [keys, width], o: [width, queries] };
  return { ...attention, gate: [hidden, width], up: [hidden, width], down: [width, hidden] };
}

/** Gives a function from a token and its position to the layer's output. The weights are read as they are stored. */
export function decoderLayer({ q, k, v, o, gate, up, down }, keys, values) {
  const sizes = { g: keys.shape[0], d: keys.shape[2] };
  const scale = tensor(sizes.d ** -0.5, { dtype: "float32" });
  return (token, position) => {
    const x = tensor(token);
    const input = normalised(x);
    contract("(gd)i,i->gd", k, input, { sizes, out: subarray(keys, [null, position]) });
    contract("(gd)i,i->gd", v, input, { sizes, out: subarray(values, [null, position]) });

    const soFar = [null, [0, position + 1]];
    const query = contract("(ghd)i,i,->ghd", q, input, scale, { sizes });
    const scores = softmax(contract("ghd,gsd->ghs", query, subarray(keys, soFar)));
    const attended = contract("ghs,gsd->ghd", scores, subarray(values, soFar));
    contract("o(ghd),ghd->o", o, attended, { out: x, accumulate: true });

    const middle = normalised(x);
    const [gates, units] = [gate, up].map((weight) => contract("fi,i->f", weight, middle).data);
    for (let f = 0; f < units.length; f++) units[f] *= gates[f] / (1 + Math.exp(-gates[f]));
    return contract("of,f->o", down, units, { out: x, accumulate: true });
  };
}

function normalised(x) {
  const meanSquare = contract("i,i->", x, x).item() / x.data.length;
  return contract("i,->i", x, 1 / Math.sqrt(meanSquare + 1e-6), { dtype: "float32" });
}

/** Along the last axis, in place. */
function softmax(scores) {
  const { data, shape } = scores;
  reduce(scores, "logsumexp", { axes: -1 }).data.forEach((logTotal, row) => {
    for (let at = row * shape[2], end = at + shape[2]; at < end; at++) data[at] = Math.exp(data[at] - logTotal);
  });
  return scores;
}
