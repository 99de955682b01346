const collator = new Intl.Collator(undefined, { numeric: true });
for (const heading of document.querySelectorAll(".sortable th")) {
  const sort = () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    const text = (row) => row.cells[heading.cellIndex].textContent.trim();
    const number = (row) => parseFloat(text(row).replaceAll(",", ""));
    const order = heading.classList.contains("text")
      ? (a, b) => collator.compare(text(a), text(b))
      : (a, b) => number(a) - number(b);
    // Empty cells go last in either direction.
    body.append(...[...body.rows].sort((a, b) => !text(a) - !text(b) || sign * order(a, b) || 0));
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
  };
  heading.tabIndex = 0;
  heading.addEventListener("click", sort);
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sort());
}
