// A peer is a long-lived process. It prints its version, then answers each line of JSON with one.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const GIVE_UP_SECONDS = 240;

const script = (name) => fileURLToPath(new URL(`../peers/${name}`, import.meta.url));

function environmentFor(threads) {
  const env = { ...process.env };
  // These two slow NumPy down.
  delete env.OPENBLAS_CORETYPE;
  delete env.OPENBLAS_L2_SIZE;
  if (threads) for (const pool of ["OMP", "OPENBLAS", "MKL"]) env[`${pool}_NUM_THREADS`] = String(threads);
  return env;
}

/** Gives undefined if the program or its library is missing. */
async function launch(name, command, args, threads) {
  const child = spawn(command, args, { env: environmentFor(threads), stdio: ["pipe", "pipe", "inherit"] });
  // A process that cannot start, or dies, shows as the end of its output.
  child.on("error", () => {});
  child.stdin.on("error", () => {});
  const close = () => child.pid !== undefined && child.kill("SIGKILL");
  process.once("exit", close);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

  // BLAS and OpenMP threads spin after their work, on cores that the next library needs, so a peer
  // is stopped between turns. Windows has no such signal: there, wait until they have given up.
  const canStop = process.platform !== "win32";
  async function nextReply() {
    const timer = setTimeout(close, GIVE_UP_SECONDS * 1000);
    const { value } = await lines.next();
    clearTimeout(timer);
    if (value === undefined) return undefined;
    if (canStop) child.kill("SIGSTOP");
    else await sleep(300);
    return JSON.parse(value);
  }

  const greeting = await nextReply();
  if (!greeting) return undefined;
  const peer = {
    name,
    version: greeting.version,
    close,
    async ask(request) {
      if (canStop) child.kill("SIGCONT");
      child.stdin.write(`${JSON.stringify(request)}\n`);
      const reply = await nextReply();
      if (reply) return reply;
      Object.assign(peer, await launch(name, command, args, threads));
      return { error: `its process died, or gave no answer in ${GIVE_UP_SECONDS} s` };
    },
  };
  return peer;
}

/**
 * The peers that are installed. Each library comes from the first of `pythons` that has it. PyTorch
 * takes its turn first, as NumPy is the one that can be a hundred times slower and worth cutting off.
 */
export async function startPeers({ pythons, jaxNode, threads, program = "python.py" }) {
  const peers = [];
  for (const name of ["PyTorch", "NumPy"]) {
    let peer;
    for (const python of pythons) peer ??= await launch(name, python, ["-B", script(program), name], threads);
    if (peer) peers.push(peer);
  }
  if (jaxNode) {
    const peer = await launch("jax-js", jaxNode, [script("jax.js")], threads);
    if (!peer) throw new Error(`${jaxNode} could not run @jax-js/jax, which needs Node 24 or later.`);
    peers.push(peer);
  }
  return peers;
}
