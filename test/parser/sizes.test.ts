import { expect, test } from "vitest";
import { parseCount, parseShapes } from "../../src/parser/sizes.js";

test.each(["1048576", " 1,048,576", "1_048_576", "2^20", "2 ** 20", "1.048576e6", "1.048576E+6"])(
  "%j is a count",
  (text) => expect(parseCount(text)).toBe(2 ** 20),
);

test.each(["", "1,5", "1.5", "-1", "2^", "0x10", "2^9999", "12 MB"])("%j is no count", (text) =>
  expect(parseCount(text)).toBeUndefined(),
);

test.each([
  "2x8,,3",
  " 2 × 2^3, scalar; 3 ",
  "2X8\n()\n3\n",
  "(2,8), (), (3,)",
  "(2,8)()(3)",
  "[(2, 8), (), (3,),]",
  "[[2, 8], [], [3]]",
  "[2 8] [] [3]",
  "[torch.Size([2, 8]), torch.Size([]), torch.Size([3])]",
])("%j is a matrix, a scalar and a vector", (text) => expect(parseShapes(text)).toEqual([[2, 8], [], [3]]));

test.each(["4, 2x", "4, 2*3", "4, (2,-3)", "4, (2,3", "4, (2, None)", "4, 2.5"])(
  "%j is refused at its operand",
  (text) => expect(() => parseShapes(text)).toThrow(/^Operand 1 cannot have the shape "/),
);
