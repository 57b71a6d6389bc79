import { writeFileSync } from "node:fs";
import zlib from "node:zlib";
import { expect, test } from "vitest";
import { readNpy, readNpz } from "../../src/io/index.js";
import { dictionaryOf, expectRefusal, headerBytes, npyBytes, scratchFile } from "./support.js";

/** Little-endian fields, each given as its width and its value. */
function fields(...pairs) {
  return Buffer.concat(
    pairs.map(([width, value]) => {
      const bytes = Buffer.alloc(width);
      bytes.writeUIntLE(value, 0, Math.min(width, 6));
      return bytes;
    }),
  );
}

/** A zip archive, as in PKWARE's APPNOTE, sections 4.3.7, 4.3.12 and 4.3.16. `claims` overrides a member's fields. */
function zipOf(members, deflate = false, claims = {}) {
  let [body, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [key, contents] of Object.entries(members)) {
    const name = Buffer.from(key);
    const data = deflate ? zlib.deflateRawSync(contents) : contents;
    const {
      method = deflate ? 8 : 0,
      size = contents.length,
      crc = zlib.gzipSync(contents).subarray(-8).readUInt32LE(),
    } = claims;
    const common = fields(
      [2, 20],
      [2, 0x800],
      [2, method],
      [4, 0],
      [4, crc],
      [4, data.length],
      [4, size],
      [4, name.length],
    );
    directory = Buffer.concat([
      directory,
      Buffer.from("PK\x01\x02\0\0"),
      common,
      fields([10, 0], [4, body.length]),
      name,
    ]);
    body = Buffer.concat([body, Buffer.from("PK\x03\x04"), common, name, data]);
  }
  const count = Object.keys(members).length;
  const end = fields([4, 0], [2, count], [2, count], [4, directory.length], [4, body.length], [2, 0]);
  return Buffer.concat([body, directory, Buffer.from("PK\x05\x06"), end]);
}

const small = npyBytes(">i2", [2, 3], true, (position) => -position);
const large = npyBytes(">c8", [300, 101], false, (position, part) => position + part);
const readZip = (bytes) => readNpz(scratchFile(bytes, "a.npz"));

test.each([false, true])("members read as the files they hold (compressed: %s)", async (deflate) => {
  const members = {
    "é.npy": small,
    "/layer/weight.npy": large,
    "folder/": Buffer.of(),
    "__MACOSX/._é.npy": Buffer.of(1),
  };
  const arrays = await readZip(zipOf(members, deflate));
  expect([...arrays.keys()]).toEqual(["é", "/layer/weight"]);
  expect(arrays.get("é").toArray()).toEqual([
    [0, -1, -2],
    [-3, -4, -5],
  ]);
  expect(arrays.get("/layer/weight")).toEqual(await readNpy(scratchFile(large)));
});

test("with widen: false, a narrow member stays narrow", async () => {
  const arrays = await readNpz(scratchFile(zipOf({ "a.npy": small, "b.npy": large }, true)), { widen: false });
  expect(arrays.get("a")).toEqual({ data: Int16Array.of(0, -1, -2, -3, -4, -5), shape: [2, 3], dtype: "int16" });
  expect(arrays.get("b")).toEqual(await readNpy(scratchFile(large)));
});

test("an empty archive is an empty map", async () => {
  expect(await readZip(zipOf({}))).toEqual(new Map());
});

const boastful = headerBytes(dictionaryOf("<f8", [2 ** 28]));

test.each([
  ["readNpy", small],
  ["cut short", zipOf({ "x.npy": small }).subarray(0, -30)],
  ['"x.npy" in', zipOf({ "x.npy": headerBytes(dictionaryOf("|O", [1])) })],
  ["is not a .npy file: it is empty", zipOf({ "x.npy": Buffer.of() })],
  ["shorter than its header says", zipOf({ "x.npy": boastful })],
  ["shorter than the archive says", zipOf({ "x.npy": boastful }, true, { size: 2 ** 32 - 2 })],
  ["cut short", zipOf({ "x.npy": large.subarray(0, -8) }, true, { size: large.length })],
  ["another method than deflate", zipOf({ "x.npy": small }, false, { method: 12 })],
])("a refusal says: %s", (phrase, bytes) => expectRefusal(readZip(bytes), "a.npz", phrase));

test("a member that cannot be read is left out, and asking for it says why", async () => {
  const text = Buffer.concat([headerBytes(dictionaryOf("<U3", [2])), Buffer.alloc(24)]);
  const arrays = await readZip(zipOf({ "y.npy": text, "X.npy": small, "notes.txt": Buffer.from("Hello") }, true));
  expect([...arrays.keys()]).toEqual(["X"]);
  expect([arrays.get("X").shape, arrays.get("z"), arrays.has("y")]).toEqual([[2, 3], undefined, false]);
  expect(() => arrays.get("y")).toThrow(/^"y.npy" in ".*a.npz" holds text/);
  expect([...arrays.unreadable.keys()]).toEqual(["y", "notes.txt"]);
});

test.skipIf(!zlib.crc32)("whichever bit is flipped, an archive is refused or reads the same", async () => {
  const bytes = zipOf({ "é.npy": small, "b.npy": npyBytes("<f4", [1], false, () => 7) });
  const right = [...(await readZip(bytes))];
  const file = scratchFile(bytes, "flipped.npz");
  for (let at = 0; at < bytes.length; at++) {
    // Padding in the arrays' headers is most of the file, and one bit of each byte of it will do.
    for (const bit of bytes[at] === 0x20 ? [1] : [1, 2, 8, 64]) {
      writeFileSync(
        file,
        bytes.map((byte, index) => (index === at ? byte ^ bit : byte)),
      );
      const read = await readNpz(file).catch((error) => error);
      if (read instanceof Error) expect(read.code).toBe("file");
      else expect([at, bit, ...read]).toEqual([at, bit, ...right]);
    }
  }
});

test("a changed name is refused", async () => {
  const bytes = zipOf({ "a.npy": small, "b.npy": small });
  bytes[bytes.lastIndexOf("b.npy")] ^= 1;
  await expectRefusal(readZip(bytes), '"c.npy" in', 'its own header names it "b.npy"');
});

test.skipIf(!zlib.crc32)("a flipped bit is refused", async () => {
  const bytes = zipOf({ "x.npy": large });
  bytes[5000] ^= 1;
  await expectRefusal(readZip(bytes), "checksum");
});
