// Expressions as trees, and their text in the project's style.

const NAME = /^[A-Za-z_$][\w$]*$/;
const style = { quote: '"', spy: "vi.fn" };

const value = (v) => ({ t: "value", v });
const code = (...parts) => ({ t: "code", parts });
const array = (items) => ({ t: "array", items });
const object = (entries) => ({ t: "object", entries });
const call = (callee, args, isNew = false) => ({ t: "call", callee, args, new: isNew, types: "" });

function quoted(text) {
  const hidden = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const double = JSON.stringify(text).replace(/[\u007f-\u00a0\u00ad\u200b-\u200f\u2028-\u202f\u2060-\u206f\ufeff]/g, hidden);
  const usesSingle = style.quote === "'" ? !text.includes("'") : text.includes('"') && !text.includes("'");
  return usesSingle ? `'${double.slice(1, -1).replace(/\\./g, (pair) => (pair === '\\"' ? '"' : pair))}'` : double;
}

const keyOf = (key) => (NAME.test(key) ? key : quoted(key));
const member = (owner, key) => (NAME.test(key) ? `${owner}.${key}` : `${owner}[${/^\d+$/.test(key) ? key : quoted(key)}]`);
const braced = (entries) => (entries.length ? `{ ${entries.join(", ")} }` : "{}");

/** `spies` is absent for the text that is run. For a test's text it holds the implied spies that are asserted on. */
function textOf(tree, spies) {
  const inner = (each) => textOf(each, spies);
  if (typeof tree === "string") return tree;
  switch (tree.t) {
    case "value":
      return typeof tree.v === "string" ? quoted(tree.v) : String(tree.v);
    case "array":
      return `[${tree.items.map(inner).join(", ")}]`;
    case "object":
      return braced(tree.entries.map(([key, each]) => `${keyOf(key)}: ${inner(each)}`));
    case "call":
      return `${tree.new ? "new " : ""}${tree.callee}${spies ? tree.types : ""}(${tree.args.map(inner).join(", ")})`;
    case "type":
      return spies ? tree.text : "";
    case "spy":
      if (!spies) return `__spy(${tree.of ? inner(tree.of) : ""})`;
      if (tree.implied && !spies.has(tree)) return inner(tree.of);
      return `${style.spy}(${tree.of && inner(tree.of) !== "() => {}" ? inner(tree.of) : ""})`;
    default:
      return tree.parts.map(inner).join("");
  }
}

function childrenOf(tree) {
  const children = tree.items ?? tree.args ?? tree.parts ?? tree.entries?.map(([, each]) => each) ?? [tree.of];
  return children.filter((child) => child && typeof child !== "string");
}

const isConstant = (tree) => ["value", "array", "object"].includes(tree.t) && childrenOf(tree).every(isConstant);

Object.assign(exports, { NAME, style, value, code, array, object, call });
Object.assign(exports, { quoted, keyOf, member, braced, textOf, childrenOf, isConstant });
