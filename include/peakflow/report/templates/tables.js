// A table sorts by a click on a heading, and a long one gets a filter. The server does both for
// one that is `data-paged`.
const FEWEST_ROWS_TO_FILTER = 9;
const FIRST_CARDS = 8; // on a phone; the style sheet has the same number
const MOST_COLUMNS_ON_PAPER = 9;
const phone = matchMedia("(max-width: 640px)");
const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize("NFKC").toLowerCase();

function valueOf(cell) {
  const text = (cell?.dataset.sort ?? cell?.textContent ?? "").trim();
  return { text, number: text ? Number(text.replace(/^[<>]|,|%$/g, "")) : NaN };
}

function sort(rows, heading, order) {
  for (const each of heading.parentElement.cells) each.ariaSort = null;
  heading.ariaSort = order > 0 ? "ascending" : "descending";
  const values = rows.map((row) => ({ row, ...valueOf(row.cells[heading.cellIndex]) }));
  const areNumbers = values.every(({ text, number }) => !text || !Number.isNaN(number));
  const compare = (a, b) => (areNumbers ? a.number - b.number : collator.compare(a.text, b.text));
  values.sort((a, b) => !a.text - !b.text || order * compare(a, b)); // empty cells come last
  heading.parentElement.after(...values.map(({ row }) => row));
}

function makeSortable(headings, rows, state) {
  for (const heading of headings) {
    const turn = () => {
      state.sorted = [heading.cellIndex, heading.ariaSort === "descending" ? 1 : -1];
      sort(rows, heading, state.sorted[1]);
    };
    heading.tabIndex = 0;
    heading.addEventListener("click", turn);
    heading.addEventListener("keydown", ({ key }) => key === "Enter" && turn());
  }
  if (state.sorted) sort(rows, headings[state.sorted[0]], state.sorted[1]);
}

function filterFor(rows, state) {
  const box = Object.assign(document.createElement("input"), {
    type: "search", placeholder: "Filter", ariaLabel: "Filter the table", value: state.filter ?? "",
  });
  const count = Object.assign(document.createElement("output"), { className: "note" });
  const texts = rows.map((row) => folded([...row.cells].map((cell) => cell.textContent).join(" ")));
  const apply = () => {
    const words = folded((state.filter = box.value)).split(/\s+/).filter(Boolean);
    rows.forEach((row, at) => (row.hidden = !words.every((word) => texts[at].includes(word))));
    count.value = words.length ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} match` : "";
  };
  box.addEventListener("input", apply);
  apply();
  const filter = Object.assign(document.createElement("p"), { className: "filter" });
  filter.append(box, count);
  return filter;
}

// Where a table is too wide, each row is a card, whose values carry their headings.
function makeFit(table, headings, rows) {
  for (const heading of headings) {
    for (const row of rows) row.cells[heading.cellIndex]?.setAttribute("data-label", heading.textContent.trim());
  }
  const onScreen = () => table.classList.toggle("cards", phone.matches);
  phone.addEventListener("change", onScreen);
  addEventListener("afterprint", onScreen);
  addEventListener("beforeprint", () => table.classList.toggle("cards", headings.length > MOST_COLUMNS_ON_PAPER));
  onScreen();
}

// A phone shows no scroll bar, so there a long table ends in a button that shows the rest.
function buttonToShowAll(table, rows, state) {
  const button = Object.assign(document.createElement("button"), { className: "all", textContent: `Show all ${rows.length}` });
  table.classList.toggle("clipped", !state.showsAll);
  button.addEventListener("click", () => {
    state.showsAll = true;
    table.classList.remove("clipped");
  });
  return button;
}

document.querySelectorAll("table").forEach((table, number) => {
  const [{ cells: headings }, ...rows] = table.rows;
  makeFit(table, headings, rows);
  if ("paged" in table.dataset) return;
  const state = (place[`table ${number}`] ??= {});
  makeSortable(headings, rows, state);
  if (rows.length >= FEWEST_ROWS_TO_FILTER) (table.closest(".scroll") ?? table).before(filterFor(rows, state));
  if (rows.length > FIRST_CARDS) table.after(buttonToShowAll(table, rows, state));
});
