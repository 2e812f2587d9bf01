// Sorts, filters and folds what is already on the page. Whatever shows one row has data-row.
"use strict";
{
  const CHARTS_AT_FIRST = 6;
  const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
  const shown = (element) => !element.hasAttribute("hidden");
  const show = (element, visible) => element.toggleAttribute("hidden", !visible);
  const hasShownRow = (element) => all("[data-row]", element).some(shown);

  const filter = document.getElementById("filter");
  const grouped = document.getElementById("grouped");
  const headings = all("#table thead th");
  const groups = all("#table tbody");
  const rows = all("tr[data-row]").map((element) => ({ element, group: element.parentNode }));
  const ungrouped = document.getElementById("table").createTBody();
  const unfoldedSections = new Set();
  const collator = new Intl.Collator("en", { numeric: true });

  // A name must hold every word, and none of those that start with a minus.
  function matcher(text) {
    const words = text.toLowerCase().split(/\s+/).filter((word) => word && word !== "-");
    return (name) =>
      words.every((word) => (word[0] === "-" ? !name.includes(word.slice(1)) : name.includes(word)));
  }

  function filterFigure(figure) {
    const key = all(".key li", figure);
    all(".series", figure).forEach((series, i) => show(key[i], hasShownRow(series)));
    show(figure, hasShownRow(figure));
  }

  function limitSection(section) {
    const figures = all("figure", section).filter(shown);
    const surplus = unfoldedSections.has(section) ? [] : figures.slice(CHARTS_AT_FIRST);
    for (const figure of surplus) show(figure, false);
    const more = section.querySelector(".more");
    more.textContent = `Show ${surplus.length} more`;
    show(more, surplus.length > 0);
    show(section, figures.length > 0);
  }

  function applyFilter() {
    const matches = matcher(filter.value);
    for (const element of all("[data-row]")) show(element, matches(element.dataset.row.toLowerCase()));
    all("figure").forEach(filterFigure);
    all("section").forEach(limitSection);
    for (const group of groups) show(group, hasShownRow(group));
    const count = rows.filter(({ element }) => shown(element)).length;
    document.getElementById("count").value = `${count} of ${rows.length} rows`;
  }

  // Cells without a figure go last, whichever the direction.
  function comparer(heading) {
    const column = heading.cellIndex;
    const sign = heading.ariaSort === "ascending" ? 1 : -1;
    if (!heading.classList.contains("number")) {
      const text = (row) => (column === 0 ? row.dataset.row : row.cells[column].textContent);
      return (a, b) => sign * collator.compare(text(a), text(b));
    }
    const key = (row) => sign * (row.cells[column].dataset.value ?? sign * Infinity);
    return (a, b) => key(a) - key(b) || 0;
  }

  function arrange() {
    const heading = headings.find((candidate) => candidate.ariaSort);
    const compare = heading ? comparer(heading) : () => 0;
    const ordered = [...rows].sort((a, b) => compare(a.element, b.element));
    for (const { element, group } of ordered) (grouped.checked ? group : ungrouped).append(element);
    applyFilter();
  }

  for (const heading of headings) {
    heading.querySelector("button")?.addEventListener("click", () => {
      const next = { null: "ascending", ascending: "descending" }[heading.ariaSort] ?? null;
      for (const other of headings) other.ariaSort = other === heading ? next : null;
      arrange();
    });
  }
  for (const group of groups) {
    const button = group.querySelector("button");
    button.addEventListener("click", () => {
      button.ariaExpanded = !group.classList.toggle("folded");
    });
  }
  for (const section of all("section")) {
    section.querySelector(".more").addEventListener("click", () => {
      unfoldedSections.add(section);
      applyFilter();
    });
  }
  for (const figure of all("figure")) {
    const series = all(".series", figure);
    const single = (index) =>
      series.forEach((one, i) => one.classList.toggle("faint", index !== null && i !== index));
    all(".key li", figure).forEach((entry, i) => {
      entry.addEventListener("pointerenter", () => single(i));
      entry.addEventListener("pointerleave", () => single(null));
    });
  }
  filter.addEventListener("input", applyFilter);
  grouped.addEventListener("change", arrange);
  show(document.querySelector(".controls"), true);
  // A browser may have kept the controls' values over a reload.
  grouped.checked ? applyFilter() : arrange();
}
