// Each chart is a function from a view to ECharts options, or to words on why there is none.
// A colour is a mode. stoac is solid, and its peers are hollow or dashed.

const SYMBOLS = { stoac: "circle", llc: "rect", clang: "rect", "tpde-llc": "diamond" };
const STAGES_SHOWN = 12;
/** Curves that are steeper than this stand out. */
const STEEP = 1.4;

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function axis(options, format) {
  const [muted, line] = [colour("muted"), colour("line")];
  return {
    nameLocation: "middle",
    nameGap: 28,
    nameTextStyle: { color: muted },
    axisLine: { lineStyle: { color: line } },
    axisTick: { show: false },
    splitLine: { lineStyle: { color: line } },
    ...options,
    axisLabel: { color: muted, formatter: format, hideOverlap: true, ...options.axisLabel },
  };
}

/** A value axis whose name stands above it, which leaves a phone's width to the data. */
function upright(options, format) {
  const nameTextStyle = { color: colour("muted"), align: "left" };
  return axis({ nameLocation: "end", nameGap: 12, nameTextStyle, ...options }, format);
}

/** A round range of sizes, from zero. ECharts would pick round numbers of bytes, not of KiB. */
function roundBytes(largest) {
  const interval = 2 ** Math.ceil(Math.log2(largest / 5));
  return { interval, max: interval * Math.ceil((1.05 * largest) / interval) };
}

/** What every chart shares. A data item's `tip` is the lines that hovering over it shows. */
function framed(options) {
  const tip = ({ data }) => {
    const [title, ...lines] = data.tip;
    return element("div", "tip", element("b", "", title), ...lines.map((it) => element("p", "", it)));
  };
  return {
    animation: false,
    textStyle: { fontFamily: "system-ui, sans-serif" },
    tooltip: {
      confine: true,
      formatter: tip,
      backgroundColor: colour("panel"),
      borderColor: colour("line"),
      textStyle: { color: colour("text"), fontSize: 13 },
    },
    ...options,
    grid: { left: 4, right: 26, top: 40, bottom: 26, containLabel: true, ...options.grid },
    legend: {
      top: 6,
      right: 0,
      icon: "circle",
      itemWidth: 10,
      itemHeight: 10,
      itemStyle: { opacity: 1 },
      selectedMode: false,
      textStyle: { color: colour("text") },
      data: distinct(options.series.map((it) => it.name)).filter((name) => name in MODES),
    },
  };
}

function line(mode, data, options) {
  const style = { color: colour(mode), symbol: "circle", symbolSize: 7, showAllSymbol: true };
  return { type: "line", name: mode, data, ...style, ...options };
}

function hollow(mode) {
  return { color: colour("panel"), borderColor: colour(mode), borderWidth: 2 };
}

function dashed(options) {
  return { lineStyle: { type: "dashed", width: 1, opacity: 0.7 }, ...options };
}

function tradeoffChart({ cases, modes, quality }) {
  const { name, format } = METRICS[quality];
  const has = (item, compiler) => measured(item, compiler, quality) > 0;
  const series = modes.map((mode) => {
    // Means are comparable only over the same programs.
    const shared = inMode(cases, mode).filter((item) => has(item, STOAC));
    const compilers = Object.keys(SYMBOLS).filter(
      (compiler) => shared.length > 0 && shared.every((item) => has(item, compiler)),
    );
    const points = compilers.map((compiler) => {
      const mean = (metric) => meanOver(shared, (item) => measured(item, compiler, metric));
      const value = [mean("compile_time"), mean(quality)];
      return {
        value,
        name: compiler,
        symbol: SYMBOLS[compiler],
        itemStyle: compiler === STOAC ? {} : hollow(mode),
        tip: [`${compiler}, ${mode}`, `Compile time: ${seconds(value[0])}`, `${name}: ${format(value[1])}`],
      };
    });
    const label = {
      show: true,
      position: mode === "build" ? "bottom" : "top",
      color: colour(mode),
      formatter: (point) => point.name,
    };
    points.sort((a, b) => a.value[0] - b.value[0]);
    return line(mode, points, dashed({ symbolSize: 12, label, labelLayout: { hideOverlap: true } }));
  });
  const values = series.flatMap((it) => it.data.map((point) => point.value[1]));
  if (values.length === 0) return `No ${name.toLowerCase()} was measured.`;
  const range = format === bytes ? roundBytes(Math.max(...values)) : { boundaryGap: [0, "5%"] };
  return framed({
    xAxis: axis({ type: "log", name: "Compile time, on one thread" }, seconds),
    yAxis: upright({ type: "value", name, min: 0, ...range }, format),
    series,
  });
}

function trendChart({ run: chosen, cases, modes, shows, metric, isRelative }) {
  const { name, format } = METRICS[metric];
  const value = (item) => (isRelative ? relative(item, metric) : measured(item, STOAC, metric));
  const show = isRelative ? (ratio) => `${rounded(ratio)}×` : format;
  const series = modes.map((mode) => {
    // A run that lacks one of these programs has no point, as its mean would be of other work.
    const shown = inMode(cases, mode).filter((it) => value(it) > 0);
    const programs = new Set(shown.map((it) => it.program));
    const points = RUNS.map((run, index) => {
      const own = new Map(inMode(run.cases, mode).map((item) => [item.program, item]));
      const mean = geometricMean(shown.map((it) => value(own.get(it.program))));
      if (!mean) return { value: null };
      const worse = inMode(regressions(run), mode).filter(
        (it) => it.metric === metric && programs.has(it.subject),
      );
      const { processor, cores } = run.machine;
      const caveats = [
        (processor !== chosen.machine.processor || cores !== chosen.machine.cores) && "On another machine",
        shown.some((it) => it.input !== own.get(it.program).input) && "With other modules",
      ].filter(Boolean);
      const tip = [
        `${shortName(run)}, ${mode}: ${show(mean)}`,
        run.commit?.subject ?? "",
        date(run),
        ...caveats,
        ...worse.map((it) => `Regression: ${it.subject} ${percent(it.ratio.estimate)}`),
      ];
      const unlike = caveats.length > 0 && { itemStyle: hollow(mode) };
      const mark = { symbol: "triangle", symbolSize: 15, itemStyle: { color: colour("bad") } };
      return { value: mean, run: index, tip, ...unlike, ...(worse.length > 0 && mark) };
    });
    return line(mode, points, { connectNulls: true, symbolSize: RUNS.length > 40 ? 4 : 7 });
  });
  const values = series.flatMap((it) => it.data.map((point) => point.value)).filter(Boolean);
  if (values.length === 0) return `No ${name.toLowerCase()} was measured.`;
  // A line also shows a run that has no point, because a program failed.
  const alarms = [...RUNS.keys()]
    .filter((index) => regressions(RUNS[index]).some((it) => shows(it.subject, it.mode)))
    .map((xAxis) => ({ xAxis, lineStyle: { color: colour("bad"), type: "solid", opacity: 0.5 } }));
  series[0].markLine = {
    silent: true,
    symbol: "none",
    label: { show: false },
    lineStyle: { color: colour("muted"), type: "dotted" },
    data: [{ xAxis: RUNS.indexOf(chosen) }, ...alarms],
  };
  const largest = values.reduce((a, b) => Math.max(a, b));
  const range = show === bytes ? roundBytes(largest) : { boundaryGap: [0, "5%"] };
  const axisLabel = { width: 90, overflow: "truncate" };
  const commit = (index) => shortName(RUNS[index]);
  return framed({
    grid: { bottom: 4 },
    xAxis: axis({ type: "category", data: [...RUNS.keys()], axisLabel }, commit),
    yAxis: upright({ type: "value", name: isRelative ? "Of LLVM's" : name, min: 0, ...range }, show),
    series,
  });
}

function stagesChart({ cases, modes }) {
  const stagesOf = (items) => items.flatMap((it) => Object.entries(it.results[STOAC]?.stages ?? {}));
  const time = (rows, names) => sum(rows.filter(([name]) => names.includes(name)).map((it) => it[1]));
  const all = stagesOf(cases);
  const names = distinct(all.map(([name]) => name)).sort((a, b) => time(all, [b]) - time(all, [a]));
  if (names.length === 0) return "No passes were timed.";
  const bars = names.slice(0, STAGES_SHOWN).map((name) => [name, [name]]);
  const rest = names.slice(STAGES_SHOWN);
  if (rest.length > 0) bars.push([`${rest.length} more`, rest]);
  const series = modes.map((mode) => {
    const rows = stagesOf(inMode(cases, mode));
    const data = bars.map(([label, members]) => {
      const value = time(rows, members);
      const share = rounded((100 * value) / (time(rows, names) || 1));
      return { value, tip: [label, `${seconds(value)}, ${share}% of ${mode}`] };
    });
    return { type: "bar", name: mode, stack: "all", color: colour(mode), barMaxWidth: 14, data };
  });
  const axisLabel = { interval: 0, hideOverlap: false, width: 120, overflow: "truncate" };
  return framed({
    grid: { top: 30, bottom: 4 },
    xAxis: axis({ type: "value", splitNumber: 3 }, seconds),
    yAxis: axis({ type: "category", inverse: true, data: bars.map(([label]) => label), axisLabel }),
    series,
  });
}

function threadsChart({ cases, modes }) {
  const elapsed = (item) => item.results[STOAC]?.threads ?? {};
  const counts = distinct(cases.flatMap((item) => Object.keys(elapsed(item)))).map(Number);
  if (counts.length < 2) return "Nothing was timed on several threads.";
  const series = modes.map((mode) => {
    const timed = inMode(cases, mode).filter((item) => counts.every((it) => it in elapsed(item)));
    const point = (count) => {
      const mean = (count) => meanOver(timed, (item) => median(elapsed(item)[count]));
      const speedUp = mean(1) / mean(count);
      const tip = [`${mode}, -j${count}`, `${times(speedUp)}, in ${seconds(mean(count))}`];
      return { value: [count, speedUp], tip };
    };
    return line(mode, timed.length > 0 ? counts.map(point) : []);
  });
  const endLabel = { show: true, color: colour("muted"), formatter: "ideal" };
  const ideal = dashed({ silent: true, symbol: "none", endLabel });
  return framed({
    grid: { right: 44 },
    xAxis: axis({ type: "value", name: "Threads", min: 1, max: "dataMax", minInterval: 1 }),
    yAxis: upright({ type: "value", name: "Speed-up", min: 0 }, (ratio) => `${ratio}×`),
    series: [...series, line("muted", counts.map((count) => [count, count]), ideal)],
  });
}

function growthChart({ run, modes, shape }) {
  const isShown = (curve) => (shape ? curve.shape === shape : curve.compiler === STOAC);
  const curves = run.growth.filter((curve) => modes.includes(curve.mode) && isShown(curve));
  const series = curves.map((curve) => {
    const power = exponent(curve);
    const points = Object.entries(curve.points).map(([size, samples]) => ({
      value: [size / 1000, median(samples) / size],
      tip: [
        `${curve.shape}: ${curve.compiler}, ${curve.mode}`,
        `${Number(size).toLocaleString("en")} instructions in ${seconds(median(samples))}`,
        power === undefined ? "" : `Grows as n^${power.toFixed(1)}`,
        curve.failure ? `Fails ${curve.failure}` : "",
      ],
    }));
    const standsOut = Boolean(shape || curve.failure) || power > STEEP;
    const opacity = standsOut ? 1 : 0.4;
    const formatter = () => (shape ? curve.compiler : curve.shape);
    return line(curve.mode, points, {
      symbol: curve.compiler === STOAC ? "circle" : "emptyRect",
      symbolSize: standsOut ? 7 : 5,
      itemStyle: { opacity },
      lineStyle: { opacity, width: standsOut ? 2 : 1, type: curve.compiler === STOAC ? "solid" : "dashed" },
      emphasis: { focus: "series", lineStyle: { opacity: 1 } },
      endLabel: { show: standsOut, color: colour(curve.mode), formatter },
      labelLayout: shape ? { moveOverlap: "shiftY" } : { hideOverlap: true },
    });
  });
  const sizes = series.flatMap((it) => it.data.map((point) => point.value[0]));
  if (sizes.length === 0) return "No shapes were measured.";
  // Sizes are in thousands, which puts the measured ones on powers of four.
  const [min, max] = [Math.min(...sizes) / 1.2, Math.max(...sizes) * 1.1];
  const ends = { axisLabel: { showMinLabel: false, showMaxLabel: false } };
  return framed({
    grid: { right: shape ? 56 : 96 },
    xAxis: axis({ type: "log", logBase: 4, name: "Instructions", min, max, ...ends }, (it) => `${rounded(it)}k`),
    yAxis: upright({ type: "log", name: "For each instruction" }, seconds),
    series,
  });
}

const CHARTS = {
  tradeoff: tradeoffChart,
  trend: trendChart,
  stages: stagesChart,
  threads: threadsChart,
  growth: growthChart,
};

function drawChart(id, view) {
  const node = document.querySelector(`#${id} .chart`);
  const chart = echarts.getInstanceByDom(node) ?? echarts.init(node, null, { renderer: "svg" });
  const options = CHARTS[id](view);
  const textStyle = { color: colour("muted"), fontSize: 13, fontWeight: 400 };
  const excuse = { title: { text: options, left: "center", top: "middle", textStyle } };
  chart.setOption(typeof options === "string" ? excuse : options, { notMerge: true });
  return chart;
}
