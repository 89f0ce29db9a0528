// Runs a scenario's steps, and says what a test would assert of them.
const { member, textOf } = require("./code.cjs");
const { clearUp, isDeliberate, now, real } = require("./surroundings.cjs");
const { MOST_FACTS, classOf, factsOf, isIterator, isObject, literalOf, yieldsOf } = require("./values.cjs");

const MOST_PROBES = 20_000;
const LONGEST_WAIT = 120;
// A wait costs as much as this many calls.
const WAIT_EFFORT = 60;
const AsyncFunction = (async () => {}).constructor;
const callsOf = new WeakMap();
const running = { hits: new Set(), left: Infinity, bug: -1 };

const compared = new Map();

/** What the code compares its inputs with. An operand that takes many values is an input itself. */
const bounds = () => [...new Set([...compared.values()].flatMap((seen) => (seen.size > 2 ? [] : [...seen])))];

function noteOperand(number, operand) {
  const seen = compared.get(number) ?? compared.set(number, new Set()).get(number);
  if (seen.size <= 2 && (Number.isFinite(operand) || (typeof operand === "string" && operand.length < 30))) seen.add(operand);
  return operand;
}

globalThis.__slmProbe = (number, ...operand) => {
  if (operand.length) return noteOperand(number, operand[0]);
  if (--running.left < 0) throw "it does not end";
  running.hits.add(number);
  return number === running.bug;
};

function spy(act) {
  const calls = [];
  const noting = function (...given) {
    const call = { given: literalOf(given) };
    calls.push(call);
    const result = act?.apply(this, given);
    const note = (answer) => (call.answers = answer !== undefined);
    note(result);
    if (result instanceof Promise) result.then(note, () => {});
    return result;
  };
  callsOf.set(noting, calls);
  return noting;
}

function sourceOf(steps) {
  const lines = steps.map(({ tree, name, declaration, is_statement }, at) => {
    const text = textOf(tree);
    if (is_statement) return `${text};`;
    if (declaration) return `${declaration.split(":")[0]} = ${text}; __run.declared(${at}, () => ${name});`;
    return `try { await __run.gave(${at}, ${text}); } catch (__error) { __run.threw(${at}, __error); }`;
  });
  return `"use strict";{${lines.map((line, at) => `__run.at = ${at}; ${line}`).join("\n")}}`;
}

class Run {
  at = 0;
  effort = 1;
  results = [];
  variables = [];

  constructor(steps, hidden) {
    Object.assign(this, { steps, hidden });
  }

  declared(at, read) {
    // Whoever awaits it sees its failure.
    if (read() instanceof Promise) read().catch(() => {});
    const facts = factsOf(this.steps[at].name, read(), this.hidden);
    this.variables.push({ at, read, facts });
    this.results[at] = { value: read(), facts };
  }

  async gave(at, value) {
    const result = (this.results[at] = { awaits: typeof value?.then === "function" });
    if (result.awaits) value = await value;
    if ((result.spreads = isIterator(value))) value = yieldsOf(value);
    Object.assign(result, { value, facts: factsOf("", value, this.hidden) });
  }

  threw(at, error) {
    if (!isDeliberate(error)) throw error;
    this.results[at] = { ...this.results[at], error };
  }

  /** The implied spies that are worth asserting on are those that are told something, and answer nothing. */
  *spies(path, value, tree) {
    const calls = callsOf.get(value);
    if (calls && calls.every((call) => call.given) && !(tree.implied && (!calls.length || calls[0].answers))) {
      yield { tree, line: { kind: "calls", actual: path, expected: `[${calls.map((call) => call.given).join(", ")}]` } };
    }
    for (const [key, inner] of tree.entries ?? []) yield* this.spies(member(path, key), value[key], inner);
  }

  *changes() {
    const isUnobserved = this.steps.at(-1).declaration;
    for (const { at, read, facts } of this.variables) {
      const said = isUnobserved && at === this.steps.length - 1 ? [] : facts.map((fact) => JSON.stringify(fact));
      const changed = factsOf(this.steps[at].name, read(), this.hidden).filter((fact) => !said.includes(JSON.stringify(fact)));
      yield* changed.slice(0, MOST_FACTS).map((fact) => ({ kind: "equal", ...fact }));
    }
  }

  lines() {
    const spied = this.variables.flatMap(({ at, read }) => [...this.spies(this.steps[at].name, read(), this.steps[at].tree)]);
    const spies = new Set(spied.map(({ tree }) => tree));
    const after = [...this.changes(), ...spied.map(({ line }) => line)];
    const lines = this.steps.flatMap((step, at) => this.linesOf(step, at, textOf(step.tree, spies), after.length));
    return [...lines, ...after];
  }

  linesOf({ declaration, is_statement }, at, text, later) {
    if (declaration || is_statement) return [{ kind: "do", actual: declaration ? `${declaration} = ${text}` : text }];
    const { awaits, spreads, error, value, facts } = this.results[at];
    if (spreads) text = `[...${text}]`;
    if (error) return [{ kind: awaits ? "rejects" : "throws", actual: text, expected: literalOf(error.message) ?? '""' }];
    if (awaits) text = `await ${text}`;
    const isLast = at === this.steps.length - 1;
    const isOwn = isObject(value) && !literalOf(value) && this.variables.some(({ read }) => read() === value);
    if (isOwn || !facts.length || (value === undefined && (later || !isLast))) return [{ kind: "do", actual: text }];
    if (facts[0].actual === "") return [{ kind: "equal", ...facts[0], actual: text }];
    if (!isLast) return [{ kind: "do", actual: text }];
    const name = this.steps.some((step) => step.name === "result") ? "outcome" : "result";
    const said = facts.slice(0, MOST_FACTS).map((fact) => ({ kind: "equal", ...fact, actual: name + fact.actual }));
    return [{ kind: "do", actual: `const ${name} = ${text}` }, ...said];
  }
}

async function inTime(work, run) {
  let [timer, hasWaited] = [];
  const late = new Promise((_, reject) => (timer = real.setTimeout(reject, LONGEST_WAIT, "it waits too long")));
  // Calls that wait for nothing end before any timer.
  const tick = real.setTimeout(() => (hasWaited = true), 0);
  try {
    await Promise.race([work, late]);
  } finally {
    [timer, tick].forEach((each) => real.clearTimeout(each));
    if (hasWaited) run.effort += WAIT_EFFORT;
  }
}

/** Gives `lines` and `hits`, or `failure` and the step `at` which it came. */
async function attempt(steps, { scope, hidden, announce }, { bug = -1, shifted = false } = {}) {
  const run = new Run(steps, hidden);
  const source = sourceOf(steps);
  announce(steps, bug);
  Object.assign(running, { hits: new Set(), left: MOST_PROBES, bug });
  now.shifted = shifted;
  try {
    const body = new AsyncFunction("__run", "__spy", ...Object.keys(scope), source);
    await inTime(body(run, spy, ...Object.values(scope)), run);
    const lines = run.lines();
    if (running.left < 0) throw "it does not end";
    if (clearUp()) throw "it leaves a timer or a failure behind";
    return { lines, hits: [...running.hits].sort((a, b) => a - b), results: run.results, effort: run.effort };
  } catch (error) {
    clearUp();
    const failure = isObject(error) ? `${classOf(error)}: ${error.message}` : String(error);
    return { failure, at: run.at, isDeliberate: isDeliberate(error), effort: run.effort };
  } finally {
    Object.assign(running, { hits: new Set(), left: Infinity, bug: -1 });
    now.shifted = false;
  }
}

Object.assign(exports, { attempt, bounds });
