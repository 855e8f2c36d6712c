// Times the page on a log and, optionally, statistics. Build it first: scripts/build-web.sh.
//
//     node bench/page.js LOG [STATISTICS] [--file-size 2MB] [--fitted]
//
// --fitted also times planning again with fitted layouts on and off.

import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { launch } from "../web/tests/support/chromium.js";
import { serve } from "../web/tests/support/site.js";

const IDLE = () => document.querySelector(".sections[aria-busy=false]");
const SLIDER_MOVES = 100;
const FITTING_ROUNDS = 3;

const { values: flags, positionals: files } = parseArgs({
  options: { fitted: { type: "boolean" }, "file-size": { type: "string" } },
  allowPositionals: true,
});

/** The most that any of the browser's page processes has held, workers included. Linux only. */
async function peakMegabytes(browser) {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const peak = ({ id }) => readFileSync(`/proc/${id}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1];
  return Math.round(Math.max(...processInfo.filter((p) => p.type === "renderer").map(peak)) / 1024);
}

/** Runs in the page: notes long tasks, and when each stage is first seen after files are picked. */
function observe() {
  const seen = { longest: 0 };
  globalThis.seen = seen;
  new PerformanceObserver((list) => {
    for (const task of list.getEntries()) seen.longest = Math.max(seen.longest, task.duration);
  }).observe({ type: "longtask" });
  addEventListener("change", () => (seen.picked ??= performance.now()), true);
  new MutationObserver(() => {
    if (document.querySelector("h1").textContent !== "Your workload") return;
    const elapsed = performance.now() - seen.picked;
    seen.read ??= elapsed;
    if (document.querySelector("#answer")) seen.first ??= elapsed;
    if (document.querySelector(".sections[aria-busy=false]")) seen.final ??= elapsed;
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["aria-busy"] });
}

/** Runs in the page: the script, style and layout time of each move. */
async function moveSlider(moves) {
  const slider = document.querySelector("#budget input");
  const times = [];
  for (let move = 0; move < moves; move++) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    slider.value = Math.round(slider.max * (1 - move / moves));
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    // The page's updates are a chain of microtasks.
    for (let turn = 0; turn < 50; turn++) await null;
    document.body.getBoundingClientRect();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}

/** Runs in the page: flips the switch for fitted layouts, and times the plan that follows. */
async function flipFitted() {
  const start = performance.now();
  document.querySelector("#fitted input").click();
  do await new Promise((done) => setTimeout(done, 10));
  while (!document.querySelector(".sections[aria-busy=false]"));
  return performance.now() - start;
}

/** The median times of a plan with fitted layouts, and of one without. */
async function timeFitting(page) {
  const times = [[], []];
  for (let flip = 0; flip < 2 * FITTING_ROUNDS; flip++) {
    await page.waitForFunction(() => !document.querySelector("[aria-busy=true]"));
    await page.getByText("Working out what").waitFor({ state: "detached" });
    times[flip % 2].push(await page.evaluate(flipFitted));
  }
  return times.map((list) => list.sort((a, b) => a - b)[(FITTING_ROUNDS - 1) / 2]);
}

const [site, browser] = await Promise.all([serve(), launch()]);
const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
page.setDefaultTimeout(0);
await page.goto(site.url);
await page.waitForSelector("#answer");
const report = { "example shown, ms": await page.evaluate(() => performance.now()) };
await page.waitForFunction(IDLE);

await page.evaluate(observe);
await page.getByLabel("Open log and statistics").setInputFiles(files);
await page.waitForFunction(() => seen.final || document.querySelector("[role=alert]"), null, {
  polling: 500,
});
await page.waitForFunction(() => !document.querySelector("[aria-busy=true]"), null, {
  polling: 500,
});
const seen = await page.evaluate(() => globalThis.seen);
if (!seen.final) throw new Error(await page.getByRole("alert").innerText());
Object.assign(report, {
  "files read, ms": seen.read,
  "first plan, ms": seen.first,
  "finished, ms": seen.final,
  "longest task of 50 ms or more": seen.longest,
  "peak memory, MB": await peakMegabytes(browser),
});
if (flags["file-size"]) {
  await page.getByLabel("File size").fill(flags["file-size"]);
  await page.getByLabel("File size").press("Enter");
  await page.waitForFunction(IDLE);
}
if (flags.fitted) {
  const [fitted, plain] = await timeFitting(page);
  report["plan again, ms"] = plain;
  report["plan again with fitted layouts, ms"] = fitted;
  report["fitting adds, ms"] = fitted - plain;
}
if (seen.first) {
  const times = await page.evaluate(moveSlider, SLIDER_MOVES);
  report["slider move, median ms"] = times[SLIDER_MOVES / 2];
  report["slider move, 95th percentile ms"] = times[SLIDER_MOVES * 0.95];
}
for (const [name, figure] of Object.entries(report)) {
  if (figure !== undefined) console.log(`${name}: ${figure.toFixed(1)}`);
}
await browser.close();
site.stop();
