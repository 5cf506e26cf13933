// Every number was computed and worded in Python. This only looks up the sliders' cell and shows it.
for (const panel of document.querySelectorAll(".explorer")) {
  const grid = JSON.parse(panel.querySelector("script").textContent);
  const sliders = [...panel.querySelectorAll("input")];
  const menu = panel.querySelector("select");
  const heights = Object.entries(grid.heights ?? {}).map(([name, text]) => [name, atob(text)]);
  const across = (place) => 15 + 0.33 * place;

  const draw = (cell) => {
    for (const [name, bytes] of heights) {
      const points = grid.x.map((x, i) => `${across(x)} ${112 - 0.42 * bytes.charCodeAt(cell * grid.x.length + i)}`);
      const line = points.join("L");
      panel.querySelector(`.${name}`).setAttribute("d", name === "prior" ? `M${line}` : `M15 112L${line}V112`);
    }
    const [median, lower, upper] = grid.ends[cell].map(across);
    const point = panel.querySelector(".point");
    point.setAttribute("cx", median);
    panel.querySelector(".span").setAttribute("d", `M${lower} ${point.getAttribute("cy")}H${upper}`);
  };

  // A listed analysis takes the place of the cell where it stands. The first has it, unless another is chosen.
  const show = (chosen) => {
    const places = sliders.map((slider) => slider.valueAsNumber);
    const stop = chosen ?? grid.stops.findIndex((each) => each.places.join() === places.join());
    let cell = 0;
    let cells = 1;
    sliders.forEach((slider, i) => {
      const text = stop < 0 ? grid.steps[i][places[i]] : grid.stops[stop].texts[i];
      cell = cell * grid.steps[i].length + places[i];
      cells *= grid.steps[i].length;
      slider.setAttribute("aria-valuetext", text);
      panel.querySelectorAll("output")[i].textContent = text;
    });
    if (stop >= 0) cell = cells + stop;
    if (menu) menu.selectedIndex = stop < 0 ? grid.stops.length : stop;
    panel.querySelectorAll("dd").forEach((reading, i) => (reading.textContent = grid.readings[i][cell]));
    const verdict = panel.querySelector(".verdict");
    verdict.textContent = grid.verdicts?.[grid.verdict[cell]] ?? "";
    verdict.classList.toggle("holds", grid.verdict?.[cell] === 1);
    if (grid.ends) draw(cell);
  };

  sliders.forEach((slider) => slider.addEventListener("input", () => show()));
  menu?.addEventListener("change", () => {
    grid.stops[menu.selectedIndex].places.forEach((place, i) => (sliders[i].value = place));
    show(menu.selectedIndex);
  });
  panel.addEventListener("submit", (event) => event.preventDefault());
  panel.addEventListener("reset", () => setTimeout(() => show()));
  show();
}
