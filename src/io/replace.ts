import { createHash, randomBytes } from "node:crypto";
import { constants, rmSync, type Stats } from "node:fs";
import { access, open, readdir, readlink, realpath, rename, rm, stat, type FileHandle } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { Lru } from "../core/lru.js";
import { checkRegular, fileRefusal, type NamedFile } from "./file.js";

/** A temporary file that will take another's place in one step. */
interface Replacement {
  readonly handle: FileHandle;
  commit(): Promise<void>;
  /** Never rejects. After a commit it does nothing. */
  abort(): Promise<void>;
}

const ignore = (): undefined => undefined;

/** Opens a temporary file beside the target: a rename is atomic only within one file system. */
export async function startReplacement({ path, name }: NamedFile): Promise<Replacement> {
  const old = await stat(path).catch(unlessMissing);
  if (old) {
    checkRegular(old, name);
    // A rename would replace a read-only file too.
    await access(path, constants.W_OK);
  }
  const target = await followLinks(path).catch(unlessMissing);
  if (target === undefined) throw fileRefusal(name, "cannot be written: its directory does not exist.");
  const directory = dirname(target);
  await sweep(directory);

  const temporary = join(directory, `${machinePrefix()}${process.pid}-${randomBytes(6).toString("hex")}.tmp`);
  // Private until it is whole, in case the old file is.
  const handle = await open(temporary, "wx+", old ? 0o600 : 0o666);
  removeOnExit(temporary);
  return {
    handle,
    async commit() {
      if (old) await inherit(handle, old);
      await handle.sync();
      await handle.close();
      await rename(temporary, target);
      forget(temporary);
      await syncDirectory(directory).catch(ignore);
    },
    async abort() {
      await handle.close().catch(ignore);
      await rm(temporary, { force: true }).catch(ignore);
      forget(temporary);
    },
  };
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}

/** The file that a write to `path` reaches. Unlike `realpath`, it follows a link to a file that does not exist yet. */
async function followLinks(path: string): Promise<string> {
  const directory = await realpath(dirname(path));
  const link = await readlink(path).catch(ignore);
  if (link === undefined) return join(directory, basename(path));
  return followLinks(isAbsolute(link) ? link : directory + sep + link);
}

/** Only root may give a file away, and some file systems have no modes, so neither failure loses the result. */
async function inherit(handle: FileHandle, { uid, gid, mode }: Stats): Promise<void> {
  await handle
    .chown(uid, gid)
    .catch(() => handle.chown(-1, gid))
    .catch(ignore);
  await handle.chmod(mode & 0o777).catch(ignore);
}

/** Makes a rename survive a power cut. Windows cannot open a directory. */
async function syncDirectory(directory: string): Promise<void> {
  const handle = await open(directory, "r");
  await handle.sync().finally(() => handle.close());
}

const unfinished = /* @__PURE__ */ new Set<string>();

function removeUnfinished(): void {
  for (const path of unfinished) rmSync(path, { force: true });
}

function removeOnExit(path: string): void {
  if (unfinished.add(path).size === 1) process.on("exit", removeUnfinished);
}

function forget(path: string): void {
  if (unfinished.delete(path) && unfinished.size === 0) process.off("exit", removeUnfinished);
}

/** A directory may be shared between machines, and a process id means something only on its own. */
function machinePrefix(): string {
  return `.einpath-${createHash("sha256").update(hostname()).digest("hex").slice(0, 8)}-`;
}

const swept = /* @__PURE__ */ new Lru<string, true>(1000);

/** Removes what killed processes left. Listing a directory at every write would make filling it quadratic. */
async function sweep(directory: string): Promise<void> {
  if (swept.get(directory)) return;
  swept.set(directory, true, 1);
  const pattern = new RegExp(`^\\${machinePrefix()}(\\d+)-[0-9a-f]{12}\\.tmp$`);
  for (const entry of (await readdir(directory).catch(ignore)) ?? []) {
    const owner = pattern.exec(entry)?.[1];
    if (owner && hasEnded(Number(owner))) await rm(join(directory, entry)).catch(ignore);
  }
}

function hasEnded(pid: number): boolean {
  try {
    // Signal 0 is not delivered: it only asks whether the process exists.
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
