// Finds scenarios for what is uncovered: tries those that it is given, makes some up, and varies what worked.
const { isDeepStrictEqual } = require("node:util");
const { call, childrenOf, code, isConstant, textOf, value } = require("./code.cjs");
const { entriesOf, membersOf } = require("./exported.cjs");
const { Inputs, WORDS } = require("./inputs.cjs");
const { attempt, bounds } = require("./trial.cjs");
const { classOf, isObject, literalOf } = require("./values.cjs");

const MOST_STEPS = 6;
const KEPT_A_PATH = 2;
const KEPT_A_PROBE = 4;
const TRIES_AN_ENTRY = 25;
const SHORTENINGS = 3;
const CATCHERS_A_BUG = 12;
// What a scenario costs beyond its length. A person's or a model's arguments mean more than made-up ones.
const PRICE = { given: 0, varied: 25, made: 35, odd: 40, guessed: 12, wordless: 8 };
const NONSENSE = /\bNaN\b|\[object \w+\]|["'][^"']*undefined|\(value\) =>|\(\) =>/;

const copy = (steps) => JSON.parse(JSON.stringify(steps));
const sourceOf = (steps) => steps.map((step) => textOf(step.tree)).join("; ");
const calleesIn = (tree) => [...(tree.callee ? [tree.callee] : []), ...childrenOf(tree).flatMap(calleesIn)];

function strangeness(tree) {
  const isWordless = typeof tree.v === "string" && !/[\p{L}\d]/u.test(tree.v);
  const own = (tree.odd ? PRICE.odd : 0) + (tree.guessed ? PRICE.guessed : 0) + (isWordless ? PRICE.wordless : 0);
  return childrenOf(tree).reduce((sum, child) => sum + strangeness(child), own);
}

/** By the processor's time, so that a busy machine finds the same tests. The clock bounds calls that wait. */
function within(seconds) {
  const [began, since] = [performance.now(), process.cpuUsage()];
  return () => process.cpuUsage(since).user < 1e6 * seconds && performance.now() - began < 10_000 * seconds;
}

class Search {
  paths = new Map();
  tried = new Set();
  suspects = [];
  failures = {};
  effort = 0;

  constructor(order, stage) {
    Object.assign(this, { order, stage, goals: new Set(order.goals), refused: new Set(order.refused) });
    this.entries = entriesOf(stage.scope, stage.hidden).filter((entry) => !order.not_varied.includes(entry.callee));
    this.inputs = new Inputs(order.seed, (name) => this.shapesOf({ callee: name, new: true }), order.is_typed);
  }

  functionOf({ callee, new: isNew, alias }) {
    const [name, owner] = callee.split(".").reverse();
    const isMethod = owner && !(callee.split(".")[0] in this.stage.scope);
    const known = [name, alias, this.stage.scope[callee]?.name, callee === this.stage.whole ? "default" : undefined];
    const named = this.order.functions.filter((each) =>
      each.name === "constructor" ? isNew && known.includes(each.owner) : known.includes(each.name));
    return named.find((each) => Boolean(each.owner) === Boolean(owner)) ?? (isMethod ? undefined : named[0]);
  }

  shapesOf = (tree) => this.functionOf(tree)?.parameters ?? [];

  useConstantsOf(known) {
    const pools = [known?.constants ?? [], this.order.constants, bounds()].filter((pool) => pool.length);
    this.inputs.constants = this.inputs.pick(pools) ?? [];
  }

  /** `target` is the function itself, where it is at hand. */
  madeCall(callee, isNew, target) {
    const known = this.functionOf({ callee, new: isNew, alias: target?.name });
    this.useConstantsOf(known);
    const shapes = known?.parameters ?? Array(isNew ? 0 : (target?.length ?? 1)).fill({ kind: "any" });
    return { ...call(callee, this.inputs.argumentsFor(shapes), isNew), alias: target?.name };
  }

  /** A call on what an earlier step gave: a method of an instance, or a function that was returned. */
  followed({ steps, results }) {
    const usable = results.flatMap(({ value } = {}, at) =>
      (typeof value === "function" || (isObject(value) && literalOf(value) === undefined)) && steps[at].tree.t === "call" ? [at] : []);
    const at = this.inputs.pick(usable.filter((each) => results.findIndex((result) => result?.value === results[each].value) === each));
    if (at === undefined || steps.length >= MOST_STEPS) return undefined;
    const [{ value, awaits }, longer] = [results[at], copy(steps)];
    if (!longer[at].name) {
      const kind = isObject(value) && classOf(value) !== "Object" && /[A-Z]?[a-z]+$|[A-Z]+$/.exec(classOf(value))?.[0].toLowerCase();
      const wanted = [kind, typeof value === "function" ? "run" : "subject", `made${at}`];
      const name = wanted.find((each) => each && !(each in this.stage.scope) && !steps.some((step) => step.name === each));
      longer[at] = { tree: awaits ? code("await ", longer[at].tree) : longer[at].tree, name, declaration: `const ${name}` };
    }
    const { name } = longer[at];
    const member = this.inputs.pick([...membersOf(value, this.stage.hidden), ...(typeof value === "function" ? [undefined] : [])]);
    if (!member && typeof value !== "function") return undefined;
    const callee = member ? `${name}.${member.name}` : name;
    const tree = member?.isGetter ? code(callee) : this.madeCall(callee, false, member ? value[member.name] : value);
    this.reuseArgument(tree, steps);
    longer.splice(this.inputs.chance(70) ? longer.length : at + 1 + this.inputs.below(longer.length - at), 0, { tree });
    return [...this.fakesFor(tree, longer), ...longer];
  }

  /** Gives a made-up callback a name, so that its calls can be asserted on and it can be handed in again. */
  fakesFor(tree, steps) {
    const at = tree.args?.findIndex((argument) => /^(async )?\(\) =>/.test(argument.parts?.[0] ?? "")) ?? -1;
    if (at < 0 || this.inputs.chance(30)) return [];
    const [fake, earlier] = [tree.args[at], steps.find((step) => step.tree.t === "spy")];
    const name = earlier?.name ?? "callback";
    if (!earlier && (name in this.stage.scope || steps.some((step) => step.name === name))) return [];
    tree.args[at] = code(name);
    return earlier ? [] : [{ tree: { t: "spy", of: fake, implied: true }, name, declaration: `const ${name}` }];
  }

  /** What was put in under a key is found again only by that key. */
  reuseArgument(tree, steps) {
    const earlier = steps.map((step) => step.tree.args?.[0]).filter((first) => first && isConstant(first));
    const same = earlier.filter((first) => first.t === tree.args?.[0]?.t && typeof first.v === typeof tree.args[0].v);
    if (same.length && this.inputs.chance(60)) tree.args[0] = copy(this.inputs.pick(same));
  }

  varied({ steps }) {
    const changed = copy(steps);
    const at = this.inputs.below(changed.length);
    if (changed.length > 1 && this.inputs.chance(15)) return changed.toSpliced(at, 1);
    this.useConstantsOf(changed[at].tree.callee && this.functionOf(changed[at].tree));
    do this.inputs.vary(changed[at].tree, undefined, this.shapesOf);
    while (this.inputs.chance(35));
    return changed.map(({ expected, ...step }) => step);
  }

  async consider(steps, origin) {
    const source = sourceOf(steps);
    const isBarred = origin !== "given" && steps.some((step) => calleesIn(step.tree).some((name) => this.order.not_varied.includes(name)));
    this.effort += 0.2;
    if (this.tried.has(source) || this.refused.has(source) || isBarred || steps.some((step) => this.refused.has(textOf(step.tree)))) return {};
    this.tried.add(source);
    const trial = await attempt(steps, this.stage);
    this.effort += trial.effort;
    if (trial.lines) await this.keep({ ...trial, steps, origin, source });
    return trial;
  }

  async keep(found) {
    const { lines, hits, source, steps, origin } = found;
    // A last call that nothing looks at is not tested.
    const said = lines.filter((line) => line.kind !== "do" && lines.at(-1).kind !== "do").map((line) => line.expected).join(" ");
    const nonsense = NONSENSE.exec(said)?.[0];
    const isMeant = nonsense && (nonsense === "NaN" ? this.order.speaks_of_nan : source.includes(nonsense));
    if (!hits.length || (nonsense && !isMeant)) return;
    // A result of nothing shows little.
    const isBare = /^(undefined ?)+$/.test(said);
    found.cost = 60 + PRICE[origin] + source.length / 2 + said.length / 8 + 10 * steps.length + 20 * isBare;
    found.cost += steps.reduce((sum, step) => sum + strangeness(step.tree), 0);
    // One that asserts nothing, such as a bare constructor, is kept as the start of others.
    const key = `${Boolean(said)} ${hits}`;
    const rivals = this.paths.get(key) ?? [];
    const twin = rivals.find((rival) => rival.said === said);
    if (twin ? twin.cost <= found.cost : rivals.length >= KEPT_A_PATH && rivals.at(-1).cost <= found.cost) return;
    const again = await attempt(steps, this.stage, { shifted: true });
    if (JSON.stringify(again.lines) !== JSON.stringify(lines)) return this.note(steps, "Its result varies from run to run.");
    const kept = [...rivals.filter((rival) => rival !== twin), { ...found, said }].sort((a, b) => a.cost - b.cost);
    this.paths.set(key, kept.slice(0, KEPT_A_PATH));
  }

  note(steps, failure) {
    const known = steps.flatMap((step) => calleesIn(step.tree)).map((callee) => this.functionOf({ callee, new: true }));
    for (const each of known.filter(Boolean).slice(-1)) this.failures[each.name] = failure.slice(0, 160);
  }

  /** A step that misuses the code is left out, and the rest is run again. */
  async adopt(steps, by) {
    const trial = await attempt(steps, this.stage);
    if (trial.failure) {
      this.note(steps.slice(0, trial.at + 1), trial.failure);
      const isSetUp = trial.isDeliberate && steps[trial.at].declaration;
      const rest = isSetUp ? [...steps.slice(0, trial.at), { tree: steps[trial.at].tree }] : steps.toSpliced(trial.at, 1);
      return rest.length ? this.adopt(rest, by) : undefined;
    }
    if (await this.differs(steps.at(-1), trial.results[steps.length - 1], by)) this.refused.add(textOf(steps.at(-1).tree));
    return this.consider(steps, "given");
  }

  /** Whether the documentation is contradicted. */
  async differs({ tree, expected }, result, by) {
    if (!expected || !isConstant(expected) || !result) return false;
    const evaluated = (text) => new Function(`return (${text})`)();
    const stated = textOf(expected);
    const actual = result.error ? `an error: ${result.error.message}` : literalOf(result.value);
    if (actual === undefined || (!result.error && isDeepStrictEqual(evaluated(actual), evaluated(stated)))) return false;
    this.suspects.push({ call: textOf(tree), expected: stated, actual, by });
    return by === "documentation";
  }

  /** For each probe, the cheapest that reach it. */
  best(asserting) {
    const counts = new Map();
    const all = [...this.paths.values()].flat().filter(({ said }) => Boolean(said) === asserting).sort((a, b) => a.cost - b.cost);
    return all.filter(({ hits }) => {
      const isNeeded = hits.some((hit) => (counts.get(hit) ?? 0) < KEPT_A_PROBE);
      if (isNeeded) for (const hit of hits) counts.set(hit, (counts.get(hit) ?? 0) + 1);
      return isNeeded;
    });
  }

  async tryEntry({ callee, isNew }) {
    const tree = this.madeCall(callee, isNew, callee.split(".").reduce((owner, name) => owner[name], this.stage.scope));
    const steps = [...this.fakesFor(tree, []), { tree }];
    const trial = await this.consider(steps, "made");
    if (trial.failure) this.note(steps, trial.failure);
  }

  /** Tries each without a step, without a last argument, and with a word for a guess. The plainer takes its place. */
  async shorten(inTime) {
    for (let round = 0; round < SHORTENINGS; round++) {
      for (const { steps, origin } of this.best(true)) {
        for (const [at, { tree }] of steps.entries()) {
          if (!inTime()) return;
          if (steps.length > 1) await this.consider(steps.toSpliced(at, 1), origin);
          for (const [place, { guessed }] of (tree.args ?? []).entries()) {
            const args = tree.args.with(place, value(WORDS[place % WORDS.length]));
            if (guessed) await this.consider(steps.with(at, { ...steps[at], tree: { ...tree, args } }), origin);
          }
          if (!tree.callee || !this.shapesOf(tree)[tree.args.length - 1]?.optional) continue;
          await this.consider(steps.with(at, { ...steps[at], tree: { ...tree, args: tree.args.slice(0, -1) } }), origin);
        }
      }
    }
  }

  async explore() {
    const inTime = within(this.order.seconds);
    for (let turn = 0; turn < TRIES_AN_ENTRY; turn++) {
      for (const entry of this.entries) if (inTime()) await this.tryEntry(entry);
    }
    for (let parents = [], turn = 0; this.effort < this.order.effort && inTime(); turn++) {
      if (turn % 50 === 0) parents = [...this.best(true), ...this.best(false)];
      if (!parents.length) break;
      if (this.entries.length && this.inputs.chance(10)) await this.tryEntry(this.inputs.pick(this.entries));
      const parent = this.inputs.pick(parents);
      const steps = (this.inputs.chance(40) && this.followed(parent)) || this.varied(parent);
      await this.consider(steps, parent.origin === "made" ? "made" : "varied");
    }
    await this.shorten(within(this.order.seconds));
  }

  /** A bug is caught where something that the test asserts no longer holds. */
  async withCatches(scenarios) {
    const inTime = within(this.order.seconds);
    const counts = new Map(this.order.bugs.map((bug) => [bug, 0]));
    for (const scenario of scenarios.filter((each) => !each.catches)) {
      scenario.catches = [];
      for (const bug of scenario.hits.filter((hit) => counts.get(hit) < CATCHERS_A_BUG)) {
        if (!inTime() || this.refused.has(`bug ${bug}`)) continue;
        const { lines = [] } = await attempt(scenario.steps, this.stage, { bug });
        const holding = new Set(lines.map((line) => JSON.stringify(line)));
        if (scenario.lines.some((line) => line.kind !== "do" && !holding.has(JSON.stringify(line)))) {
          scenario.catches.push(bug);
          counts.set(bug, counts.get(bug) + 1);
        }
      }
    }
    return scenarios;
  }
}

Object.assign(exports, { Search, sourceOf, calleesIn });
