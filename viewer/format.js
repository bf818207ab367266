// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers and times as text.
import { shownTime } from "./waits.js";
/** @import { Profile } from "./profile.js" */

const DAY_MS = 86400e3;

/** @param {number} share */
export function percent(share) {
  if (!(share > 0)) return "0%";
  if (share < 0.00005) return "<0.01%";
  return `${(100 * share).toFixed(share < 0.01 ? 2 : 1)}%`;
}

/** @param {number} change of a share */
function points(change) {
  const size = Math.abs(100 * change);
  return `${change < 0 ? "−" : "+"}${size.toFixed(size < 1 ? 2 : 1)} pt`;
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${grouped.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  /** @type {[number, number, string][]} */
  const units = [
    [3 * DAY_MS, DAY_MS, "days"],
    [7200e3, 3600e3, "h"],
    [180e3, 60e3, "min"],
    [999.5, 1e3, "s"],
  ];
  const [, size, name] = units.find(([from]) => ms >= from) ?? [0, 1, "ms"];
  return `${Number((ms / size).toPrecision(3))} ${name}`;
}

/**
 * @param {Profile} profile
 * @param {number} weight
 */
export function amount(profile, weight) {
  return profile.is_time ? duration(weight / 1e6) : grouped.format(weight);
}

/**
 * What a second of the shown time in each second amounts to.
 * @param {Profile} profile
 */
export function rateUnit(profile) {
  return shownTime(profile) === "cpu" ? "CPU" : "thread";
}

/**
 * What Weights.share() gives: a share or, in a diff, a value in its measure.
 * @param {Profile} profile
 * @param {number} value
 */
export function figure(profile, value) {
  if (profile.diff?.measure === "amount") return amount(profile, value);
  if (profile.diff?.measure !== "rate") return percent(value);
  const decimals = value > 0 && value < 0.001 ? 4 : 3;
  if (profile.is_time) return `${value.toFixed(decimals)} ${rateUnit(profile)}s`;
  return `${value < 100 ? value.toFixed(2) : grouped.format(value)}/s`;
}

/**
 * @param {Profile} profile
 * @param {number} change of a figure
 */
export function difference(profile, change) {
  if (profile.diff?.measure === "share") return points(change);
  return `${change < 0 ? "−" : "+"}${figure(profile, Math.abs(change))}`;
}

/**
 * Such as "1.2 s of CPU, 1,200 samples". Waits are told by their time alone, since one sample of
 * a wait can stand for any number of periods.
 * @param {Profile} profile
 * @param {number} weight
 * @param {number} samples
 * @param {number} waited the part of the weight that is waits
 */
export function amountAndSamples(profile, weight, samples, waited) {
  if (weight === 0 && shownTime(profile) !== "cpu") return amount(profile, 0);
  if (waited > 0) {
    const [all, ran, waits] = [weight, weight - waited, waited].map((part) =>
      amount(profile, part),
    );
    return weight > waited ? `${all} (${ran} of CPU, ${waits} of waiting)` : `${waits} of waiting`;
  }
  if (profile.kind === "samples") return counted(weight, "sample");
  const measure = `${amount(profile, weight)} ${profile.is_time ? "of CPU" : profile.kind}`;
  return `${measure}, ${counted(samples, "sample")}`;
}

/**
 * Long recordings are read by the clock, short ones from their start.
 * @param {Profile} profile
 */
export function usesClock(profile) {
  return profile.start_ms > 0 && profile.bins * profile.bin_ms >= 120e3;
}

/**
 * @param {Profile} profile
 * @param {number} ms since the first bin
 * @param {number} precisionMs
 */
export function moment(profile, ms, precisionMs) {
  const decimals = Math.min(3, Math.max(0, Math.ceil(3 - Math.log10(precisionMs) - 1e-9)));
  if (!usesClock(profile)) return `${(ms / 1e3).toFixed(decimals)} s`;
  const dated = profile.bins * profile.bin_ms > DAY_MS / 2;
  return new Date(profile.start_ms + ms).toLocaleString("en-GB", {
    ...(dated && { month: "short", day: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
    ...(precisionMs < 60e3 && { second: "2-digit" }),
    ...(decimals > 0 && { fractionalSecondDigits: /** @type {1 | 2 | 3} */ (decimals) }),
  });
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

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
