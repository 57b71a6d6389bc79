import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";

const root = fileURLToPath(new URL("../../", import.meta.url));
const { config } = ts.readConfigFile(`${root}tsconfig.json`, ts.sys.readFile);
const [calls, views] = ["calls", "views"].map((name) => `${root}test/types/${name}.ts`);
const worded = `${root}src/api/worded.ts`;

/** Each line of a file that is never written, and what the compiler must say of it. */
const MISTAKES = [
  ['contract("ij,jk->ik", a)', "The equation needs 2 operands"],
  ['contract("ij,jk->ix", a, a)', "Output label x is in no operand, and not in sizes"],
  ['contract("(ij->i", a)', "A group is never closed"],
  [
    'contract("batch heads queries depth, batch heads keys depth -> batch heads queries kyes", a, a, { labels: "words" })',
    "Output label kyes is in no operand",
  ],
];
// The compiler names a type that is imported, so these share a file here, as in the package's declarations.
const text = [
  ts.sys.readFile(`${root}src/api/equation-types.ts`),
  ts.sys.readFile(`${root}src/api/contract.ts`)!.replace(/^import .*equation-types.*$/m, ""),
  "const a = [[1]];",
  ...MISTAKES.map(([line]) => line),
].join("\n");

let program: ts.Program | undefined;

function diagnosticsOf(file: string): readonly ts.Diagnostic[] {
  if (!program) {
    const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
    const host = ts.createCompilerHost(options);
    host.readFile = (name) => (name === worded ? text : ts.sys.readFile(name));
    program = ts.createProgram([calls, views, worded], options, host);
  }
  return ts.getPreEmitDiagnostics(program, program.getSourceFile(file));
}

test("the compiler accepts every valid call, and reports every mistake, in calls.ts and views.ts", () => {
  const host = { getCanonicalFileName: String, getCurrentDirectory: () => root, getNewLine: () => "\n" };
  expect(ts.formatDiagnostics([calls, views].flatMap(diagnosticsOf), host)).toBe("");
});

test("the compiler's messages give a mistake in words", () => {
  const messages = diagnosticsOf(worded).map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"));
  expect(messages).toEqual(MISTAKES.map(([, words]) => expect.stringContaining(words)));
});
