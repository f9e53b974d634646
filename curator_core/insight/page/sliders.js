"use strict";

const spell = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 12 });

for (const tuner of document.querySelectorAll(".tuner:has(input)")) {
  const stops = JSON.parse(tuner.dataset.stops);
  const bars = [...tuner.querySelectorAll(".bar")];
  const lines = tuner.querySelectorAll("line.trial");
  const sliders = [...tuner.querySelectorAll("input")].map((input) => ({
    input,
    isMinimum: JSON.parse(input.dataset.minimum),
    failing: JSON.parse(input.dataset.failing),
    options: JSON.parse(input.dataset.options),
    asRun: Number(input.defaultValue),
    get now() {
      return input.valueAsNumber;
    },
  }));

  // Too low and too high overlap only when the limits cross, and then every document fails.
  const dropped = (position) => {
    const side = (isMinimum) =>
      Math.max(0, ...sliders.filter((s) => s.isMinimum === isMinimum).map((s) => s.failing[s[position]]));
    return Math.min(Number(tuner.dataset.documents), side(true) + side(false));
  };

  const update = () => {
    // A step may refuse a value, or take 0 to mean that the rule is off.
    for (const s of sliders) while (s.now !== s.asRun && !s.options[s.now]) s.input.stepUp(Math.sign(s.asRun - s.now));
    sliders.forEach(({ input, now }, index) => {
      input.parentElement.querySelector("output").value = spell(stops[now]);
      input.setAttribute("aria-valuetext", spell(stops[now]));
      for (const end of ["x1", "x2"]) lines[index].setAttribute(end, bars[now + 1].getAttribute("x"));
    });
    bars.forEach((bar, index) =>
      bar.classList.toggle("out", sliders.some((s) => (s.isMinimum ? index <= s.now : index > s.now))),
    );
    const moved = sliders.filter((s) => s.now !== s.asRun);
    const more = dropped("now") - dropped("asRun");
    const difference = more ? `${spell(Math.abs(more))} ${more > 0 ? "more" : "fewer"} than` : "as many as";
    tuner.querySelector(".count").textContent = spell(dropped("now"));
    tuner.querySelector(".difference").textContent = `${moved.length ? difference : "as"} in this run`;
    tuner.querySelector(".option").hidden = !moved.length;
    tuner.querySelector(".option code").textContent = moved.map((s) => s.options[s.now]).join(" ");
  };

  tuner.addEventListener("input", update);
  update();
}
