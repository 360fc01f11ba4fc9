/** Sets of points that the reader does not place by hand: presets, and small inputs that a model fails. */

import { clamp, range } from "../kit.js";

/** @import { Point } from "./types.js" */

/** @param {number} low @param {number} high */
const between = (low, high) => low + (high - low) * Math.random();
/** @param {number} x @param {number} y @returns {Point} */
const at = (x, y) => [Number(x.toFixed(3)), Number(y.toFixed(3))];
/** @param {number[]} centre @param {number} radius @param {number} turns */
const around = ([x, y], radius, turns) =>
  at(x + radius * Math.cos(2 * Math.PI * turns), y + radius * Math.sin(2 * Math.PI * turns));

/** @template T @param {T[]} items */
export const shuffled = (items) =>
  items
    .map((item) => ({ item, rank: Math.random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);

/** @type {Record<string, (n: number) => Point[]>} */
export const PRESETS = {
  Random: (n) => range(n).map(() => at(between(0.05, 0.95), between(0.05, 0.95))),
  Clusters(n) {
    const turn = Math.random();
    const centres = range(3).map((cluster) => around([0.5, 0.5], 0.31, turn + cluster / 3));
    return range(n).map((i) => around(centres[i % 3], 0.15 * Math.sqrt((i + 1) / n), Math.floor(i / 3) * 0.382 + turn));
  },
  Line: (n) => shuffled(range(n)).map((i) => [(4 + i) / (n + 7), 0.25 + (4 + i) / (n + 7) / 2]),
  Grid(n) {
    const columns = Math.ceil(Math.sqrt(n));
    const [gap, rows] = [Math.floor(800 / (columns - 1)) / 1000, Math.ceil(n / columns)];
    return shuffled(range(n)).map((i) =>
      at(0.1 + gap * (i % columns), 0.5 + gap * (Math.floor(i / columns) - (rows - 1) / 2)),
    );
  },
  Ring: (n) => shuffled(range(n)).map((i) => around([0.5, 0.5], 0.42, (i + between(-0.2, 0.2)) / n)),
};

/**
 * The square that is drawn: the unit square if the points fill a fair part of it, and otherwise one just around them.
 * @param {Point[]} points @returns {{left: number, bottom: number, size: number}}
 */
export function frameFor(points) {
  const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...points.map((p) => p[axis]))));
  const extent = Math.max(high[0] - low[0], high[1] - low[1]);
  if (Math.min(...low) >= 0 && Math.max(...high) <= 1 && extent > 0.1) return { left: 0, bottom: 0, size: 1 };
  const size = 1.15 * extent || 1;
  return { left: (low[0] + high[0] - size) / 2, bottom: (low[1] + high[1] - size) / 2, size };
}

/**
 * Try ever larger and more awkward sets until one fails, then drop points for as long as it still does.
 * @param {(points: Point[]) => Promise<boolean>} fails
 * @param {number} least @param {number} most
 * @param {() => boolean} stopped
 * @returns {Promise<Point[] | undefined>}
 */
export async function findMistake(fails, least, most, stopped, tries = 150) {
  for (const attempt of range(tries)) {
    const n = clamp(6 + Math.floor(attempt / 2), least, Math.min(most, Math.max(least, 24)));
    // On a grid that has been nudged, every choice is a close call.
    const nudged = () => PRESETS.Grid(n).map(([x, y]) => at(x + between(-0.004, 0.004), y + between(-0.004, 0.004)));
    let points = attempt > 40 && attempt % 2 ? nudged() : PRESETS.Random(n);
    if (stopped()) return;
    if (!(await fails(points))) continue;
    for (let place = points.length - 1; place >= 0 && points.length > least && !stopped(); place--) {
      const fewer = points.toSpliced(place, 1);
      if (await fails(fewer)) [points, place] = [fewer, fewer.length];
    }
    return points;
  }
}
