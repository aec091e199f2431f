// Searches every run of the archive. The query lives in the address, so it can be linked to.
"use strict";

(() => {
  const AT_A_TIME = 200;
  const { make, badge, verdict, runLink } = faultfarm;
  const form = document.getElementById("search");
  const recent = document.getElementById("runs");
  const found = make("div", { id: "found" });
  const top = form.dataset.top;
  let loading;

  function row([id, overall, verdicts, title, subject]) {
    const arches = Object.entries(verdicts).flatMap(([arch, word]) => [badge(word, arch), " "]);
    const kernel = [title, " ", make("span", { className: "quiet" }, subject)];
    return [runLink(top, id), verdict(overall), arches, kernel];
  }

  async function show(limit = AT_A_TIME) {
    const runs = await (loading ??= faultfarm.load(top, "search.js"));
    const given = [...new FormData(form)].filter(([, value]) => value.trim());
    const { q = "", verdict: wanted, arch } = Object.fromEntries(given);
    const words = q.toLowerCase().split(/\s+/);
    const texts = faultfarm.data.texts;
    const having = words.map((word) => texts.map((text) => text.includes(word)));
    const isNamed = ([, , , , , own]) => words.every((word) => own.includes(word));
    const all = runs.filter(([, overall, verdicts, , , own, shared]) => {
      const word = arch ? verdicts[arch] : overall;
      const has = (w, place) => own.includes(w) || shared.some((text) => having[place][text]);
      return word && (!wanted || word === wanted) && words.every(has);
    });
    // A case's failures come before the many runs in which it passed.
    const matches = [...all.filter(isNamed), ...all.filter((run) => !isNamed(run))];
    const rows = matches.slice(0, limit).map(row);
    const table = faultfarm.table(["Run", "Verdict", "Architectures", "Kernel"], rows, "stacks");
    const isCut = rows.length < matches.length;
    const cut = isCut ? `; ${rows.length} are shown` : "";
    const more = make("button", { onclick: () => show(2 * limit) }, "Show more");
    found.replaceChildren(...(given.length && rows.length ? [table, ...(isCut ? [more] : [])] : []));
    recent.hidden = given.length > 0;
    form.querySelector("output").value = given.length ? `${matches.length} of ${runs.length} runs${cut}` : "";
    history.replaceState(null, "", given.length ? `?${new URLSearchParams(given)}` : location.pathname);
  }

  recent.after(found);
  form.hidden = false;
  form.addEventListener("input", () => show());
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.closest("input, select")) {
      event.preventDefault();
      form.elements.q.focus();
    }
  });
  const asked = new URLSearchParams(location.search);
  for (const name of ["q", "verdict", "arch"]) form.elements[name].value = asked.get(name) ?? "";
  if (["q", "verdict", "arch"].some((name) => asked.get(name))) show().then(() => form.scrollIntoView());
})();
