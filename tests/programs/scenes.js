// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: node scenes.js SCENE SECONDS. Each scene runs for that much CPU time.
import { writeSync } from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import vm from "node:vm";
import { Worker } from "node:worker_threads";

const cpuSeconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
const end = cpuSeconds() + Number(process.argv[3]);
const running = () => cpuSeconds() < end;
let sink = 0;

// Each round waits long for the last, so that every inlined copy of the loop is as fast.
function spin(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (Math.imul(sum, 31) + i) % 65521;
  sink ^= sum;
}

function spinToEnd() {
  while (running()) spin(100000);
}

function sixty(rounds) {
  spin(6 * rounds);
}

function thirty(rounds) {
  spin(3 * rounds);
}

function ten(rounds) {
  spin(rounds);
}

// The rounds vary, so that they keep no step with the timer.
function split() {
  while (running()) {
    const rounds = 3000 + ((Math.random() * 3000) | 0);
    sixty(rounds);
    thirty(rounds);
    ten(rounds);
  }
}

// Other ends of lines, characters of two units, and bytecodes with wide operands.
const ODD_SCRIPT = [
  "/* \u{1f600}\u2028 \r */ (function größe\u{1d465}(callee) {",
  ...Array.from(Array(300), (_, i) => `  let v${i} = callee.length + ${i * 1000};`),
  "  callee(v299);",
  "  return v0;",
  "})",
].join("\r\n");

class Order {
  get total() {
    const helpers = {};
    helpers.inferred = function () {
      [1].forEach(() => {
        vm.runInThisContext(ODD_SCRIPT, { filename: "/odd script.js", lineOffset: 7 })(tell);
      });
    };
    return helpers.inferred();
  }
}

function tell() {
  Error.stackTraceLimit = 100;
  Error.prepareStackTrace = (error, sites) =>
    sites
      .filter((site) => site.getFileName())
      .map((site) => [site.getFileName(), site.getLineNumber()]);
  writeSync(1, JSON.stringify(new Error().stack.slice(1).reverse()));
  spinToEnd();
}

function lines() {
  return new Order().total;
}

function threeLines(rounds) {
  let [a, b, c] = [1, 2, 3];
  for (let i = 0; i < rounds; i++) {
    a = (((((((a * 3) & 4095) * 5) & 4095) * 7) & 4095) + i) & 4095;
    b = (((((((b * 3) & 4095) * 5) & 4095) * 7) & 4095) + a) & 4095;
    c = (((((((c * 3) & 4095) * 5) & 4095) * 7) & 4095) + b) & 4095;
  }
  return c;
}

function loop() {
  while (running()) sink ^= threeLines(100000);
}

function even(n) {
  return n > 0 ? odd(n - 1) + 1 : 0;
}

function odd(n) {
  return even(n - 1) + 2;
}

function tiny() {
  while (running()) for (let i = 0; i < 10000; i++) sink ^= even(8);
}

function recurse(depth) {
  if (depth > 1) recurse(depth - 1);
  else spinToEnd();
}

function deep() {
  recurse(Number(process.argv[4]));
}

// The code of both is thrown away while they wait, and V8 makes a frame for each.
function deoptimised() {
  const natives = (call) => new Function("f", `%${call}(f)`);
  const [prepare, deoptimise] = ["PrepareFunctionForOptimization", "DeoptimizeFunction"].map(
    natives,
  );
  function inner(first, second) {
    first(outer);
    second();
  }
  function outer(first, second) {
    inner(first, second);
    sink++;
  }
  [inner, outer].forEach(prepare);
  for (const callee of [Boolean, Object, Boolean]) outer(callee, callee);
  natives("OptimizeFunctionOnNextCall")(outer);
  outer(deoptimise, spinToEnd);
}

// Each worker gives its script and functions the same numbers, often at the same addresses.
async function workers() {
  for (let n = 10; n < 18; n++) {
    const code = `require("fs").writeFileSync("/proc/thread-self/comm", "job${n}");
    function job${n}() {
      for (let i = 0, sum = 0; i < 1e5; i++) sum = (Math.imul(sum, 31) + i) & 0xffff;
    }
    const used = () => process.cpuUsage().user;
    for (const end = used() + ${process.argv[3] * 1e6}; used() < end; ) job${n}();`;
    await new Promise((resolve) =>
      new Worker(code, { eval: true, execArgv: [] }).on("exit", resolve),
    );
  }
}

// One stack passes through so many scripts of a million lines.
function large() {
  const code = `${"\n".repeat(1000000)}(function throughLarge(callee) { callee(); })`;
  let callee = spinToEnd;
  for (let n = 0; n < 20; n++)
    callee = vm.runInThisContext(code, { filename: `large${n}.js` }).bind(null, callee);
  callee();
}

function classes() {
  const code = "class First { field = callee(); }; new First()";
  vm.runInNewContext(code, { callee: spinToEnd }, { filename: "webpack:///@scope/a.js?hunter2" });
}

// The module imports function 0. Function 1 is exported, counts down in 2, and then calls 0.
function compileWasm() {
  const text = (name) => [name.length, ...Buffer.from(name)];
  const part = (id, ...bytes) => [id, bytes.length, ...bytes];
  const outer = [0, 32, 0, 16, 2, 32, 0, 16, 0, 11];
  const inner = [0, 3, 64, 32, 0, 65, 1, 107, 34, 0, 13, 0, 11, 11];
  const bytes = [
    ...[0, 97, 115, 109, 1, 0, 0, 0],
    ...part(1, 1, 96, 1, 127, 0),
    ...part(2, 1, ...text("host"), ...text("back"), 0, 0),
    ...part(3, 2, 0, 0),
    ...part(7, 1, ...text("exported"), 0, 1),
    ...part(10, 2, outer.length, ...outer, inner.length, ...inner),
    ...part(0, ...text("name"), ...part(1, 1, 2, ...text("count_down"))),
  ];
  return WebAssembly.instantiate(new Uint8Array(bytes), { host: { back: spin } });
}

async function wasm() {
  const { instance } = await compileWasm();
  while (running()) instance.exports.exported(300000);
}

function addon() {
  createRequire(import.meta.url)(process.argv[4]).inC(spinToEnd);
}

function garbage() {
  const kept = [];
  for (let i = 0; running(); i++) {
    for (let j = 0; j < 20000; j++) kept[(i * 20000 + j) % 200000] = { text: `${j}` };
    for (let j = 0; j < 20; j++) sink ^= new Function(`return ${"1 + ".repeat(200)}${i}${j};`)();
  }
}

function patterns() {
  const text = "a".repeat(2000);
  while (running()) sink ^= new RegExp("(a|hunter2)*b").test(text);
}

async function secrets() {
  const code = "export default function fromUrl(callee) { callee(); /* hunter2 */ }";
  const module = await import(`data:text/javascript,${code}`);
  vm.runInThisContext("(callee) => { callee(); }", {
    filename: "https://u:hunter2@localhost/a.js",
  })(() => module.default(spinToEnd));
}

function answer(request, response) {
  const rows = Array.from(Array(50), (_, i) => ({ id: (i * 7919) % 101, path: request.url }));
  response.end(JSON.stringify(rows.sort((a, b) => a.id - b.id)));
}

// Asks itself over loopback, and prints how many answers it has had.
async function server() {
  const listener = http.createServer(answer).listen(0, "127.0.0.1");
  await new Promise((resolve) => listener.on("listening", resolve));
  const agent = new http.Agent({ keepAlive: true });
  const ask = (resolve) =>
    http.get({ host: "127.0.0.1", port: listener.address().port, agent }, (response) =>
      response.on("end", resolve).resume(),
    );
  let count = 0;
  for (; running(); count += 8) await Promise.all(Array.from(Array(8), () => new Promise(ask)));
  writeSync(1, `${count}\n`);
  process.exit();
}

// Function madeN is in fileN.js, and calls witness(N % 100) in line N % 7 + 2.
async function churn() {
  const witnesses = Array.from(Array(100), (_, n) =>
    vm.runInThisContext(`(function witness${n}(callee) { callee(30); })`),
  );
  for (let n = 0; running(); n++) {
    const body = `for (let i = 0; i < 3000; i++) {${"\n".repeat((n % 7) + 1)}witness(callee); }`;
    const code = `(function made${n}(witness, callee) { ${body} })`;
    vm.runInThisContext(code, { filename: `file${n}.js` })(witnesses[n % 100], spin);
    if (n % 10 === 0) globalThis.gc();
    if (n % 100 === 0) await sleep(0);
  }
}

writeSync(1, "started\n");
const scenes = { split, lines, loop, tiny, deep, workers, wasm, addon };
await { ...scenes, deoptimised, large, classes, server, garbage, patterns, secrets, churn }[
  process.argv[2]
]();
await sleep(150); // so that the last functions can still be read
