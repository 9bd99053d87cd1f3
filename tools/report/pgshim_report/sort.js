// A click on a column's head sorts its table: figures from the greatest down, names from A on.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const head = button.parentElement;
    const body = head.closest("table").tBodies[0];
    const numeric = head.classList.contains("figure");
    const last = head.getAttribute("aria-sort");
    const falls = last ? last === "ascending" : numeric;
    const cell = (row) => row.cells[head.cellIndex];
    const rising = (a, b) =>
      numeric
        ? cell(a).dataset.value - cell(b).dataset.value
        : cell(a).textContent.localeCompare(cell(b).textContent);
    for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", falls ? "descending" : "ascending");
    body.append(...[...body.rows].sort((a, b) => (falls ? rising(b, a) : rising(a, b))));
  });
}
