// Carries out one order from `cover`: a search, or a fresh record of the scenarios that were chosen.
const { openSync, renameSync, writeFileSync, writeSync } = require("node:fs");
const { isConstant, style, textOf } = require("./code.cjs");
const { scopeOf } = require("./exported.cjs");
const { Search, calleesIn, sourceOf } = require("./search.cjs");
const { prepare } = require("./surroundings.cjs");
const { attempt } = require("./trial.cjs");

/** A call that never returns cannot say so, so each is named before it starts. */
function announcer(path) {
  const file = openSync(path, "w");
  let count = 0;
  return (steps, bug) => {
    const callees = steps.flatMap((step) => calleesIn(step.tree));
    const note = { count: ++count, refused: bug < 0 ? sourceOf(steps) : `bug ${bug}`, callees: bug < 0 ? callees : [] };
    writeSync(file, `${JSON.stringify(note)}\n`, 0);
  };
}

function described(search, { steps, lines, hits, catches, cost, origin }) {
  const tree = steps.findLast((step) => step.tree.t === "call")?.tree;
  const known = tree && search.functionOf(tree);
  const isRow = steps.length === 1 && lines.length === 1 && tree?.args.length && tree.args.every(isConstant);
  const row = isRow ? tree.args.map((argument) => textOf(argument)) : [];
  const about = known ? [known.owner, known.name].filter(Boolean).join(".") : "";
  return { steps, lines, hits, catches, cost, origin, about, callee: tree?.callee ?? "", row };
}

async function searched(order, stage) {
  const search = new Search(order, stage);
  for (const { steps, by } of order.given) await search.adopt(steps, by);
  for (const { steps, origin } of order.known) await search.consider(steps, origin);
  await search.explore();
  const useful = search.best(true).filter(({ hits }) => hits.some((hit) => search.goals.has(hit)));
  const scenarios = (await search.withCatches(useful)).map((scenario) => described(search, scenario));
  return { scenarios, suspects: search.suspects, failures: search.failures, refused: [...search.refused] };
}

async function recorded(order, stage) {
  const records = [];
  for (const { steps } of order.known) records.push((await attempt(steps, stage, { shifted: order.shifted })).lines ?? []);
  return { records };
}

exports.carryOut = async (namespace, order) => {
  Object.assign(style, order.style);
  const stage = { ...scopeOf(namespace, order), hidden: order.private, announce: announcer(order.progress) };
  const on_import = [...(globalThis.__slmOnImport ?? [])];
  prepare();
  const result = await (order.effort ? searched : recorded)(order, stage);
  const whole = { ...result, names: Object.keys(stage.scope), whole: stage.whole, on_import };
  writeFileSync(`${order.result}.part`, JSON.stringify(whole, (_, each) => each?.toWellFormed?.() ?? each));
  renameSync(`${order.result}.part`, order.result);
};
