/** The least number, from `size` up, that has at most so many significant bits. */
export function roundedUp(size: number, bits: number): number {
  const length = size < 2 ** 32 ? 32 - Math.clz32(size) : 64 - Math.clz32(size / 2 ** 32);
  if (length <= bits) return size;
  const unit = length - bits < 31 ? 1 << (length - bits) : 2 ** (length - bits);
  return Math.ceil(size / unit) * unit;
}
