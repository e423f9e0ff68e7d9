// The filters, the cards and the tables.

const byId = (id) => document.getElementById(id);

/** Gives a menu these `[value, text]` pairs, and keeps its choice if that is among them. */
function offer(id, choices) {
  const [menu, chosen] = [byId(id), byId(id).value];
  menu.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  if (choices.some(([value]) => String(value) === chosen)) menu.value = chosen;
  return menu.value;
}

function offerAll(id, all, names) {
  return offer(id, [["", all], ...distinct(names).map((name) => [name, name])]);
}

/** Fills each menu with what the choices before it leave, and reads them. */
function chooseView() {
  const title = (run) => (run.label || run.commit ? shortName(run) : date(run));
  const mark = (run) => (regressions(run).length > 0 ? " ▲" : "");
  const runs = RUNS.map((run, index) => [index, `${index + 1}${mark(run)}: ${title(run)}`]);
  const run = RUNS[offer("run", runs.reverse())];
  const program = offerAll("program", "All", run.cases.map((item) => item.program));
  const present = distinct([...run.cases, ...run.growth].map((item) => item.mode));
  const mode = offerAll("mode", "All", present);
  const modes = mode ? [mode] : present;
  const shows = (subject, mode) => modes.includes(mode) && (!program || subject === program);
  const cases = run.cases.filter((item) => shows(item.program, item.mode));

  const has = (value) => cases.some((item) => value(item) > 0);
  const metrics = Object.keys(METRICS).filter((it) => has((item) => measured(item, STOAC, it)));
  const qualities = ["run_time", "code_size"].filter((it) => it === "code_size" || metrics.includes(it));
  const quality = offer("quality", qualities.map((it) => [it, METRICS[it].name]));
  const ratios = metrics.filter((it) => has((item) => relative(item, it)));
  const [metric, isRelative] = offer("metric", [
    ...(metrics.length > 0 ? metrics : ["compile_time"]).map((it) => [it, METRICS[it].name]),
    ...ratios.map((it) => [`${it}/peer`, `${METRICS[it].name} ÷ LLVM's`]),
  ]).split("/");
  const shape = offerAll("shape", "All shapes", run.growth.map((curve) => curve.shape));
  return { run, modes, shows, cases, quality, metric, isRelative, shape };
}

function drawAbout({ run }) {
  const { processor, cores, memory_bytes, system } = run.machine;
  const title = run.commit ? `${shortName(run)}: ${run.commit.subject}` : shortName(run);
  const machine = `${processor}, ${cores} ${cores === 1 ? "core" : "cores"}, ${bytes(memory_bytes)}`;
  byId("about").textContent = [title, date(run), machine].join(" · ");
  const tools = Object.entries(run.tools).map(([name, version]) => `${name}: ${version}`);
  byId("tools").textContent = [...tools, run.commit?.id, system].filter(Boolean).join(" · ");
}

/** Multiples of the peer's figures if there is one, and else stoac's own. */
function card(mode, cases) {
  const hasPeer = meanOver(cases, (item) => relative(item, "compile_time"));
  const mean = (metric) =>
    meanOver(cases, (item) => (hasPeer ? relative(item, metric) : measured(item, STOAC, metric)));
  const time = mean("compile_time");
  if (!time) return [];
  const [figure, words] = hasPeer
    ? [times(1 / time), `the speed of ${MODES[mode].peerJob}`]
    : [seconds(time), "to compile"];
  const fact = (metric) => {
    const value = (hasPeer ? times : METRICS[metric].format)(mean(metric));
    return element("div", "", element("dt", "note", METRICS[metric].name), element("dd", "", value));
  };
  const node = element(
    "div",
    "card",
    element("h2", "", `stoac ${MODES[mode].job}`),
    element("p", "", element("span", "figure", figure), words),
    element("dl", "", ...["run_time", "code_size", "peak_memory"].filter(mean).map(fact)),
  );
  node.style.setProperty("--mode", `var(--${mode})`);
  return [node];
}

function drawTable(id, headings, rows) {
  const row = (tag, cells) => element("tr", "", ...cells.map((it) => element(tag, "", ...[it].flat())));
  const table = byId(id).querySelector("table");
  table.parentElement.hidden = rows.length === 0;
  table.replaceChildren(
    element("thead", "", row("th", headings)),
    element("tbody", "", ...rows.map((cells) => row("td", cells))),
  );
}

/** Only stoac's are an alarm. A peer's failure on a program is shown among the measurements. */
function drawFailures({ run, shows }) {
  const ours = run.growth.filter((curve) => curve.compiler === STOAC);
  const rows = [
    ...run.cases.map((item) => [item.program, item.mode, item.results[STOAC]?.failure]),
    ...ours.map((curve) => [curve.shape, curve.mode, curve.failure]),
  ].filter(([subject, mode, failure]) => failure && shows(subject, mode));
  byId("failures").hidden = rows.length === 0;
  drawTable("failures", ["Input", "Mode", "Cause"], rows);
}

function drawChanges({ run, shows }) {
  const changes = (run.comparison?.changes ?? []).filter((it) => shows(it.subject, it.mode));
  const rows = changes.map(({ subject, mode, verdict, failure, metric, old, new: now, ratio }) => {
    const word = element("span", VERDICTS[verdict].style, VERDICTS[verdict].word);
    const failing = verdict === "regression" ? "Now fails" : "No longer fails";
    if (!metric) return [word, subject, mode, failing, failure, ""];
    const { name, format } = METRICS[metric];
    const change = `${format(old)} → ${format(now)}, ${percent(ratio.estimate)}`;
    return [word, subject, mode, name, change, `${percent(ratio.low)} to ${percent(ratio.high)}`];
  });
  byId("changes").querySelector(".note").textContent = run.comparison
    ? `Since run ${run.baseline + 1}. Of all its figures, ${run.comparison.unchanged} are ` +
      `within noise, and ${run.comparison.not_compared} were not compared.`
    : "This is the first run.";
  drawTable("changes", ["Verdict", "Input", "Mode", "What", "Change", "99% interval"], rows);
}

function drawResults({ cases }) {
  const cell = (samples, format) => {
    if (!samples) return "–";
    const spread = (50 * (Math.max(...samples) - Math.min(...samples))) / (median(samples) || 1);
    const note = samples.length > 1 ? [element("span", "note", `±${spread.toFixed(0)}%`)] : [];
    return [format(median(samples)), ...note];
  };
  const rows = cases.flatMap(({ program, mode, results }) =>
    Object.keys(SYMBOLS).filter((compiler) => compiler in results).map((compiler) => {
      const { failure, metrics } = results[compiler];
      const cells = Object.entries(METRICS).map(([key, { format }]) => cell(metrics[key], format));
      if (failure) cells[0] = element("details", "", element("summary", "bad", "failed"), failure);
      return [program, mode, compiler === STOAC ? element("b", "", compiler) : compiler, ...cells];
    }),
  );
  const metrics = Object.values(METRICS).map((metric) => metric.name);
  byId("results").hidden = rows.length === 0;
  drawTable("results", ["Program", "Mode", "Compiler", ...metrics], rows);
}

function draw() {
  const view = chooseView();
  byId("cards").replaceChildren(...view.modes.flatMap((it) => card(it, inMode(view.cases, it))));
  for (const part of [drawAbout, drawFailures, drawChanges, drawResults]) part(view);
  return Object.fromEntries(Object.keys(CHARTS).map((id) => [id, drawChart(id, view)]));
}

function start() {
  byId("filters").hidden = document.querySelector("main").hidden = false;
  const charts = draw();
  charts.trend.on("click", ({ data }) => {
    byId("run").value = data.run;
    // ECharts still needs the point that was clicked.
    setTimeout(draw);
  });
  document.addEventListener("change", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  for (const chart of Object.values(charts)) {
    new ResizeObserver(() => chart.resize()).observe(chart.getDom());
  }
}

if (RUNS.length > 0) start();
else byId("empty").hidden = false;
