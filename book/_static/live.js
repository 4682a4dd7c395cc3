// Scores the typed sentence: the mean of its words' log odds, which instability_sections.overview.analysis computed.
((root) => {
  const data = (name) => JSON.parse(root.querySelector(name).textContent);
  const rows = new Map(data(".ins-words").map((word, row) => [word, row]));
  const typed = root.querySelector("input[type=text]");
  const token = /n't\b|[\p{L}\p{M}\p{N}]+|'(?:s|re|ve|ll|d|m)\b/gu; // words, and no punctuation

  function answer() {
    const scores = data(".ins-scores");
    const tokens = typed.value.toLowerCase().replaceAll("’", "'").replaceAll("n't", " n't").match(token) ?? [];
    const known = tokens.filter((word) => rows.has(word));
    const odds = [0, 1].map((side) => known.reduce((sum, word) => sum + scores[rows.get(word)][side], 0) / known.length);
    root.querySelectorAll(".ins-answers b").forEach((shown, side) => {
      const sure = Math.round(100 / (1 + Math.exp(-Math.abs(odds[side]))));
      shown.textContent = known.length ? `${odds[side] > 0 ? "positive" : "negative"}, ${sure}%` : "–";
    });
    const flips = odds[0] > 0 !== odds[1] > 0;
    const unknown = [...new Set(tokens.filter((word) => !rows.has(word)))].join(", ");
    const verdict = !known.length ? "Type a few English words." : flips ? "The answer flips." : "They agree.";
    root.querySelector(".ins-verdict").textContent = verdict + (unknown && ` No vector for: ${unknown}`);
    root.querySelector(".ins-answers").classList.toggle("ins-flips", flips);
  }

  root.addEventListener("drawn", answer);
  root.addEventListener("click", ({ target }) => {
    if (!target.matches("li button")) return;
    typed.value = target.textContent;
    typed.scrollIntoView({ block: "nearest" });
    answer();
  });
})(document.currentScript.parentElement);
