// What the explorer's widgets cannot do for themselves in JupyterLab.
(() => {
  const PATIENCE = 3000; // milliseconds

  // Lab takes a key as a shortcut of its own, unless the very element with the focus says otherwise.
  document.addEventListener("focusin", ({ target }) => {
    if (target.closest(".ins-explorer")) target.setAttribute("data-lm-suppress-shortcuts", "");
  });

  function stateOf(explorer) {
    const controls = explorer.querySelectorAll("select, input, .noUi-handle");
    return [...controls].map((each) => each.selectedIndex ?? each.valueAsNumber ?? Number(each.ariaValueNow));
  }

  // Each answer from the kernel replaces the notice, so only one that was never replaced can come into view.
  function expectAnswer({ type, target }) {
    if (target.matches("input") && type !== "change") return; // a number is still being typed
    for (const notice of document.querySelectorAll(".ins-silent")) {
      const isDrawn = String(stateOf(notice.closest(".ins-explorer"))) === String(JSON.parse(notice.dataset.state));
      if (!isDrawn) setTimeout(() => notice.classList.add("ins-overdue"), PATIENCE);
    }
  }

  for (const type of ["change", "keyup", "pointerup"]) document.addEventListener(type, expectAnswer);
})();
