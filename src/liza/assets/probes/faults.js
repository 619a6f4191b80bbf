// The helper of instrumented JavaScript and TypeScript. `languages/faults/base.py` describes its two files.
// It is added to the end of each such file, as a declaration, which can be called from the first line on.
function _liza_() {
  if (_liza_.helper) return _liza_.helper;
  const folder = "LIZA_FOLDER";
  const DEEPEST = 5;
  // Not through `require` where that can be avoided: a test may have replaced the module.
  const fs = globalThis.process?.getBuiltinModule?.("fs") ?? globalThis[Symbol.for("liza.fs")] ?? require("fs");
  const faults = new Set(fs.readFileSync(`${folder}/faults`, "utf8").split(" ").map(Number));
  const seen = new Set();

  function mark(event) {
    if (seen.has(event)) return;
    seen.add(event);
    fs.appendFileSync(`${folder}/seen`, `${event}\n`);
  }

  function enter(number) {
    mark(number);
    return faults.has(number);
  }

  function result(number, value, isOwnObject) {
    if (!enter(number)) return value;
    const note = (effect) => mark(`${number} ${effect}`);
    if (!isOwnObject) return wrong(value, note, 0);
    note("nothing");
    return value;
  }

  /** A value of the same type, length, sign and keys. The original stays as it is. */
  function wrong(value, note, depth) {
    if (value === "") {
      note("empty");
      return value;
    }
    try {
      const simple = wrongSimple(value);
      if (simple === undefined) return wrongComposite(value, note, depth);
      note("altered");
      return simple;
    } catch {
      note("opaque");
      return value;
    }
  }

  function kindOf(value) {
    return Object.prototype.toString.call(value).slice(8, -1); // A runner's sandbox has classes of its own.
  }

  function wrongSimple(value) {
    if (typeof value === "boolean") return !value;
    if (typeof value === "string") return wrongText(value);
    if (typeof value === "bigint") return value + BigInt(value < 0 ? -1 : 1);
    if (kindOf(value) === "Date") return new value.constructor(value.getTime() + 90061000);
    if (typeof value !== "number") return undefined;
    if (!Number.isFinite(value)) return 1;
    const step = Number.isSafeInteger(value) ? 1 : Math.abs(value) * 0.03 + 0.011;
    return value < 0 ? value - step : value + step;
  }

  function wrongText(text) {
    const wraps = { z: "a", Z: "A", 9: "1" };
    const altered = text.replace(/[a-z\d]/gi, (old) => wraps[old] ?? String.fromCharCode(old.charCodeAt(0) + 1));
    return altered === text ? `x${text.slice(1)}` : altered;
  }

  function wrongComposite(value, note, depth) {
    const part = (item) => wrong(item, note, depth + 1);
    const kind = kindOf(value);
    if (value === undefined || value === null) {
      note("nothing");
      return value;
    }
    if (depth > DEEPEST) throw new RangeError();
    if (kind === "Promise") return value.then(part);
    if (typeof value === "function") {
      note("opaque"); // Until it is called.
      return new Proxy(value, { apply: (target, self, args) => part(Reflect.apply(target, self, args)) });
    }
    note("empty"); // Unless a part says more.
    if (Array.isArray(value)) return Object.assign(value.slice(), value, value.map(part));
    if (ArrayBuffer.isView(value)) return value.map(part);
    if (kind === "Set") return new value.constructor(Array.from(value, part));
    if (kind === "Map") return new value.constructor(Array.from(value, ([key, item]) => [key, part(item)]));
    if (kind === "Generator" || kind === "AsyncGenerator" || kind.endsWith(" Iterator")) return wrongItems(value, part);
    if (kind !== "Object" && kind !== "Error") throw new TypeError();
    return wrongObject(value, note, part);
  }

  function wrongItems(iterator, part) {
    const next = iterator.next.bind(iterator);
    const alter = (step) => (step.done ? step : { done: false, value: part(step.value) });
    iterator.next = (...args) => {
      const step = next(...args);
      return step.then ? step.then(alter) : alter(step);
    };
    return iterator;
  }

  function wrongObject(value, note, part) {
    const prototype = Object.getPrototypeOf(value);
    const isPlain = !prototype || !Object.getPrototypeOf(prototype);
    if (!isPlain) note("opaque");
    // A copy would lack the private fields, and every method would throw.
    if (!isPlain && /[.\s]#\w|_classPrivate|__private/.test(String(value.constructor))) return value;
    const properties = Object.getOwnPropertyDescriptors(value);
    for (const property of Object.values(properties)) {
      if ("value" in property) property.value = part(property.value);
    }
    return Object.create(prototype, properties);
  }

  _liza_.helper = { mark, enter, result };
  return _liza_.helper;
}
