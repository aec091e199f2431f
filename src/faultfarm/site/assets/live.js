// Keeps the parts of a page that are marked data-live up to date, without losing the reader's place.
"use strict";

(() => {
  const PAUSE = 3000;
  const MAX_SEEN = 50;
  const seen = new Set(); // what has been listed as in progress; the server adds its verdict
  const parts = () => [...document.querySelectorAll("[data-live]")];
  const served = new Map(parts().map((part) => [part.id, part.innerHTML]));

  // An element is known by what it says, and by how many before it say the same.
  function named(part, selector) {
    const counts = new Map();
    const pairs = [...part.querySelectorAll(selector)].map((element) => {
      const name = element.getAttribute("href") ?? (element.querySelector("summary") ?? element).textContent;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return [`${counts.get(name)} ${name}`, element];
    });
    return new Map(pairs);
  }

  function update(part, fresh) {
    if (served.get(part.id) === fresh.innerHTML) return;
    served.set(part.id, fresh.innerHTML);
    const [focused] = [...named(part, "a, summary")].find(([, e]) => e === document.activeElement) ?? [];
    const folds = named(part, "details");
    part.replaceChildren(...fresh.childNodes);
    for (const [name, fold] of named(part, "details")) fold.open = (folds.get(name) ?? fold).open;
    named(part, "a, summary").get(focused)?.focus({ preventScroll: true });
  }

  async function poll() {
    for (const row of document.querySelectorAll("[data-entry]")) seen.add(row.dataset.entry);
    const query = new URLSearchParams([...seen].slice(-MAX_SEEN).map((entry) => ["seen", entry]));
    const answer = document.hidden ? null : await fetch(`${location.pathname}?${query}`).catch(() => null);
    if (answer?.status === 404) {
      const text = "This has ended without a result in the archive. The page shows how it last stood.";
      return parts()[0].before(Object.assign(document.createElement("p"), { className: "note", textContent: text }));
    }
    if (answer?.ok) {
      const page = new DOMParser().parseFromString(await answer.text().catch(() => ""), "text/html");
      if (!page.querySelector("[data-live]")) return location.reload(); // it has its results now
      for (const part of parts()) update(part, page.getElementById(part.id));
      document.title = page.title;
    }
    setTimeout(poll, PAUSE);
  }

  setTimeout(poll, PAUSE);
})();
