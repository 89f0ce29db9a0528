// The globals that a call meets while it is tried: they tell what it left behind, and which errors it meant.

const ENGINE_ERRORS = ["TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError"];
const LATER = (400 * 24 + 7.6) * 3_600_000 + 12_345;
const real = { setTimeout, clearTimeout, Date };
const thrownOnPurpose = new WeakSet();
const now = { timers: new Set(), shifted: false, strays: 0 };

/** The engine and Node make their own errors without going through the global. */
function marking(kind) {
  const marked = (error) => (thrownOnPurpose.add(error), error);
  return new Proxy(kind, {
    construct: (target, given, subclass) => marked(Reflect.construct(target, given, subclass)),
    apply: (target, _, given) => marked(target(...given)),
  });
}

function isDeliberate(error) {
  if (!(error instanceof Error) || typeof error.message !== "string") return false;
  return thrownOnPurpose.has(error) || !(ENGINE_ERRORS.includes(error.name) || error.syscall || /^ERR_/.test(error.code));
}

function watchTimers() {
  const { setTimeout, setInterval, clearTimeout } = globalThis;
  const tracked = (start, ends) => (action, delay, ...given) => {
    const fire = () => {
      if (ends) now.timers.delete(timer);
      try {
        action(...given);
      } catch {
        now.strays += 1;
      }
    };
    const timer = start(fire, delay);
    now.timers.add(timer);
    return timer;
  };
  const clear = (timer) => (now.timers.delete(timer), clearTimeout(timer));
  Object.assign(globalThis, { setTimeout: tracked(setTimeout, true), setInterval: tracked(setInterval, false) });
  Object.assign(globalThis, { clearTimeout: clear, clearInterval: clear });
}

function shiftClockAndFolder() {
  const time = () => real.Date.now() + (now.shifted ? LATER : 0);
  globalThis.Date = new Proxy(real.Date, {
    construct: (target, given, subclass) => Reflect.construct(target, given.length ? given : [time()], subclass),
    get: (target, name) => (name === "now" ? time : target[name]),
  });
  const folder = process.cwd();
  process.cwd = () => (now.shifted ? `${folder}-moved/below` : folder);
}

function prepare() {
  for (const name of ENGINE_ERRORS) globalThis[name] = marking(globalThis[name]);
  for (const name of ["log", "info", "warn", "error", "debug", "table"]) console[name] = () => {};
  process.exit = () => {
    now.strays += 1;
    throw "it ends the process";
  };
  process.removeAllListeners("unhandledRejection").on("unhandledRejection", () => (now.strays += 1));
  watchTimers();
  shiftClockAndFolder();
}

/** Whether the last call left something that would disturb a later test. */
function clearUp() {
  const left = [...now.timers].filter((timer) => timer.hasRef?.() !== false).length + now.strays;
  for (const timer of now.timers) real.clearTimeout(timer);
  now.timers.clear();
  now.strays = 0;
  return left > 0;
}

Object.assign(exports, { real, now, prepare, clearUp, isDeliberate });
