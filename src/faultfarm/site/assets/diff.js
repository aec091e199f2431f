// Compares any two runs. A static site cannot hold a page for every pair, so this is done here.
"use strict";

(async () => {
  const LEAST_CHANGE = 1.05;
  const { make, badge, table } = faultfarm;
  const form = document.getElementById("pair");
  const out = document.getElementById("diff");
  const note = (...parts) => make("div", { className: "note" }, ...parts);
  const quiet = (text) => make("span", { className: "quiet" }, text);
  const figure = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  const percent = new Intl.NumberFormat("en", { style: "percent", signDisplay: "always", maximumFractionDigits: 1 });

  const differences = (before, after) =>
    Object.keys({ ...before, ...after })
      .map((name) => [name, before[name] ?? "", after[name] ?? ""])
      .filter(([, old, now]) => old !== now);

  const SIDES = ["Before", "After"];
  const say = (text) => out.append(make("p", {}, quiet(text)));
  const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

  function section(title, headings, rows, ifNone) {
    out.append(make("h2", {}, title));
    if (rows.length) out.append(table(headings, rows, "differences"));
    else say(ifNone);
  }

  function fold(title, headings, rows) {
    if (rows.length) out.append(make("details", {}, make("summary", {}, title), table(headings, rows, "differences")));
  }

  function unlikeness(a, b, arches) {
    const alone = Object.keys({ ...a.arches, ...b.arches }).filter((arch) => !arches.includes(arch));
    const reasons = alone.map((arch) => `only one of the runs ran on ${arch}`);
    for (const arch of arches) {
      const [old, now] = [a.arches[arch], b.arches[arch]];
      for (const [name, x, y] of differences(old.conditions, now.conditions)) {
        reasons.push(`${arch} ${name}: ${x || "unknown"} before, ${y || "unknown"} after`);
      }
      const unshared = differences(old.outcomes, now.outcomes).filter(([, x, y]) => !x || !y);
      if (unshared.length) reasons.push(`${arch}: cases in only one of the runs: ${unshared.length}`);
      if (!old.conditions.machine && !now.conditions.machine) {
        reasons.push(`${arch}: neither run recorded its machine`);
      }
    }
    return reasons;
  }

  function outcomes(a, b, arch) {
    return differences(a.outcomes, b.outcomes)
      .filter(([, old, now]) => old && now)
      .map(([name, old, now]) => [[name, " ", quiet(arch)], badge(old), badge(now)]);
  }

  // A counter is divided by the work done, and its total stands beside that.
  function reading(metric) {
    if (!metric) return quiet("not measured");
    const [value, , , , , total, work] = metric;
    const whole = work ? [" ", quiet(`(${figure.format(total)} in ${figure.format(work)})`)] : [];
    return [make("span", { className: "reading" }, figure.format(value)), ...whole];
  }

  function change(old, now) {
    if (old === now) return "0%";
    if (old < 0 || now < 0) return now > old ? "up" : "down";
    if (!old || !now) return now ? "from 0" : "to 0";
    return now / old >= 2 ? `${figure.format(now / old)}x` : percent.format(Math.max(now / old - 1, -0.999));
  }

  function metrics(a, b, arch, floors) {
    const isSlight = ([share, , , , , total, work]) => work && (total < floors.events || share < floors.share);
    return Object.keys({ ...a.metrics, ...b.metrics }).map((name) => {
      const [before, after] = [a.metrics[name], b.metrics[name]];
      const [, unit, better, timing] = after ?? before;
      const about = [arch, unit, `${better} is better`, before && before[3] !== timing ? `${before[3]}, then ${timing}` : timing];
      const cells = [[name, " ", quiet(about.filter(Boolean).join(", "))], reading(before), reading(after)];
      if (!before || !after || before[1] !== unit) return { kind: "alone", cells };
      const [old, now] = [before[0], after[0]];
      const size = old === now ? 1 : old * now > 0 ? Math.max(now / old, old / now) : Number.MAX_VALUE;
      const kind = size < LEAST_CHANGE ? "steady" : isSlight(before) && isSlight(after) ? "slight" : "moved";
      return { kind, size, cells: [...cells, change(old, now)] };
    });
  }

  function showMetrics(found) {
    const rows = (kind) => found.filter((m) => m.kind === kind).sort((x, y) => y.size - x.size).map((m) => m.cells);
    const [moved, slight, steady, alone] = ["moved", "slight", "steady", "alone"].map(rows);
    const compared = found.length - alone.length;
    const headings = ["Metric", ...SIDES, "Change"];
    const ifNone = compared ? `None of the ${plural(compared, "metric")} that both runs have.` : "Nothing could be compared: no metric is in both runs.";
    section("Metrics that moved by 5% or more", headings, moved, ifNone);
    if (moved.length) say("With one sample on each side, a change may be noise. Confirm it with faultfarm compare.");
    fold(`${plural(slight.length, "counter")} moved, with too few events to mean anything`, headings, slight);
    fold(`${plural(steady.length, "metric")} moved by less than 5%`, headings, steady);
    fold(`${plural(alone.length, "metric")} could not be compared`, headings.slice(0, -1), alone);
  }

  async function options(a, b, arch) {
    if (!a.config || !b.config) return [[["config ", quiet(arch)], "unknown", "unknown"]];
    if (a.config === b.config) return [];
    const configs = await Promise.all([a, b].map((side) => faultfarm.load("", side.config)));
    return differences(...configs).map(([name, ...values]) => [
      [make("code", {}, name), " ", quiet(arch)],
      ...values.map((value) => value || "not set"),
    ]);
  }

  async function show(a, b) {
    const arches = Object.keys(a.arches).filter((arch) => arch in b.arches);
    const each = (compare) => arches.map((arch) => compare(a.arches[arch], b.arches[arch], arch));
    const card = (run) =>
      make("li", {}, faultfarm.verdict(run.verdict), " ", faultfarm.runLink("", run.id), make("br"), quiet(run.title));
    out.append(make("ul", { className: "cards" }, card(a), card(b)));
    const reasons = unlikeness(a, b, arches).map((reason) => make("li", {}, reason));
    if (reasons.length) out.append(note(make("b", {}, "These runs are not alike"), make("ul", {}, ...reasons)));
    const common = each((x, y) => Object.keys(x.outcomes).filter((name) => name in y.outcomes)).flat().length;
    const ifNone = common ? `None of the ${plural(common, "case")} that both runs have.` : "Nothing could be compared: no case is in both runs.";
    section("Outcomes that differ", ["Case", ...SIDES], each(outcomes).flat(), ifNone);
    const of = (run, arch) => run.arches[arch] ?? { metrics: {} };
    showMetrics(Object.keys({ ...a.arches, ...b.arches }).flatMap((arch) => metrics(of(a, arch), of(b, arch), arch, b.floors)));
    const [source, config] = [[a, b].every((run) => run.kernel.Tree), arches.length > 0];
    const kernel = [...(source ? differences(a.kernel, b.kernel) : []), ...(await Promise.all(each(options))).flat()];
    const same = source && config ? "They are the same." : source ? "The source is the same." : config ? "The config is the same." : "";
    section("Source and config", ["What", ...SIDES], kernel, same);
    if (!source) say("The source could not be compared: a run that was read from a log does not record it.");
    if (!config) say("The configs could not be compared: the runs share no architecture.");
  }

  // As on the command line: the id itself, its start or end, or "latest".
  function find(name, ids) {
    if (ids.includes(name)) return [name];
    if (name.toLowerCase() === "latest") return ids.slice(0, 1);
    return ids.filter((id) => id.startsWith(name) || id.endsWith(name.toLowerCase()));
  }

  out.replaceChildren();
  const asked = new URLSearchParams(location.search);
  const names = ["a", "b"].map((name) => (form.elements[name].value = (asked.get(name) ?? "").trim()));
  if (!names.every(Boolean)) return;
  const ids = await faultfarm.load("", "ids.js");
  const matches = names.map((name) => find(name, ids));
  for (const [side, found] of matches.entries()) {
    if (!found.length) out.append(note(`The archive has no readable run ${names[side]}.`));
    if (found.length > 1) out.append(note(`${names[side]} matches ${found.length} runs, such as ${found[0]}. Give more of the id.`));
  }
  if (matches.some((found) => found.length !== 1)) return;
  await show(...(await Promise.all(matches.map(([id]) => faultfarm.load("", `runs/${id}/facts.js`)))));
})();
