// Other libraries' arrays. None of those libraries is imported: each array is known by members that a
// look-alike, such as a JSON copy of one, lacks, and what it reports is checked like any other input.
import { copyOf, elementCount, formatShape, sameList, type Dense, type Shape } from "../core/dense.js";
import { describe, EinpathError, messageOf } from "../core/errors.js";
import { readView } from "./lists.js";
import { readNested } from "./nested.js";
import { checkShape } from "./shape.js";
import { readStrided, type Strided } from "./strided.js";
import { kindOf } from "./typed.js";

interface MathjsMatrix {
  size(): number[];
  storage(): string;
}

/** ONNX Runtime's, or the transformers.js one that wraps it. */
interface OnnxTensor {
  readonly dims: Shape;
  readonly type: string;
  readonly data: unknown;
  readonly location: string;
}

/** TensorFlow.js's or jax-js's. */
interface DeviceArray {
  readonly shape: Shape;
  readonly dtype: string;
  dataSync(): unknown;
}

interface NumpyArray {
  readonly shape: Shape;
  readonly dtype: string;
  readonly data: ArrayBufferView;
  readonly strides: readonly number[];
  readonly storage: { readonly offset: number };
}

interface ScijsArray {
  readonly shape: Shape;
  readonly dtype: string;
  readonly dimension: number;
  get(...index: number[]): unknown;
}

interface JaxArray extends DeviceArray {
  readonly ref: JaxArray;
  readonly refCount: number;
  dispose(): void;
}

/** An array of mathjs, ONNX Runtime, transformers.js, TensorFlow.js, jax-js, numpy-ts or scijs ndarray. */
export type ForeignArray = MathjsMatrix | OnnxTensor | DeviceArray | NumpyArray | ScijsArray;

type Reader = (array: never, subject: string) => Dense;
type Members = Partial<Record<string, Record<string, unknown>>>;

const isMethod = (member: unknown): boolean => typeof member === "function";

/** Touches no getter that has an effect: ONNX Runtime's `data` may throw, and jax-js's `ref` counts. */
function readerOf(value: object): Reader | undefined {
  const array = value as Members;
  if (isMethod(array.dataSync)) {
    if (isMethod(array.throwIfDisposed) && array.dataId) return readTfjs;
    if (isMethod(array.blockUntilReady) && "ref" in array) return readJax;
  }
  if (array.storage) {
    if (isMathjsMatrix(value)) return readMathjs;
    if (isMethod(array.storage.iget) && "offset" in array.storage && array.strides) return readNumpy;
  }
  if (array.dims && isMethod((array.ort_tensor ?? array).getData)) return readOnnx;
  return isMethod(array.pick) && isMethod(array.get) && array.stride ? readScijs : undefined;
}

/** Reads another library's array, which is neither changed nor freed. Anything else gives undefined. */
export function readForeign(value: object, subject: string): Dense | undefined {
  const read = readerOf(value);
  try {
    return read?.(value as never, subject);
  } catch (cause) {
    if (cause instanceof EinpathError) throw cause;
    // The library's own words say whether the array was disposed of, or is on a GPU.
    throw new EinpathError("operand", `${subject} cannot be read: ${messageOf(cause)}`, { cause });
  }
}

/** The shape of another library's array, unchecked and with no data read. Anything else gives undefined. */
export function foreignShape(value: unknown): unknown {
  const read = typeof value === "object" && value !== null ? readerOf(value) : undefined;
  if (read === readMathjs) return (value as MathjsMatrix).size();
  return read === readOnnx ? (value as OnnxTensor).dims : read && (value as NumpyArray).shape;
}

export function isMathjsMatrix(value: unknown): value is MathjsMatrix {
  const matrix = value as Members | null | undefined;
  return Boolean(matrix?.isMatrix) && isMethod(matrix!.size) && isMethod(matrix!.storage);
}

/** Reads a matrix's nested arrays with `read`. They alone cannot tell the shape [0, 3] from [0]. */
export function readMathjsWith<T extends { readonly shape: Shape }>(
  read: (values: unknown, subject: string) => T,
  matrix: MathjsMatrix,
  subject: string,
): T {
  if (matrix.storage() === "dense") return withShape(read(matrix.valueOf(), subject), matrix.size(), subject);
  throw new EinpathError("operand", `${subject} is a sparse mathjs matrix. Convert it with math.matrix(m, "dense").`);
}

function withShape<T extends { readonly shape: Shape }>(found: T, claimed: unknown, subject: string): T {
  const shape = checkShape(claimed, subject);
  if (sameList(shape, found.shape) || elementCount(shape) + elementCount(found.shape) === 0) return { ...found, shape };
  throw new EinpathError(
    "operand",
    `${subject} has shape ${formatShape(shape)}, but its entries have shape ${formatShape(found.shape)}.`,
  );
}

function readMathjs(matrix: MathjsMatrix, subject: string): Dense {
  return readMathjsWith(readNested, matrix, subject);
}

/** Libraries also have strings, uint64 and packed 4-bit integers. */
function readNumeric(view: Strided, subject: string): Dense {
  if (/^(bool|b?float|complex|u?int(8|16|32)|int64)/.test(view.dtype as string)) return readStrided(view, subject);
  throw new EinpathError("operand", `${subject} has dtype ${describe(view.dtype)}, which einpath cannot compute in.`);
}

function readOnnx({ data, dims, type }: OnnxTensor, subject: string): Dense {
  return readNumeric({ data, shape: dims, dtype: type }, subject);
}

function readTfjs(array: DeviceArray, subject: string): Dense {
  const { shape, dtype } = array;
  const stored = array.dataSync() as Int32Array;
  // A cast that widens keeps the old storage.
  const Type = dtype === "float32" ? Float32Array : dtype === "int32" ? Int32Array : undefined;
  return readNumeric({ data: Type && kindOf(stored) !== Type.name ? new Type(stored) : stored, shape, dtype }, subject);
}

function readJax(array: JaxArray, subject: string): Dense {
  const { shape, dtype, refCount } = array;
  try {
    // Reading uses up one reference, and `ref` adds one. A bool takes 32 bits.
    const data = array.ref.dataSync() as Int32Array;
    return readNumeric({ data: dtype === "bool" ? new Uint8Array(data) : data, shape, dtype }, subject);
  } finally {
    if (array.refCount > refCount) array.dispose();
  }
}

function readNumpy({ data, shape, dtype, strides, storage }: NumpyArray, subject: string): Dense {
  // Where JavaScript has no Float16Array, numpy-ts keeps float16 in a Float32Array.
  const storedAs = dtype === "float16" && kindOf(data) === "Float32Array" ? "float32" : dtype;
  const dense = readNumeric({ data, shape, dtype: storedAs, stride: strides, offset: storage.offset }, subject);
  // The data is on numpy-ts's WebAssembly heap. It is reused once the array is collected, perhaps during an await.
  return dense.data.buffer === data.buffer ? copyOf(dense) : dense;
}

function readScijs(array: ScijsArray, subject: string): Dense {
  // A pick from a scalar has no element, though its shape is [] and its data is its parent's.
  if (array.dimension < 0) throw new EinpathError("operand", `${subject} is a nil ndarray, which has no element.`);
  if (array.dtype !== "generic") return readView(array as unknown as Strided, subject);
  // A generic store has only get and set.
  const shape = checkShape(array.shape, subject);
  const entriesAt = (index: number[]): unknown =>
    index.length < shape.length
      ? Array.from({ length: shape[index.length] }, (_, i) => entriesAt([...index, i]))
      : array.get(...index);
  return withShape(readNested(entriesAt([]), subject), shape, subject);
}
