// Drives the page as a user does.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, before } from "node:test";
import { launch } from "./chromium.js";
import { serve } from "./site.js";

/** Long, since tests share the machine. Nothing waits for it unless it is failing. */
const PATIENCE_MS = 60_000;

export const site = {};
let browser;

before(async () => {
  Object.assign(site, await serve());
  browser = await launch();
});

after(async () => {
  await browser.close();
  site.stop();
});

/** A visit in a fresh profile. The test fails on a script error or a request to another origin. */
export async function visit(t, { address = site.url, prepare, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("request", (request) => {
    const url = new URL(request.url());
    if (url.origin !== new URL(address).origin || request.method() !== "GET") faults.push(url.href);
  });
  context.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) faults.push(message.text());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  if (prepare) await page.addInitScript(prepare);
  await page.goto(address);
  await settled(page);
  return page;
}

/** Waits until the page has been idle for longer than the gap between two of its steps. */
export async function settled(page) {
  await page.locator("main").waitFor();
  await page.evaluate(async () => {
    for (let idle = 0; idle < 4; ) {
      await new Promise((done) => setTimeout(done, 25));
      idle = document.querySelector('[aria-busy="true"]') ? 0 : idle + 1;
    }
  });
}

export async function open(page, ...files) {
  await page.getByLabel("Open log and statistics").setInputFiles(files);
  await settled(page);
}

export async function click(page, name, within = page) {
  await within.getByRole("button", { name, exact: true }).click();
  await settled(page);
}

export async function type(page, label, text) {
  const field = page.getByLabel(label, { exact: true }).first();
  await field.fill(text);
  await field.press("Enter");
  await settled(page);
}

export async function choose(page, label, option) {
  await page.getByLabel(label, { exact: true }).selectOption({ label: option });
  await settled(page);
}

export async function pick(page, menu, item) {
  await page.locator("summary", { hasText: menu }).click();
  await click(page, item);
}

/** The text of the file that `start` makes the page download. */
export async function download(page, start) {
  const [file] = await Promise.all([page.waitForEvent("download"), start()]);
  return readFile(await file.path(), "utf8");
}

export function exported(page, item) {
  return download(page, () => pick(page, "Export", item));
}

export async function exportedPlan(page) {
  return JSON.parse(await exported(page, "plan.json for the command line"));
}

export async function shareLink(page, { title, disguise } = {}) {
  await click(page, "Share");
  if (title) await type(page, "Title", title);
  if (disguise) await page.getByLabel("Disguise").check();
  const link = await page.getByLabel("Link,").inputValue();
  await click(page, "Close");
  return link;
}

export function text(page, selector) {
  return page.locator(selector).first().innerText();
}

export function adviceFor(page, table) {
  const name = page.getByRole("button", { name: table, exact: true });
  return page.locator("#tables tr", { has: name });
}
