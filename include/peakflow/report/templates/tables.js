// Every table sorts by a click on a heading. A long one gets a filter.
const FEWEST_ROWS_TO_FILTER = 9;
const collator = new Intl.Collator(undefined, { numeric: true });

function compare(one, other) {
  const [a, b] = [one, other].map((cell) => (cell?.dataset.sort ?? cell?.innerText ?? "").trim());
  const [x, y] = [a, b].map((text) => parseFloat(text.replace(/^[<>]|,/g, "")));
  return x - y || collator.compare(a, b);
}

function sortBy(heading, rows) {
  const order = heading.ariaSort === "descending" ? 1 : -1;
  for (const each of heading.parentElement.cells) each.ariaSort = null;
  heading.ariaSort = order > 0 ? "ascending" : "descending";
  rows.sort((a, b) => order * compare(a.cells[heading.cellIndex], b.cells[heading.cellIndex]));
  heading.parentElement.after(...rows);
}

function filterFor(rows) {
  const box = Object.assign(document.createElement("input"), {
    type: "search", className: "filter", placeholder: "Filter", ariaLabel: "Filter the table",
  });
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase();
    for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(words);
  });
  return box;
}

for (const table of document.querySelectorAll("table")) {
  const [headings, ...rows] = table.rows;
  for (const heading of headings.cells) {
    heading.tabIndex = 0;
    heading.addEventListener("click", () => sortBy(heading, rows));
    heading.addEventListener("keydown", ({ key }) => key === "Enter" && sortBy(heading, rows));
    // On a narrow screen each row is a card, whose values carry their headings.
    for (const row of rows) row.cells[heading.cellIndex]?.setAttribute("data-label", heading.textContent.trim());
  }
  if (rows.length >= FEWEST_ROWS_TO_FILTER && !("unfiltered" in table.dataset)) {
    (table.closest(".scroll") ?? table).before(filterFor(rows));
  }
}
