// @ts-check
// Runs a benchmark in a JavaScript shell, for the adapter at the other end of its standard streams.
//
// The adapter sends `compile PATH`, `instantiate`, `execute` or `drop`, and the answer is `done STATUS`
// or `failed MESSAGE`. Meanwhile the shim may ask for a timer (`phase start`, `guest end NANOSECONDS`)
// or a WASI call (`wasi NAME ARGUMENTS`). The adapter then reads and writes the guest's memory
// (`load`, `store`), and ends with `return VALUE` or `trap`.

/**
 * @typedef {object} Shell
 * @property {(line: string) => void} print
 * @property {() => string | null} readline
 * @property {(path: string, mode: "binary") => Uint8Array<ArrayBuffer>} read
 * @property {() => void} gc
 */
const shell = /** @type {Shell} */ (/** @type {unknown} */ (globalThis));

const LETTER_A = 97;
const BAD_ADDRESS = 21;

/** @type {WebAssembly.Module} */
let module;
/** @type {WebAssembly.Instance | undefined} */
let instance;
/** @type {number | undefined} */
let exitStatus;

/** Gives null if any of the bytes lies outside the guest's memory.
 * @param {number} address
 * @param {number} length */
function inMemory(address, length) {
  const memory = instance?.exports.memory;
  const fits = memory instanceof WebAssembly.Memory &&
    address + length <= memory.buffer.byteLength;
  return fits ? new Uint8Array(memory.buffer, address, length) : null;
}

/** @param {number} address
 * @param {number} length */
function load(address, length) {
  const bytes = inMemory(address, length);
  if (!bytes) return "fault";
  let letters = "";
  for (const byte of bytes) {
    letters += String.fromCharCode(
      LETTER_A + (byte >> 4),
      LETTER_A + (byte & 15),
    );
  }
  return `bytes ${letters}`;
}

/** @param {number} address
 * @param {string} letters */
function store(address, letters) {
  const bytes = inMemory(address, letters.length / 2);
  if (!bytes) return "fault";
  for (let i = 0; i < bytes.length; i++) {
    const high = letters.charCodeAt(2 * i) - LETTER_A;
    bytes[i] = high << 4 | letters.charCodeAt(2 * i + 1) - LETTER_A;
  }
  return "bytes ";
}

/** @param {string} request */
function ask(request) {
  for (let line = request;;) {
    shell.print(line);
    const [word, first, second] = (shell.readline() ?? "").split(" ");
    if (word === "return") return Number(first);
    else if (word === "load") line = load(Number(first), Number(second));
    else if (word === "store") line = store(Number(first), second);
    else throw new Error("the adapter refused a call");
  }
}

/** The clock is read here, so that the exchange with the adapter is not timed.
 * @param {"phase" | "guest"} owner */
function newTimer(owner) {
  let began = 0;
  return {
    start() {
      ask(`${owner} start`);
      began = performance.now();
    },
    end() {
      const nanoseconds = Math.round((performance.now() - began) * 1e6);
      // SpiderMonkey's clock ticks in microseconds, and no region takes no time.
      ask(`${owner} end ${nanoseconds > 0 ? nanoseconds : 1000}`);
    },
  };
}

const phase = newTimer("phase");
const bench = newTimer("guest");

/** @type {Record<string, (...values: number[]) => number>} */
const wasiInShell = {
  proc_exit(status) {
    exitStatus = status >>> 0;
    throw new Error("the guest has exited");
  },
  // Go's scheduler reads the clock all the time, so that must not wait for the adapter.
  clock_time_get(clock, _precision, address) {
    const bytes = inMemory(address >>> 0, 8);
    if (!bytes) return BAD_ADDRESS;
    const milliseconds = clock === 0 ? Date.now() : performance.now();
    const nanoseconds = BigInt(Math.round(milliseconds * 1e6));
    new DataView(bytes.buffer).setBigUint64(
      bytes.byteOffset,
      nanoseconds,
      true,
    );
    return 0;
  },
};

/** @param {string} name */
function wasiInAdapter(name) {
  /** @param {number | bigint} value */
  const unsigned = (value) =>
    typeof value === "bigint" ? BigInt.asUintN(64, value) : value >>> 0;
  /** @param {(number | bigint)[]} values */
  return (...values) => ask(["wasi", name, ...values.map(unsigned)].join(" "));
}

/** @template T
 * @param {() => T} work */
function timed(work) {
  phase.start();
  try {
    return work();
  } finally {
    phase.end();
  }
}

/** @type {WebAssembly.ModuleImports} */
const wasi = {};

/** @type {Record<string, (argument: string) => void>} */
const commands = {
  compile(path) {
    const bytes = shell.read(path, "binary");
    module = timed(() => new WebAssembly.Module(bytes));
    for (const { name } of WebAssembly.Module.imports(module)) {
      wasi[name] = wasiInShell[name] ?? wasiInAdapter(name);
    }
    shell.gc();
  },
  instantiate() {
    const imports = { bench, wasi_snapshot_preview1: wasi };
    instance = timed(() => new WebAssembly.Instance(module, imports));
  },
  execute() {
    const start = instance?.exports._start;
    if (typeof start !== "function") {
      throw new Error("it exports no `_start` function");
    }
    try {
      start();
    } catch (error) {
      if (exitStatus === undefined) throw error;
    }
  },
  drop() {
    instance = undefined;
    shell.gc();
  },
};

shell.print("done 0");
for (let line = shell.readline(); line; line = shell.readline()) {
  const [name, argument] = line.split(" ");
  exitStatus = undefined;
  try {
    commands[name](argument);
    shell.print(`done ${exitStatus ?? 0}`);
  } catch (error) {
    shell.print(`failed ${String(error).replaceAll("\n", " ")}`);
  }
}
