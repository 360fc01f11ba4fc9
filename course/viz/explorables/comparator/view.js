/** One filter's four weights, and the array after each layer of the wiring that uses it. */

import { arrayEditor, bars, fixed, shuffled } from "../filters/array.js";
import { largest, viridis } from "../filters/tables.js";
import { button, clamp, counted, html, numbersIn, range, row, slider, svg } from "../kit.js";

/** @typedef {{values: number[], weights: number[]}} Input */
/** `wirings[n - 1]` is that for n values. @typedef {{wirings: number[][][][], reach: number, heaviest: number}} Options */

const NAMES = ["Read first", "Read second", "Write first", "Write second"];
const CLOSE = 0.0005; // what the view prints as no error at all

/** @param {number[]} values */
const scaleOf = (values) => ({ low: Math.floor(Math.min(0, ...values)), high: Math.ceil(Math.max(100, ...values)) });
/** @param {number} value */
const short = (value) => fixed(value, Math.abs(value - Math.round(value)) < CLOSE ? 0 : 2);

/** The lesson's opening picture, for one pair. @param {number[]} pair @param {number[]} result @param {number[]} weights */
function diagram([a, b], [low, high], weights) {
  /** @param {number} x @param {number} y @param {string} words */
  const box = (x, y, words, width = 64) => [
    svg("rect", { x: x - width / 2, y: y - 12, width, height: 24, rx: 7 }),
    svg("text", { x, y }, words),
  ];
  const ends = ["M48 26L96 62", "M192 26L144 62", "M96 86L48 122", "M144 86L192 122"];
  const arrows = weights.flatMap((weight, at) => [
    svg("path", {
      d: ends[at],
      class: weight < 0 ? "minus" : "plus",
      "stroke-width": 0.5 + Math.min(8, 3 * Math.abs(weight)),
    }),
    svg("text", { x: at % 2 ? 168 : 72, y: at < 2 ? 44 : 104, class: "weight" }, `× ${fixed(weight)}`),
  ]);
  return [
    svg("path", { d: "M20 26V122M220 26V122", class: "keep" }),
    ...arrows,
    ...box(36, 14, short(a)),
    ...box(204, 14, short(b)),
    ...box(120, 74, `relu(${short(weights[0] * a + weights[1] * b)})`, 104),
    ...box(36, 134, short(low)),
    ...box(204, 134, short(high)),
  ];
}

/** @type {import("../mount.js").View<Input, number[][], Options>} */
export default function view(page) {
  const { wirings, reach, heaviest } = page.options;
  /** @type {{input: Input, rows: number[][]}} */
  let now;
  let [chosen, cells] = [0, /** @type {HTMLElement[][]} */ ([])];

  const editor = arrayEditor(page, scaleOf, (values) => {
    if (values.length < 2 || values.length > wirings.length) throw new Error(`Type 2 to ${wirings.length} values.`);
    if (largest(values) > reach) throw new Error(`The values should be from −${reach} to ${reach}.`);
  });
  const controls = NAMES.map((name, at) => {
    const set = (/** @type {number} */ weight) => page.ask({ weights: page.input.weights.with(at, weight) });
    const bar = html("input", { type: "range", min: -2, max: 2, step: 0.05, "aria-label": name });
    const box = html("input", { type: "text", "aria-label": `${name}, as a number` });
    bar.addEventListener("input", () => set(bar.valueAsNumber));
    box.addEventListener("input", () => {
      const [weight, ...more] = numberIn(box.value);
      if (Math.abs(weight) <= heaviest && !more.length) set(weight);
      else page.say(`A weight is one number, such as 0.5, from −${heaviest} to ${heaviest}.`);
    });
    return { element: html("div", { class: "weight" }, name, bar, box), bar, box };
  });
  /** @param {string} text */
  function numberIn(text) {
    try {
      return numbersIn(text);
    } catch {
      return [];
    }
  }

  const [table, output, verdict] = [
    html("div", { class: "rows", role: "img" }),
    bars(),
    html("p", { class: "verdict" }),
  ];
  const [picture, caption] = [
    svg("svg", { class: "pair", viewBox: "0 0 240 148", role: "img" }),
    html("p", { class: "note" }),
  ];
  const picker = slider("Comparator", choose);
  const first = page.input.weights;
  page.root.append(
    row(
      editor.text,
      button("Random", () => page.ask({ values: shuffled(range(100)).slice(0, page.input.values.length) })),
      button("Sort", () => page.ask({ values: page.input.values.toSorted((a, b) => a - b) })),
      button("Reverse", () => page.ask({ values: page.input.values.toReversed() })),
    ),
    html(
      "div",
      { class: "stage" },
      html(
        "div",
        { class: "card" },
        ...controls.map(({ element }) => element),
        row(button("Reset the weights", () => page.ask({ weights: first }))),
      ),
      html(
        "div",
        { class: "flow" },
        html("p", { class: "note" }, "In: ", editor.readout),
        editor.bars,
        table,
        html("p", { class: "note" }, "Out, with a tick at each right answer"),
        output.element,
        verdict,
      ),
      html("div", { class: "card" }, picker.element, picture, caption),
    ),
  );

  const comparators = () =>
    wirings[now.input.values.length - 1].flatMap((layer, depth) => layer.map((wires) => ({ depth, wires })));

  /** Show one comparator's arithmetic. @param {number} which */
  function choose(which) {
    const all = comparators();
    chosen = clamp(which, 0, all.length - 1);
    const { depth, wires } = all[chosen];
    const [pair, result] = [depth, depth + 1].map((at) => wires.map((wire) => now.rows[at][wire]));
    picker.set(chosen, 0, all.length - 1, `${chosen + 1} of ${all.length}`);
    picture.replaceChildren(...diagram(pair, result, now.input.weights));
    picture.ariaLabel = `${pair.map(short).join(" and ")} become ${result.map(short).join(" and ")}`;
    caption.textContent = `Layer ${depth + 1}, positions ${wires.join(" and ")}. Point at a number to see where it came from.`;
    for (const [at, line] of cells.entries())
      for (const [wire, cell] of line.entries())
        cell.classList.toggle("chosen", (at === depth || at === depth + 1) && wires.includes(wire));
  }

  /** @param {number} n */
  function makeCells(n) {
    const all = comparators();
    cells = now.rows.map((_, at) =>
      range(n).map((wire) => {
        // A value that this layer left alone came from the last comparator on its wire.
        const maker = all.findLastIndex(({ depth, wires }) => depth < Math.max(at, 1) && wires.includes(wire));
        return html("span", { onpointerenter: () => maker < 0 || choose(maker) });
      }),
    );
    table.style.gridTemplateColumns = `repeat(${n}, minmax(0, 1fr))`;
    table.replaceChildren(...cells.flat());
  }

  return (input, rows) => {
    const [n, scale, target] = [input.values.length, scaleOf(input.values), input.values.toSorted((a, b) => a - b)];
    now = { input, rows };
    if (cells[0]?.length !== n) makeCells(n);
    for (const [at, { bar, box }] of controls.entries()) {
      const weight = page.input.weights[at];
      bar.valueAsNumber = weight;
      if (numberIn(box.value)[0] !== weight) box.value = String(weight);
    }
    const isNew = (/** @type {number} */ value) => target.every((given) => Math.abs(given - value) >= CLOSE);
    for (const [at, line] of rows.entries()) {
      for (const [wire, value] of line.entries()) {
        const share = clamp((value - scale.low) / (scale.high - scale.low), 0, 1);
        cells[at][wire].textContent = Math.abs(value) < 1e4 ? fixed(value, 0) : "…";
        cells[at][wire].style.cssText = `background: rgb(${viridis(share)}); color: ${share < 0.5 ? "#fff" : "#111"}`;
        cells[at][wire].classList.toggle("new", isNew(value));
      }
    }
    const answer = rows[rows.length - 1];
    const [misses, made] = [answer.map((value, at) => Math.abs(value - target[at])), answer.filter(isNew).length];
    editor.draw();
    output.draw(answer, scale, (at) => (misses[at] < CLOSE ? "green" : "red"), target);
    table.ariaLabel = `The array after each of ${counted(rows.length - 1, "layer")}. It ends as ${answer.map(short).join(", ")}.`;
    verdict.classList.toggle("right", largest(misses) < CLOSE);
    verdict.textContent =
      largest(misses) < CLOSE
        ? "Sorted, to three decimal places."
        : `The largest error is ${fixed(largest(misses), largest(misses) < 1 ? 3 : 1)}.` +
          (made
            ? ` The output has ${counted(made, "number")} that the input did not; such numbers are underlined.`
            : "");
    choose(chosen);
  };
}
