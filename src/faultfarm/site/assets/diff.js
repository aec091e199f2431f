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
  const percent = new Intl.NumberFormat("en", { style: "percent", signDisplay: "always" });

  const differences = (before, after) =>
    Object.keys({ ...before, ...after })
      .map((name) => [name, before[name] ?? "", after[name] ?? ""])
      .filter(([, old, now]) => old !== now);

  function section(title, headings, rows, ifNone) {
    const body = rows.length ? table(headings, rows, "differences") : make("p", {}, quiet(ifNone));
    out.append(make("h2", {}, title), body);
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

  function metrics(a, b, arch) {
    return Object.entries(b.metrics).flatMap(([name, [now, unit, better, timing]]) => {
      const [old, , , oldTiming] = a.metrics[name] ?? [now];
      const ratio = now / old;
      const size = Math.max(ratio, 1 / ratio);
      if (size < LEAST_CHANGE) return [];
      const about = [arch, unit, `${better} is better`];
      if (timing) about.push(timing === oldTiming ? timing : `${oldTiming}, then ${timing}`);
      const change = ratio >= 2 ? `${figure.format(ratio)}x` : percent.format(ratio - 1);
      const cells = [[name, " ", quiet(about.join(", "))], ...[old, now].map(figure.format), change];
      return [{ size, cells }];
    });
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
    const sides = ["Before", "After"];
    section("Outcomes that differ", ["Case", ...sides], each(outcomes).flat(), "None, among the cases that both ran.");
    const moved = each(metrics).flat().sort((x, y) => y.size - x.size);
    section("Metrics that moved by 5% or more", ["Metric", ...sides, "Change"], moved.map((m) => m.cells), "None.");
    if (moved.length) {
      out.append(make("p", {}, quiet("With one sample on each side, a change may be noise. Confirm it with faultfarm compare.")));
    }
    const kernel = [...differences(a.kernel, b.kernel), ...(await Promise.all(each(options))).flat()];
    section("Source and config", ["What", ...sides], kernel, "They are the same.");
  }

  out.replaceChildren();
  const asked = new URLSearchParams(location.search);
  const ids = ["a", "b"].map((name) => (form.elements[name].value = (asked.get(name) ?? "").trim()));
  if (!ids.every(Boolean)) return;
  const load = (id) => faultfarm.load("", `runs/${id.replaceAll("/", "")}/facts.js`).catch(() => null);
  const runs = await Promise.all(ids.map(load));
  const absent = ids.filter((_, side) => !runs[side]);
  if (absent.length) out.append(note(`The archive has no readable run ${absent.join(" or ")}.`));
  else await show(...runs);
})();
