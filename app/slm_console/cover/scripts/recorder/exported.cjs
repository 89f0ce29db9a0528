// What a module offers: the names that a test imports, and the calls that can be made on them.
const { NAME } = require("./code.cjs");
const { isObject } = require("./values.cjs");

const OF_EVERY_FUNCTION = ["length", "name", "prototype", "arguments", "caller", "constructor"];

const isPublic = (name, hidden) => NAME.test(name) && !name.startsWith("_") && !hidden.includes(name);

/** `whole` is the name given to the default export, or to a CommonJS module that is one function or instance. */
function scopeOf(namespace, { is_module, default_name }) {
  const commonJs = is_module || !("default" in namespace) ? namespace : namespace.default;
  const isOneThing = !is_module && (!isObject(commonJs) || Object.getPrototypeOf(commonJs)?.constructor?.name !== "Object");
  const isNamespace = commonJs[Symbol.toStringTag] === "Module";
  const [main, named] = is_module ? [namespace.default, namespace] : isOneThing && !isNamespace ? [commonJs, {}] : [undefined, commonJs];
  const scope = Object.fromEntries(Object.entries(named).filter(([name]) => name !== "default" && NAME.test(name) && name !== "__esModule"));
  if (main === undefined || Object.values(scope).includes(main)) return { scope, whole: "" };
  const own = typeof main === "function" && NAME.test(main.name) && !/^(_|default$|exports$)/.test(main.name);
  const whole = own ? main.name : default_name;
  return { scope: { ...scope, [whole]: main }, whole };
}

/** Its public methods and getters, inherited ones too. */
function membersOf(owner, hidden) {
  const members = new Map();
  for (let above = owner; above && (above === owner || Object.getPrototypeOf(above)); above = Object.getPrototypeOf(above)) {
    for (const [name, { value, get }] of Object.entries(Object.getOwnPropertyDescriptors(above))) {
      const isOwn = typeof above !== "function" ? name !== "constructor" : !OF_EVERY_FUNCTION.includes(name);
      const isNative = /\[native code\]/.test(Function.prototype.toString.call(get ?? (typeof value === "function" ? value : Object)));
      if (isOwn && isPublic(name, hidden) && !isNative && !members.has(name)) members.set(name, { name, isGetter: Boolean(get) });
    }
  }
  return [...members.values()];
}

const isClass = (value) =>
  /^class\b/.test(Function.prototype.toString.call(value)) || Object.getOwnPropertyNames(value.prototype ?? {}).length > 1;


function entriesOf(scope, hidden) {
  return Object.entries(scope).flatMap(([name, value]) => {
    if (!isObject(value) && typeof value !== "function") return [];
    const own = typeof value === "function" ? [{ callee: name, isNew: isClass(value) }] : [];
    const members = membersOf(value, hidden).filter((member) => !member.isGetter);
    return [...own, ...members.map((member) => ({ callee: `${name}.${member.name}`, isNew: isClass(value[member.name]) }))];
  });
}

Object.assign(exports, { scopeOf, membersOf, entriesOf });
