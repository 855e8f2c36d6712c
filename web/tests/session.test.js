import assert from "node:assert/strict";
import { test } from "node:test";
import { file, shop } from "./support/fixtures.js";
import { click, download, open, settled, text, type, visit } from "./support/page.js";

async function withOwnSession(t) {
  const page = await visit(t);
  await open(page, ...Object.values(shop()));
  await type(page, "Horizon, weeks", "9");
  await type(page, "Budget", "40%");
  return page;
}

async function reload(page) {
  await page.reload();
  await settled(page);
}

test("a session survives a reload until it is cleared", async (t) => {
  const page = await withOwnSession(t);
  const answer = await text(page, "#answer");
  await reload(page);
  assert.equal(await text(page, "#answer"), answer);
  assert.match(await text(page, "#queries"), /FROM customers/);

  await click(page, "Session");
  assert.match(await text(page, "dialog[open]"), /What this browser stores/);
  await click(page, "Clear the session");
  await reload(page);
  assert.match(await text(page, "h1"), /^Example/);
});

test("a saved session holds SQL only when asked, and opens again either way", async (t) => {
  const page = await withOwnSession(t);
  const answer = await text(page, "#answer");
  await click(page, "Session");
  const plain = await download(page, () => click(page, "Save the session"));
  await page.getByLabel("Also include SQL and samples").check();
  const full = await download(page, () => click(page, "Save the session"));
  assert.doesNotMatch(plain, /SELECT/);
  assert.match(full, /SELECT/);

  const later = await visit(t);
  await open(later, file("plain.lakeplan", plain));
  assert.equal(await text(later, "#answer"), answer);
  await open(later, file("full.lakeplan", full));
  assert.equal(await text(later, "#answer"), answer);
  await type(later, "Horizon, weeks", "2");
  assert.match(await text(later, "#answer"), /over 2 weeks/);

  await open(later, file("cut.lakeplan", full.slice(0, -100)));
  assert.match(await text(later, "[role=alert]"), /cut\.lakeplan: .*cut short/);
});
