// Shows the frames that instability.plot.controls drew. It is copied into each output, for JupyterLab's sake.
(async (root) => {
  const bytes = Uint8Array.from(atob(root.dataset.parts), (character) => character.charCodeAt(0));
  const parts = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const controls = root.querySelectorAll("select, input[type=range]");
  const slots = root.querySelectorAll(".ins-part");

  function draw() {
    for (const slider of root.querySelectorAll("input[type=range]")) {
      const text = JSON.parse(slider.dataset.stops)[slider.value];
      slider.closest("label").querySelector("output").textContent = text;
      slider.setAttribute("aria-valuetext", text);
    }
    parts.forEach((part, place) => {
      const state = part.controls.map((control) => controls[control].value).join();
      if (slots[place].dataset.state !== state) slots[place].innerHTML = part.frames[state];
      slots[place].dataset.state = state;
    });
    root.dispatchEvent(new Event("drawn"));
  }

  root.addEventListener("input", draw);
  // After Back, a browser may restore the controls late, and with no event of their own.
  addEventListener("pageshow", () => setTimeout(draw));
  draw();
})(document.currentScript.parentElement);
