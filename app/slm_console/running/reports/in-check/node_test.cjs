// Listens to node:test's own events in the process of each test file. A reporter in NODE_OPTIONS would clash with one
// in the command, since Node wants as many destinations as reporters.
const { EventEmitter } = require("node:events");
const { Readable } = require("node:stream");
const { fileURLToPath } = require("node:url");
const { record, failure } = require("./results.cjs");

const isTheParent = !process.env.NODE_TEST_CONTEXT && process.execArgv.includes("--test");
const isIsolated = !process.execArgv.some((word) => /isolation=none/.test(word));
const main = process.argv[1];
const titles = [];

function verdict(type, { skip, todo, details }) {
  if (skip || todo) return { outcome: "skipped", message: `it is ${skip ? "skipped" : "marked as to do"}` };
  const error = details?.error;
  // Its subtests have their own records.
  if (error?.failureType === "subtestsFailed") return { outcome: "waiting" };
  if (type === "test:fail") return failure(error?.cause ?? error);
  return { outcome: details?.type === "suite" ? "waiting" : "passed" };
}

function hear(type, test) {
  const path = test.file?.startsWith("file:") ? fileURLToPath(test.file) : (test.file ?? main);
  const place = { path, line: test.line ?? 0 };
  if (type === "test:start") {
    titles.splice(test.nesting, Infinity, test.name);
  } else if (type === "test:dequeue") {
    record("node", { ...place, titles: [test.name], outcome: "running" });
  } else if (type === "test:complete") {
    record("node", { ...place, titles: [test.name], outcome: "waiting" });
  } else if (type === "test:pass" || type === "test:fail") {
    record("node", { ...place, titles: [test.name], outcome: "waiting" });
    record("node", { ...place, titles: [...titles.slice(0, test.nesting), test.name], ...verdict(type, test) });
  }
}

// A program that a test starts inherits this variable, and may be meant to crash.
const isStartedByATest = Boolean(process.env.SLM_IN_NODE_TEST);

if (isTheParent && isIsolated) {
  record("node");
} else if (!isStartedByATest) {
  Readable.prototype.emit = function (type, data) {
    if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") hear(type, data);
    return EventEmitter.prototype.emit.apply(this, arguments);
  };
}

if (process.env.NODE_TEST_CONTEXT && main && !isStartedByATest) {
  process.env.SLM_IN_NODE_TEST = "1";
  record("node");
  process.on("uncaughtExceptionMonitor", (error) => {
    if (!titles.length) record("node", { path: main, ...failure(error) });
  });
}
