// A row is { name, peers, ours, checkedAgainst }. `peers` and `ours` hold an outcome for each column:
// { first, best } in seconds, { cutOffAt }, { skipped } or { error }.

const NATIVE_PEERS = ["NumPy", "PyTorch"];

const bestOf = (outcomes, names) => Math.min(...names.map((name) => outcomes[name]?.best ?? Infinity));

/** The time of the faster of NumPy and PyTorch, or Infinity. */
export const fasterPeer = (peers) => bestOf(peers, NATIVE_PEERS);

const figure = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));
const tableRow = (cells) => `| ${cells.map((cell, i) => cell.padEnd(i === 0 ? 24 : 16)).join(" | ")} |`;
const tableHead = (titles) => `${tableRow(titles)}\n${tableRow(titles.map(() => "---"))}`;
const escaped = (text) => String(text).replace(/[|\\<]/g, "\\$&");

function formatTime(seconds) {
  const [unit, scale] = seconds < 1e-3 ? ["µs", 1e6] : seconds < 1 ? ["ms", 1e3] : ["s", 1];
  return `${figure(seconds * scale)} ${unit}`;
}

function cell(outcome, baseline = Infinity) {
  if (outcome?.error) return "failed";
  if (outcome?.cutOffAt) return `over ${formatTime(outcome.cutOffAt)}`;
  if (!outcome?.best) return "-";
  return formatTime(outcome.best) + (baseline < Infinity ? ` (${figure(outcome.best / baseline)})` : "");
}

export function formatHead(suite, peerNames, ourNames) {
  const firstCalls = `first call: ${ourNames.join(" / ")}`;
  return `\n### ${escaped(suite)}\n\n${tableHead(["case", ...peerNames, ...ourNames, firstCalls, "checked against"])}`;
}

export function formatRow({ name, peers, ours, checkedAgainst }, peerNames) {
  const outcomes = Object.values(ours);
  return tableRow([
    escaped(name),
    ...peerNames.map((peer) => cell(peers[peer])),
    ...outcomes.map((outcome) => cell(outcome, fasterPeer(peers))),
    outcomes.map(({ first }) => (first ? formatTime(first) : "-")).join(" / "),
    checkedAgainst ?? "nothing",
  ]);
}

/** The geometric mean and the worst case of each of our columns, over each baseline that was measured. */
export function summarize(rows, ourNames) {
  const baselines = [
    ["the faster peer", ourNames, (row) => fasterPeer(row.peers)],
    ["jax-js", ourNames, (row) => bestOf(row.peers, ["jax-js"])],
    ["sync", ourNames.filter((name) => name === "auto"), (row) => bestOf(row.ours, ["sync"])],
  ];
  return baselines.flatMap(([over, names, baseline]) =>
    names.flatMap((name) => {
      const ratios = rows
        .map((row) => ({ name: row.name, ratio: row.ours[name].best / baseline(row) }))
        .filter(({ ratio }) => ratio > 0);
      if (ratios.length === 0) return [];
      const geometricMean = Math.exp(ratios.reduce((sum, { ratio }) => sum + Math.log(ratio), 0) / ratios.length);
      const worst = ratios.reduce((a, b) => (b.ratio > a.ratio ? b : a));
      return [{ name, over, cases: ratios.length, geometricMean, worst }];
    }),
  );
}

export function formatSummary(summary, caseCount) {
  const rows = summary.map(({ name, over, cases, geometricMean, worst }) =>
    tableRow([
      `${name} / ${over}`,
      figure(geometricMean),
      `${figure(worst.ratio)} (${escaped(worst.name)})`,
      `${cases} of ${caseCount}`,
    ]),
  );
  return ["", tableHead(["ratio of times", "geometric mean", "worst case", "cases"]), ...rows].join("\n");
}
