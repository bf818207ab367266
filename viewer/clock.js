// SPDX-License-Identifier: GPL-2.0-or-later
// Times and ranges of time. The clock is that of the machine that wrote the page, whatever the
// browser's, so that it agrees with `tacho report` and --since there.
/** @import { Profile } from "./profile.js" */

export const DAY_MS = 86400e3;

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/**
 * The time zone at a time, or null if times count from the start.
 * @param {Profile} profile
 * @param {number} ms since the first bin
 */
export function zoneAt({ zones, start_ms }, ms) {
  return zones.filter(({ from_ms }, i) => i === 0 || from_ms <= start_ms + ms).pop() ?? null;
}

/**
 * @param {Profile} profile
 * @param {number} ms since the first bin
 * @param {number} precisionMs
 */
export function moment(profile, ms, precisionMs) {
  const decimals = Math.min(3, Math.max(0, Math.ceil(3 - Math.log10(precisionMs) - 1e-9)));
  const zone = zoneAt(profile, ms);
  if (!zone) return `${(ms / 1e3).toFixed(decimals)} s`;
  const date = new Date(profile.start_ms + ms + zone.offset_ms);
  const length = decimals > 0 ? 9 + decimals : precisionMs < 60e3 ? 8 : 5;
  const time = date.toISOString().slice(11, 11 + length);
  const isDated = profile.bins * profile.bin_ms > DAY_MS / 2;
  return isDated ? `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]} ${time}` : time;
}

/**
 * The same with the name of its time zone.
 * @param {Profile} profile
 * @param {number} ms
 * @param {number} precisionMs
 */
export function zonedMoment(profile, ms, precisionMs) {
  return [moment(profile, ms, precisionMs), zoneAt(profile, ms)?.name].filter(Boolean).join(" ");
}

/**
 * Such as "03:10:00 to 03:15:00 CET".
 * @param {Profile} profile
 * @param {[number, number]} range of bins
 */
export function describeRange(profile, range) {
  const [from, to] = range.map((bin) => bin * profile.bin_ms);
  const precision = Math.min(1e3, Math.max(1, (to - from) / 100));
  const isOneZone = zoneAt(profile, from) === zoneAt(profile, to);
  const first = (isOneZone ? moment : zonedMoment)(profile, from, precision);
  const day = /^\d+ \w{3} (?=\d)/.exec(first)?.[0] ?? "";
  return `${first} to ${zonedMoment(profile, to, precision).replace(day, "")}`;
}

/**
 * The bins that "FROM-TO", in seconds, covers; null unless it covers some.
 * @param {Profile} profile
 * @param {string} text
 * @returns {[number, number] | null}
 */
export function parseRange(profile, text) {
  const [from, to] = text.split("-").map((seconds) => (1e3 * Number(seconds)) / profile.bin_ms);
  const first = Math.floor(from + 1e-4);
  const last = Math.min(profile.bins, Math.ceil(to - 1e-4));
  return profile.timed && first < last ? [first, last] : null;
}

/**
 * @param {Profile} profile
 * @param {number[]} bins
 */
export function rangeText(profile, bins) {
  return bins.map((bin) => (bin * profile.bin_ms) / 1e3).join("-");
}
