// SPDX-License-Identifier: GPL-2.0-or-later
// Lets Python drive a headless browser, whose name and path are the arguments. Each line of
// standard input is a call on Playwright's page, ["mouse.click", 10, 20], and is answered by a line.
import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

const [kind, executablePath] = process.argv.slice(2);

// Playwright switches updates and telemetry off. Beyond that, neither browser can look a name up.
const launchers = {
  chromium: () =>
    chromium.launch({
      executablePath,
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
    }),
  // This channel speaks WebDriver BiDi, and so drives a Firefox that Playwright has not patched.
  // From 1.65 on Playwright needs a command that Firefox ESR 153 lacks, so package.json keeps 1.64.
  firefox: () =>
    firefox.launch({
      executablePath,
      channel: "moz-firefox",
      firefoxUserPrefs: {
        "network.dns.disabled": true,
        "network.trr.mode": 5,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": false,
        "dom.push.connection.enabled": false,
        "dom.navigation.navigationRateLimit.count": 0,
        "layout.frame_rate": 250,
        "general.smoothScroll": false,
      },
    }),
};

const browser = await launchers[kind]();
const context = await browser.newContext({
  viewport: { width: 1280, height: 800 },
  // The tests' own clock is in UTC, so a page that used the browser's would be found out.
  timezoneId: "Asia/Tokyo",
});
const page = await context.newPage();
const problems = [];

page.on("request", (request) => {
  if (/^https?:/.test(request.url())) problems.push(`request for ${request.url()}`);
});
page.on("pageerror", (error) => problems.push(error.stack || error.message));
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
  // A response or a handle cannot be printed.
  if (/^(goto|reload|waitFor|screenshot|addInitScript)/.test(method)) result = null;
  console.log(JSON.stringify({ result, problems: problems.splice(0) }));
}
await browser.close();
