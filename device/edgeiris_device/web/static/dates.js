// Fields for a date and for a time of day, which can be typed or picked by touch.

import { actions, button, dialog, field, fill, h, settling, when } from "./dom.js";

const MONTHS = "January February March April May June July August September October November December".split(" ");
const two = (number) => String(number).padStart(2, "0");
const range = (length) => Array.from({ length }, (_, at) => at);
const key = (label, onclick, more) => h("button", { type: "button", onclick, ...more }, label);

// As 2027-03-31, in the site's zone.
export const today = () => when(Date.now()).slice(0, 10);

// The form's data holds 2027-03-31, or nothing.
export const dateField = (label, name, properties) => picked(label, name, { placeholder: "yyyy-mm-dd", ...properties }, dateOf, calendar);

// The form's data holds 17:30, or nothing.
export const timeField = (label, name, properties) => picked(label, name, { placeholder: "hh:mm", ...properties }, timeOf, clock);

function picked(label, name, properties, parse, picker) {
  const element = field(label, name, properties);
  const input = element.querySelector("input");
  function read() {
    try {
      input.setCustomValidity("");
      return input.value.trim() && parse(input.value.trim().toLowerCase());
    } catch (error) {
      input.setCustomValidity(error.message);
      return null;
    }
  }
  async function pick() {
    const answer = await dialog((close) => [
      picker(read(), close),
      actions(button("Clear", () => close("")), button("Cancel", () => close())),
    ]);
    if (answer === null) return;
    input.value = answer;
    for (const kind of ["input", "change"]) input.dispatchEvent(new Event(kind, { bubbles: true }));
  }
  input.addEventListener("input", read);
  input.addEventListener("change", () => (input.value = read() ?? input.value));
  return h("div.picked", {}, element, Object.assign(button("Pick", pick), { ariaLabel: `Pick: ${label}` }));
}

function isoDate(year, month, day) {
  const date = new Date(Date.UTC(year, month - 1, day));
  const exists = date.getUTCMonth() === month - 1 && date.getUTCDate() === Number(day);
  return exists ? `${year}-${two(month)}-${two(day)}` : null;
}

function readings(text) {
  const parts = text.match(/^(\d{4})(\d\d)(\d\d)$/)?.slice(1) ?? text.split(/[\s,./-]+/).filter(Boolean);
  const [first, second, last] = parts;
  const month = (part) => Number(part) || (part.length > 2 && MONTHS.findIndex((name) => name.toLowerCase().startsWith(part)) + 1);
  if (parts.length !== 3) return [];
  if (/^\d{4}$/.test(first)) return [isoDate(first, month(second), last)];
  return /^\d{4}$/.test(last) ? [isoDate(last, month(second), first), isoDate(last, month(first), second)] : [];
}

function dateOf(text) {
  const [date, other] = new Set(readings(text).filter(Boolean));
  if (other) throw new Error(`${text} could be ${date} or ${other}; type the one that you mean, or pick it`);
  if (!date) throw new Error(`${text} is not a date; type it as ${today()}, or pick it`);
  return date;
}

function timeOf(text) {
  const [, hours, minutes = 0, half] = text.match(/^(\d\d?)(?:[:.h]?([0-5]\d))?\s*(?:([ap])\.?m?\.?)?$/) ?? [];
  if (!(hours <= (half ? 12 : 23))) throw new Error(`${text} is not a time; type it as 17:30, or pick it`);
  return `${two(half ? (hours % 12) + (half === "p" ? 12 : 0) : hours)}:${two(minutes)}`;
}

function calendar(chosen, close) {
  const element = h("div.calendar");
  function show(months) {
    const [year, month] = [Math.floor(months / 12), months % 12];
    const step = (label, ariaLabel, by) => key(label, () => show(months + by), { ariaLabel });
    const blanks = (new Date(Date.UTC(year, month, 1)).getUTCDay() + 6) % 7;
    const days = range(42).map((at) => {
      const date = isoDate(year, month + 1, at + 1 - blanks);
      const marks = { className: date === chosen ? "primary" : "", ariaCurrent: date === today() ? "date" : null };
      return date ? key(at + 1 - blanks, () => close(date), marks) : h("span");
    });
    const heading = [step("«", "Previous year", -12), step("‹", "Previous month", -1), h("strong", {}, `${MONTHS[month]} ${year}`)];
    const weekdays = "Mon Tue Wed Thu Fri Sat Sun".split(" ").map((name) => h("small", {}, name));
    fill(element, heading, step("›", "Next month", 1), step("»", "Next year", 12), weekdays, days);
  }
  const [year, month] = (chosen || today()).split("-").map(Number);
  show(12 * year + month - 1);
  return element;
}

function clock(_, close) {
  const element = h("div.clock");
  const minutes = (hour) => range(12).map((at) => `${two(hour)}:${two(5 * at)}`).map((time) => key(time, () => close(time)));
  return fill(element, range(24).map((hour) => key(two(hour), () => settling(fill(element, minutes(hour))))));
}
