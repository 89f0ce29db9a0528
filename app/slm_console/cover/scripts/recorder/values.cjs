// What can be said of a value in plain literals.
const { braced, keyOf, member, quoted } = require("./code.cjs");

const LONGEST = 400;
const DEEPEST = 6;
const MOST_FACTS = 6;
const MOST_YIELDS = 30;

const tagOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
const isObject = (value) => value !== null && typeof value === "object";
// The class is known by its name, since a runner may give tests other globals than Node's own modules have.
const classOf = (value) => Object.getPrototypeOf(value)?.constructor?.name;

class NoLiteral extends Error {}

function written(value, depth) {
  const each = (items) => Array.from(items, (item) => written(item, depth + 1)).join(", ");
  if (typeof value === "string" && value.length <= LONGEST) return quoted(value);
  if (typeof value === "bigint") return `${value}n`;
  if (value == null || ["number", "boolean"].includes(typeof value)) return Object.is(value, -0) ? "-0" : String(value);
  const size = value.length ?? value.size;
  if (!isObject(value) || depth > DEEPEST || size > LONGEST || Object.getOwnPropertySymbols(value).length) {
    throw new NoLiteral();
  }
  const kind = classOf(value);
  if (kind === "Array" && Object.keys(value).length === size) return `[${each(value)}]`;
  if (kind === "Object" && tagOf(value) === "Object") {
    return braced(Object.entries(value).map(([key, item]) => `${keyOf(key)}: ${written(item, depth + 1)}`));
  }
  if (kind === "Date" && !Number.isNaN(value.getTime())) return `new Date(${quoted(value.toISOString())})`;
  if (kind === "RegExp") return String(value);
  if (kind === "Map" || kind === "Set") return `new ${kind}(${size ? `[${each(value)}]` : ""})`;
  if (kind === "Buffer") return `Buffer.from([${each(value)}])`;
  if (ArrayBuffer.isView(value) && kind !== "DataView") return `new ${kind}([${each(value)}])`;
  throw new NoLiteral();
}

function literalOf(value) {
  try {
    const text = written(value, 0);
    return text.length <= LONGEST ? text : undefined;
  } catch {
    return undefined;
  }
}

/** Its fields, and its class's getters. */
function publicNames(value, hidden) {
  const names = Object.keys(value);
  for (let above = value; (above = Object.getPrototypeOf(above)) && Object.getPrototypeOf(above); ) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(above))) if (get) names.push(name);
  }
  return [...new Set(names)].filter((name) => !name.startsWith("_") && !hidden.includes(name));
}

function* allFacts(path, value, hidden, depth) {
  const literal = literalOf(value);
  if (literal !== undefined) {
    yield { actual: path, expected: literal, is_object: isObject(value) };
  } else if (depth < 3 && (isObject(value) || typeof value === "string")) {
    const isList = Array.isArray(value) || typeof value === "string";
    const names = isList ? ["length", "0"] : [...(value instanceof Error ? ["message"] : []), ...publicNames(value, hidden)];
    for (const name of names.slice(0, 3 * MOST_FACTS)) {
      try {
        yield* allFacts(member(path, name), value[name], hidden, depth + 1);
      } catch {
        // A getter that throws in this state says nothing.
      }
    }
  }
}

/** The whole as one literal where that can be, and else its public parts. */
const factsOf = (path, value, hidden) => [...allFacts(path, value, hidden, 0)];

const isIterator = (value) => isObject(value) && typeof value.next === "function" && Symbol.iterator in value;

function yieldsOf(iterator) {
  const items = [];
  for (const item of iterator) if (items.push(item) > MOST_YIELDS) throw new NoLiteral("it yields without end");
  return items;
}

Object.assign(exports, { MOST_FACTS, isObject, classOf, literalOf, factsOf, isIterator, yieldsOf });
