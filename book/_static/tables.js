// On a phone, book.css stacks the cells of a wide prose table, so each needs its column's name.
document.addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll("article table.table")) {
    const heads = [...table.querySelectorAll("thead th")].map((head) => head.textContent.trim());
    if (heads.length < 3) continue;
    table.classList.add("ins-stacked");
    for (const cell of table.querySelectorAll("td:not(:first-child)")) {
      if (cell.textContent.trim()) cell.dataset.head = heads[cell.cellIndex];
    }
  }
});
