const { record } = require("./results.cjs");

function verdict(test) {
  if (test.failing) return { outcome: "skipped", message: "it is expected to fail" };
  if (test.status === "passed") return { outcome: "passed" };
  if (test.status !== "failed") return { outcome: "skipped", message: "it is skipped" };
  const [detail = ""] = test.failureMessages;
  const isAssertion = test.failureDetails?.[0]?.matcherResult || /^(Error: )?\S*(expect|[aA]ssert)/.test(detail);
  return { outcome: isAssertion ? "failed" : "broke", message: detail.split(/\n\s+at /)[0], detail };
}

module.exports = class {
  constructor() {
    record("jest");
  }

  onTestFileStart({ path }) {
    record("jest", { path, outcome: "running" });
  }

  onTestFileResult({ path }, { testResults, testExecError: error, failureMessage: detail }) {
    record("jest", error ? { path, outcome: "broke", message: error.message, detail } : { path, outcome: "waiting" });
    for (const test of testResults) {
      const titles = [...test.ancestorTitles, test.title];
      record("jest", { path, titles, line: test.location?.line ?? 0, ...verdict(test) });
    }
  }
};
