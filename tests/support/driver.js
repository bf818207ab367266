// SPDX-License-Identifier: GPL-2.0-or-later
// Lets Python drive headless Chromium, whose path is the argument. Each line of standard input
// is a call on Playwright's page, ["mouse.click", 10, 20], and is answered by a line.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic"],
});
const context = await browser.newContext({
  viewport: { width: 1280, height: 800 },
  timezoneId: "UTC",
});
const page = await context.newPage();
const problems = [];

await context.route(/^https?:/, (route) => {
  problems.push(`request for ${route.request().url()}`);
  return route.abort();
});
page.on("pageerror", (error) => problems.push(error.stack));
page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
page.on("dialog", (dialog) => {
  problems.push(`dialog: ${dialog.message()}`);
  return dialog.dismiss();
});

for await (const line of createInterface({ input: process.stdin })) {
  const [method, ...values] = JSON.parse(line);
  const [part, name] = method.split(".");
  let result = null;
  try {
    result = await (name ? page[part][name](...values) : page[part](...values));
  } catch (error) {
    problems.push(error.message);
  }
  console.log(JSON.stringify({ result, problems: problems.splice(0) }));
}
await browser.close();
