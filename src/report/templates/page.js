// A click on a column's heading sorts its table, and a search box hides the rows that lack one of its words.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach(other => other.ariaSort = null);
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const keyed = [...table.tBodies[0].rows].map(row => {
        const text = row.cells[column].textContent.trim();
        return { row, text, number: parseFloat(text.replaceAll(",", "")) };
      });
      const byText = new Intl.Collator("en", { numeric: true }).compare;
      keyed.sort(heading.classList.contains("n")
        ? (a, b) => isNaN(a.number) - isNaN(b.number) || sign * (a.number - b.number) || 0
        : (a, b) => sign * byText(a.text, b.text));
      keyed.forEach(({ row }) => table.tBodies[0].append(row));
    });
  });
}
for (const box of document.querySelectorAll("input[data-table]")) {
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase().split(/\s+/);
    for (const row of document.getElementById(box.dataset.table).tBodies[0].rows) {
      const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every(word => text.includes(word));
    }
  });
}
