// One workload, measured by each library in turn while the others are idle.
import { digestOf, mismatchOf } from "./digest.js";
import { measure, settle } from "./measure.js";
import { fasterPeer } from "./report.js";
import { operandsOf, scalesOf } from "./workloads.js";

/** Our columns of the table: each backend at each count of threads. */
export async function columnsOf(backends, threadCounts = [undefined]) {
  if (backends.length === 0) return [];
  const { contract, contractAsync } = await import("einpath");
  return backends.flatMap((backend) =>
    threadCounts.map((threads) => ({
      name: threadCounts.length > 1 ? `${backend} ×${threads}` : backend,
      contract: ["js", "wasm", "native", "sync"].includes(backend) ? contract : contractAsync,
      options: { ...(!["auto", "sync"].includes(backend) && { backend }), ...(threads && { threads }) },
    })),
  );
}

export async function measurePeers(workload, peers, { budget, cutOff, bothOrders }) {
  const outcomes = {};
  for (const peer of peers) {
    const rival = cutOff && fasterPeer(outcomes) < Infinity ? fasterPeer(outcomes) : null;
    await settle();
    outcomes[peer.name] = await peer.ask({ ...workload, scales: scalesOf(workload), budget, rival, bothOrders });
  }
  return outcomes;
}

/** A call with defaults has no options argument, as users write it. */
function argumentsOf({ equation, path }, operands, options) {
  const given = path ? { ...options, optimize: path } : options;
  return [equation, ...operands, ...(Object.keys(given).length > 0 ? [given] : [])];
}

export async function measureOurs(workload, columns, { budget }) {
  const operands = columns.length > 0 ? operandsOf(workload) : [];
  const outcomes = {};
  for (const { name, contract, options } of columns) {
    const args = argumentsOf(workload, operands, options);
    await settle();
    outcomes[name] = await measure(() => contract(...args), budget).catch((error) => ({ error: String(error) }));
  }
  return outcomes;
}

/** NumPy's value, or else PyTorch's. With neither, the js backend's, or that of wasm if js alone was timed. */
async function referenceOf(workload, peers, ours) {
  const peer = ["NumPy", "PyTorch"].find((name) => peers[name]?.digests);
  if (peer) return { name: peer, digest: peers[peer].digests[0] };
  const timed = Object.keys(ours).filter((name) => ours[name].digests);
  if (timed.length === 0) return undefined;
  const backend = timed.every((name) => name.startsWith("js")) ? "wasm" : "js";
  if (timed.includes(backend)) return { name: backend, digest: ours[backend].digests[0] };
  const { contract } = await import("einpath");
  const result = contract(...argumentsOf(workload, operandsOf(workload), { backend }));
  return { name: backend, digest: digestOf(result) };
}

/** A row of the report. A wrong value counts as a failure, and its time is dropped. */
export async function checkedRow(workload, peers, ours) {
  const reference = await referenceOf(workload, peers, ours);
  const check = ({ digests = [], ...outcome }) => {
    const mismatch = reference && digests.map((one) => mismatchOf(one, reference.digest, workload.dtype)).find(Boolean);
    return mismatch ? { error: `the result differs from that of ${reference.name}: ${mismatch}` } : outcome;
  };
  const checkAll = (outcomes) => Object.fromEntries(Object.entries(outcomes).map(([name, one]) => [name, check(one)]));
  return { name: workload.name, peers: checkAll(peers), ours: checkAll(ours), checkedAgainst: reference?.name };
}
