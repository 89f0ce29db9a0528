// Node loads this before any program. It gives Jest and Vitest one more reporter, and listens to node:test.
const { join } = require("node:path");

const runner = /[\\/](jest|vitest)(\.m?js)?$/.exec(process.argv[1] ?? "")?.[1];
const isInsideATest = process.env.JEST_WORKER_ID || process.env.VITEST;

if (runner && !isInsideATest) {
  const flag = runner === "jest" ? "--reporters" : "--reporter";
  const isBail = (word) => /^(--bail(=.*)?|-b)$/.test(word ?? "");
  // A test that failed before the patch must not keep the others from running.
  const words = process.argv.filter((word, at, all) => !isBail(word) && !(isBail(all[at - 1]) && /^\d+$/.test(word)));
  const added = words.some((word) => word.startsWith(flag)) ? [] : [`${flag}=default`];
  added.push(`${flag}=${join(__dirname, `${runner}.cjs`)}`);
  // Without --ci, a test with no stored snapshot writes one, and passes whatever the code does.
  if (runner === "jest") added.push("--testLocationInResults", ...(words.includes("--ci") ? [] : ["--ci"]));
  words.splice(words.includes("--") ? words.indexOf("--") : words.length, 0, ...added);
  process.argv.splice(0, Infinity, ...words);
} else if (!isInsideATest) {
  require("./node_test.cjs");
}
