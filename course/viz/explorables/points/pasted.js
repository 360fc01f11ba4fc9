/** Points as people paste them: from a spreadsheet in any country, from a CSV file, or as Python prints them. */

import { numberOf, numbersIn, range, unwrapped } from "../kit.js";

/** @import { Point } from "./types.js" */

const LONGEST = 50_000;
/** The least likely to be part of a number comes first. */
const SEPARATORS = [/[\t;|]/, /, | ,/, / /, /,/];
const OTHER_THOUSANDS = /(?<=^[-+]?\d{1,3}(?:[\s'’]\d{3})*)[\s'’](?=\d{3}(?!\d))/g;
const WITH_POINT = /^[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(e[-+]?\d+)?$/i;
const WITH_COMMA = /^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?(e[-+]?\d+)?$/i;

/**
 * A point on each line or in each pair of brackets, or else one list: x, y, x, y. A header is passed over.
 * @param {string} text @returns {Point[]}
 */
export function pointsIn(text) {
  if (text.trim().length > LONGEST) throw new Error(`The box takes up to ${LONGEST} characters. Paste fewer points.`);
  const lines = unwrapped(text.replace(/ +/g, " ")).split(/[\r\n]/);
  const first = lines.findIndex((line) => /\b\d/.test(line));
  const body = lines.slice(Math.max(first, 0)).join("\n");
  const bracketed = /[([{]/.test(body);
  const rows = body.split(bracketed ? /[()[\]{}]/ : "\n").filter((row) => /[^\s,;]/.test(row));
  if (!bracketed) refuseHalfRows(rows);
  const numbers = rows.length > 1 ? numbersOf(rows.flatMap(cellsOf), body) : numbersIn(body);
  if (numbers.length % 2) throw new Error("The numbers do not pair up. Give x and y for each point.");
  if (numbers.some((number) => Math.abs(number) > 1e100)) throw new Error("Coordinates must be under 1e100.");
  return range(numbers.length / 2).map((place) => [numbers[2 * place], numbers[2 * place + 1]]);
}

/** Among rows that are separated in another way, 3,4 may be an x whose y is missing. @param {string[]} rows */
function refuseHalfRows(rows) {
  const bare = rows.map((row) => row.replace(/[\s;]+$|^[\s;]+/g, ""));
  const half = bare.find((row) => row.includes(",") && (WITH_POINT.test(row) || WITH_COMMA.test(row)));
  if (half && bare.some((row) => /[\s;|]/.test(row))) {
    throw new Error(`“${half.slice(0, 30)}” could be one number or two. Separate x and y as on the other lines.`);
  }
}

/** A row's x and y, as text. @param {string} row */
function cellsOf(row) {
  const line = row
    .replaceAll("\n", " ")
    .replace(/,?\s*"([^"]*)",?/g, "\t$1\t")
    .replace(/[\s,;]+$/, "")
    .trim();
  const cells = line
    .split(SEPARATORS.find((separator) => separator.test(line)) ?? /\s/)
    .map((cell) => cell.trim().replace(/,$/, ""))
    .filter(Boolean);
  if (cells.length !== 2) {
    throw new Error(`“${row.trim().slice(0, 40)}” is not one point. Give x and y alone, on a line or in brackets.`);
  }
  return cells.map((cell) => cell.replace(OTHER_THOUSANDS, ""));
}

/**
 * Read every cell with a decimal point, or every cell with a decimal comma. If both ways work and differ, refuse.
 * @param {string[]} cells @param {string} text what they came from
 */
function numbersOf(cells, text) {
  // 1.200 may be a thousand and more among semicolons, or beside whole numbers from a spreadsheet.
  const inDoubt = text.includes(";") || (text.includes("\t") && cells.some((cell) => !cell.includes(".")));
  if (!inDoubt && !cells.some((cell) => cell.includes(","))) return cells.map(numberOf);
  const byPoint = (/** @type {string} */ cell) => numberOf(cell.replaceAll(",", ""));
  const byComma = (/** @type {string} */ cell) => numberOf(cell.replaceAll(".", "").replace(",", "."));
  const [notPoint, notComma] = [WITH_POINT, WITH_COMMA].map((style) => cells.find((cell) => !style.test(cell)));
  if (notPoint && notComma) {
    const neither = cells.find((cell) => !WITH_POINT.test(cell) && !WITH_COMMA.test(cell));
    if (neither) throw new Error(`“${neither.slice(0, 30)}” is not a number.`);
    throw new Error(`“${notComma}” has a decimal point, but “${notPoint}” has a decimal comma. Use one of the two.`);
  }
  if (notPoint) return cells.map(byComma);
  const unclear = !notComma && cells.find((cell) => byPoint(cell) !== byComma(cell));
  if (unclear) {
    const [thousands, decimals] = [unclear.replace(/[.,]/, ""), `${unclear}0`];
    throw new Error(`“${unclear}” is ambiguous. Write ${thousands} for thousands, or ${decimals} for decimals.`);
  }
  return cells.map(byPoint);
}
