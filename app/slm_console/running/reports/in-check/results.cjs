// Writing a result down, as slm_results.py does.
const { appendFileSync } = require("node:fs");
const { stripVTControlCharacters } = require("node:util");

// Taken now, since a test may empty the environment.
const file = require("node:path").join(process.env.SLM_RESULTS ?? "", `${process.pid}.jsonl`);
const short = (text, length) => stripVTControlCharacters(String(text ?? "")).slice(0, length);

exports.record = (runner, { message, detail, ...fields } = {}) => {
  const line = { runner, message: short(message, 1000), detail: short(detail, 8000), ...fields };
  const whole = (_, value) => (typeof value === "string" && value.toWellFormed ? value.toWellFormed() : value);
  appendFileSync(file, `${JSON.stringify(line, whole)}\n`);
};

exports.failure = (error) => {
  const isAssertion = /Assertion/.test(error?.name) || error?.code === "ERR_ASSERTION";
  const message = isAssertion || !error?.name ? (error?.message ?? error) : `${error.name}: ${error.message}`;
  return { outcome: isAssertion ? "failed" : "broke", message, detail: error?.stack };
};
