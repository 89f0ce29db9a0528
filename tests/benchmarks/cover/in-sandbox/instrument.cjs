// Has Istanbul instrument a file in place. Each process that loads it adds a line of counts to counts.jsonl.
const { appendFileSync, readFileSync, writeFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { createInstrumenter } = require("istanbul-lib-instrument");

const [path, counts] = [process.argv[2], resolve("counts.jsonl")];
const instrumenter = createInstrumenter({ esModules: true, parserPlugins: path.endsWith(".ts") ? ["typescript"] : [] });
// A library's own "istanbul ignore" comments would hide its hardest branches.
const text = instrumenter.instrumentSync(readFileSync(path, "utf8").replaceAll("istanbul ignore", ""), path);
const report = `(globalThis.afterAll ?? ((write) => process.on("exit", write)))(() => {
  const file = globalThis.__coverage__[${JSON.stringify(path)}];
  process.getBuiltinModule("fs").appendFileSync(${JSON.stringify(counts)}, JSON.stringify(file) + "\\n");
});`;
writeFileSync(path, `${text}\n${report}\n`);
appendFileSync(counts, `${JSON.stringify(instrumenter.lastFileCoverage())}\n`);
