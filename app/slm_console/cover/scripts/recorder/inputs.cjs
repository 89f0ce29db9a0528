// Makes up arguments from their shapes, and varies them without changing their types.
const { array, call, childrenOf, code, object, quoted, value } = require("./code.cjs");

const WORDS = ["apple", "banana", "hello world", "Hello", "a", "b"];
const NUMBERS = [1, 2, 3, 5, 10, 0, -1, 1.5, 100];
const DATES = ["2024-03-15T12:00:00Z", "2024-12-31T12:00:00Z", "2020-02-29T12:00:00Z"];
const LONGEST_TEXT = 40;
const LONGEST_LIST = 5;
const OTHER_KINDS = ["number", "string", "boolean", "null", "undefined", "array", "record"];
const ANY = { kind: "any" };

class Inputs {
  /** `classes` gives the shapes of a constructor's parameters. */
  constructor(seed, classes, isTyped) {
    Object.assign(this, { state: seed, classes, isTyped, constants: [] });
  }

  below(count) {
    this.state = (Math.imul(this.state, 1103515245) + 12345) >>> 0;
    return Math.floor((this.state / 2 ** 32) * count);
  }

  pick = (options) => options[this.below(options.length)];
  chance = (percent) => this.below(100) < percent;

  known(type, usual) {
    const own = this.constants.filter((constant) => typeof constant === type);
    return this.pick(own.length && this.chance(50) ? own : usual);
  }

  argumentsFor(shapes, depth = 0) {
    const least = shapes.findLastIndex((shape) => !shape.optional) + 1;
    const given = shapes.slice(0, least + this.below(shapes.length - least + 1));
    return [...given, ...given.filter((shape) => shape.spread && this.chance(50))].map((shape) => this.made(shape, depth));
  }

  made(shape = ANY, depth = 0) {
    const inner = (each) => this.made(each, depth + 1);
    const some = (make) => Array.from({ length: depth > 2 ? 0 : this.pick([0, 1, 2, 2, 3, 3]) }, make);
    const [first] = shape.inner ?? [];
    switch (shape.kind) {
      case "string":
        return value(this.known("string", WORDS));
      case "number":
        return value(this.known("number", NUMBERS));
      case "boolean":
        return value(this.chance(50));
      case "constant":
        return { ...value(shape.constant), fixed: true };
      case "union":
        return this.made(this.pick(shape.inner), depth);
      case "tuple":
        return array(shape.inner.map(inner));
      case "array": {
        const item = first && first.kind !== "any" ? first : { kind: this.pick(["number", "number", "string", "any"]) };
        return array(some(() => inner(item)));
      }
      case "object":
        if (shape.fields?.length) {
          const fields = shape.fields.filter((field) => !field.optional || this.chance(30));
          return object(fields.map((field) => [field.name, inner(field)]));
        }
      // falls through
      case "record":
        return object(some((_, at) => ["abc"[at], inner(first)]));
      case "function":
        return this.madeFunction(first ?? ANY, depth);
      case "promise":
        return call("Promise.resolve", [inner(first)]);
      case "instance":
        return call(shape.constant, depth > 2 ? [] : this.argumentsFor(this.classes(shape.constant), depth + 1), true);
      case "any": {
        // Where nothing tells the type, text is the likeliest: an id, a name or a key.
        const kind = this.pick(["number", "string", "string", "array", "record"]);
        return { ...inner({ kind }), guessed: kind !== "string" };
      }
      case "other":
        return { ...inner({ kind: this.pick(OTHER_KINDS) }), odd: true };
      default:
        return this.madeBuiltIn(shape.kind, depth);
    }
  }

  madeBuiltIn(kind, depth) {
    const list = () => this.made({ kind: "array", inner: [{ kind: "number" }] }, depth);
    const makers = {
      null: () => value(null),
      bigint: () => code(`${this.pick([0, 1, 10, 1000])}n`),
      Date: () => call("Date", [{ ...value(this.pick(DATES)), fixed: true }], true),
      RegExp: () => code(this.pick(["/a/", "/\\s+/g"])),
      Error: () => call("Error", [value("failed")], true),
      Set: () => call("Set", [list()], true),
      Map: () => call("Map", this.chance(70) ? [array([array([value("a"), value(1)])])] : [], true),
    };
    return makers[kind]?.() ?? code("undefined");
  }

  madeFunction(returns, depth) {
    const awaits = returns.kind === "promise";
    const result = (awaits ? returns.inner?.[0] : returns) ?? ANY;
    const start = awaits ? "async " : "";
    if (result.kind === "undefined" || (result.kind === "any" && this.chance(35))) return code(`${start}() => {}`);
    if (awaits && this.chance(20)) return code(`() => Promise.reject(new Error(${quoted("failed")}))`);
    if (result.kind === "any" && this.chance(40)) return code(`${start}(value) => value`);
    if (result.kind === "boolean" && this.chance(50)) return code(`${start}(value) => Boolean(value)`);
    const made = this.made(result.kind === "any" ? { kind: this.pick(["boolean", "number", "string"]) } : result, depth + 1);
    return made.t === "object" ? code(`${start}() => (`, made, ")") : code(`${start}() => `, made);
  }

  variedText(text) {
    const at = this.below(text.length + 1);
    const piece = this.known("string", [" ", "-", ".", "1", "A", ...WORDS]);
    const varied = this.pick([
      () => "",
      () => piece,
      () => text + piece,
      () => piece + text,
      () => text.slice(0, at) + piece + text.slice(at),
      () => text.slice(0, at),
      () => text.slice(at),
      () => text.replace(this.pick(text.match(/\p{L}+|\d+|[^]/gu) ?? [""]), () => piece),
      () => text.toUpperCase(),
      () => text + text,
    ])();
    return varied.length > Math.max(LONGEST_TEXT, text.length) || !varied.isWellFormed() ? text : varied;
  }

  variedNumber(number) {
    const near = this.known("number", NUMBERS);
    const varied = this.pick([near, near + 1, near - 1, near * 2, -near, number + 1, number - 1, -number, number * 10, 0]);
    return Math.abs(varied) < 2 ** 53 ? Number(varied.toFixed(6)) + 0 : number;
  }

  /** Changes one place of `tree`, which is the caller's own copy. `shapesOf` gives those of a call's parameters. */
  vary(tree, shape, shapesOf) {
    const children = childrenOf(tree);
    const replace = (made) => (Object.keys(tree).forEach((key) => delete tree[key]), Object.assign(tree, made));
    if (shape && (tree.t === "value" && (tree.fixed || shape.kind === "constant") || this.chance(shape.kind === "union" ? 35 : 15))) {
      replace(this.made(shape, 1));
    } else if (tree.t === "value") {
      if (tree.fixed) return;
      if (typeof tree.v === "string") tree.v = this.variedText(tree.v);
      else if (typeof tree.v === "number" && this.chance(8)) replace(code(this.pick(["NaN", "Infinity", "-Infinity"])));
      else if (typeof tree.v === "number") tree.v = this.variedNumber(tree.v);
      else if (tree.v !== null) tree.v = !tree.v;
    } else {
      const narrowed = shape?.kind === "union" ? shape.inner.find((option) => option.kind === tree.t) : shape;
      const shapes = tree.t === "call" ? shapesOf(tree) : tree.entries?.map(([key]) => narrowed?.fields?.find((field) => field.name === key));
      if (!children.length || this.chance(30)) return this.resize(tree, narrowed, shapes ?? []);
      const at = this.below(children.length);
      this.vary(children[at], shapes?.[at] ?? (narrowed?.kind === "array" ? narrowed.inner?.[0] : undefined), shapesOf);
    }
  }

  resize(tree, shape, shapes) {
    if (tree.t === "call") {
      const next = shapes[tree.args.length];
      if (next && this.chance(70)) tree.args.push(this.made(next, 1));
      else if (shapes[tree.args.length - 1]?.optional) tree.args.pop();
    } else if (tree.t === "array" && shape?.kind !== "tuple") {
      const added = tree.items.length ? JSON.parse(JSON.stringify(this.pick(tree.items))) : this.made(shape?.inner?.[0], 2);
      if (tree.items.length < LONGEST_LIST && this.chance(50)) tree.items.push(added);
      else tree.items.splice(this.below(tree.items.length), this.pick([1, 1, LONGEST_LIST]));
    } else if (tree.t === "object") {
      const absent = shape?.fields?.filter((field) => !tree.entries.some(([key]) => key === field.name)) ?? [];
      const [field, at] = [this.pick(absent), this.below(tree.entries.length)];
      if (field && this.chance(70)) tree.entries.push([field.name, this.made(field, 2)]);
      else if (!this.isTyped || shapes[at]?.optional) tree.entries.splice(at, 1);
    }
  }
}

Object.assign(exports, { Inputs, WORDS });
