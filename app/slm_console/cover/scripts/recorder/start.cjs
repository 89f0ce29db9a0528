// The body of a function that a temporary test file calls with the module under test and the folder of an order.
// The recorder loads its own files, so that they run among the runner's globals but not through its transforms.
const [subject, order] = arguments;
const builtin = (name) => process.getBuiltinModule(name);
const loaded = new Map();

function load(name) {
  if (name.startsWith("node:")) return builtin(name);
  if (!loaded.has(name)) {
    loaded.set(name, {});
    const text = builtin("node:fs").readFileSync(builtin("node:path").join(order.recorder, name), "utf8");
    new Function("exports", "require", `"use strict";${text}`)(loaded.get(name), load);
  }
  return loaded.get(name);
}

return load("./orders.cjs").carryOut(subject, order);
