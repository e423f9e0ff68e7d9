// Questions about the history. A `view` is what the filters choose: a run, its cases and the modes.

const RUNS = JSON.parse(document.getElementById("history").textContent);
const STOAC = "stoac";

const MODES = {
  O0: { job: "llc -O0", peer: "llc", peerJob: "llc -O0" },
  O2: { job: "llc -O2", peer: "llc", peerJob: "llc -O2" },
  build: { job: "build -O2", peer: "clang", peerJob: "clang -O2" },
};

const METRICS = {
  compile_time: { name: "Compile time", format: seconds },
  elapsed_time: { name: "Elapsed time", format: seconds },
  peak_memory: { name: "Peak memory", format: bytes },
  code_size: { name: "Code size", format: bytes },
  run_time: { name: "Run time", format: seconds },
};

const VERDICTS = {
  regression: { word: "▲ Regression", style: "bad" },
  improvement: { word: "▼ Improvement", style: "good" },
  unsure: { word: "Unsure", style: "" },
};

function rounded(value) {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

/** In the largest unit that leaves a number of at least one. */
function scaled(value, units) {
  const [size, unit] = units.find(([size]) => value >= size) ?? units.at(-1);
  return value === 0 ? "0" : `${rounded(value / size)} ${unit}`;
}

function seconds(value) {
  return scaled(value, [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]]);
}

function bytes(value) {
  return scaled(value, [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]]);
}

function times(ratio) {
  return `${ratio.toFixed(ratio < 10 ? 2 : 1)}×`;
}

function percent(ratio) {
  return `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`;
}

function median(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** Undefined for no values, and if any is missing. */
function geometricMean(values) {
  const isWhole = values.length > 0 && values.every((value) => value > 0);
  return isWhole ? Math.exp(sum(values.map(Math.log)) / values.length) : undefined;
}

function distinct(values) {
  return [...new Set(values)];
}

function measured(item, compiler, metric) {
  const samples = item?.results[compiler]?.metrics[metric];
  return samples && median(samples);
}

/** stoac's value as a multiple of the peer's. */
function relative(item, metric) {
  return measured(item, STOAC, metric) / measured(item, MODES[item?.mode]?.peer, metric);
}

/** The geometric mean over the cases that have a value. */
function meanOver(cases, value) {
  return geometricMean(cases.map(value).filter((it) => it > 0 && it < Infinity));
}

function inMode(items, mode) {
  return items.filter((item) => item.mode === mode);
}

function regressions(run) {
  return (run.comparison?.changes ?? []).filter((it) => it.verdict === "regression");
}

function shortName(run) {
  const commit = run.commit && run.commit.id.slice(0, 7) + (run.commit.modified ? "+" : "");
  return run.label ?? commit ?? `run ${RUNS.indexOf(run) + 1}`;
}

function date(run) {
  return run.time.replace("T", " ").replace(/:\d\dZ$/, " UTC");
}

/** The power of the size that a curve's time follows, between its two largest sizes. */
function exponent(curve) {
  const points = Object.entries(curve.points).map(([size, samples]) => [size, median(samples)]);
  const [small, large] = points.slice(-2);
  return large && Math.log(large[1] / small[1]) / Math.log(large[0] / small[0]);
}

/** All text goes in as text nodes, so that no name is ever read as markup. */
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
