// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers and times as text.
import { DAY_MS } from "./clock.js";
import { shownTime } from "./waits.js";
/** @import { Measure, Profile } from "./profile.js" */
/** @import { Weights } from "./weights.js" */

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
 * @param {Profile} profile
 * @param {Measure} measure
 */
export function measureName(profile, measure) {
  const isCpu = shownTime(profile) === "cpu";
  if (measure === "share") return "shares";
  if (!profile.is_time) return measure === "rate" ? "a second" : "counts";
  if (measure === "rate") return isCpu ? "CPUs in use" : "threads";
  return isCpu ? "CPU time" : "thread time";
}

/**
 * What Weights.share() gives: a share or, in a comparison, a value in its measure.
 * @param {Weights} weights
 * @param {number} value
 */
export function figure({ profile, measure }, value) {
  if (measure === "amount") return amount(profile, value);
  if (measure === "share") return percent(value);
  const decimals = value > 0 && value < 0.001 ? 4 : 3;
  if (profile.is_time) return `${value.toFixed(decimals)} ${rateUnit(profile)}s`;
  return `${value < 100 ? value.toFixed(2) : grouped.format(value)}/s`;
}

/**
 * @param {Weights} weights
 * @param {number} change of a figure
 */
export function difference(weights, change) {
  if (weights.measure === "share") return points(change);
  return `${change < 0 ? "−" : "+"}${figure(weights, Math.abs(change))}`;
}

/**
 * The same, after a tilde if sampling noise explains it.
 * @param {Weights} weights
 * @param {{change: number, real: boolean}} comparison
 */
export function changeText(weights, { change, real }) {
  return (real ? "" : "~ ") + difference(weights, change);
}

/**
 * Such as "1.2 s of CPU, 1,200 samples". Waits are told by their time alone, since one sample of
 * a wait can stand for any number of periods.
 * @param {Profile} profile
 * @param {number} weight
 * @param {number | null} samples null if their number is not known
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
  return samples === null ? measure : `${measure}, ${counted(samples, "sample")}`;
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
