import assert from "node:assert/strict";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import {
  BY_ORDER,
  file,
  jsonLines,
  SHOP_QUERIES,
  scratch,
  shop,
  week,
} from "./support/fixtures.js";
import { adviceFor, choose, click, download, open, settled, text, visit } from "./support/page.js";

/** A Databricks query history in which each run read so many bytes. */
function history(name, bytes, first = 2) {
  const row = ({ sql, time }) => `"${sql}",${time},FINISHED,${bytes}\n`.repeat(30);
  const rows = week(BY_ORDER, { first }).map(row).join("");
  return file(name, `statement_text,start_time,execution_status,read_bytes\n${rows}`);
}

test("bad input is named with its place, and what was loaded stays", async (t) => {
  const page = await visit(t);
  await open(page, ...Object.values(shop()));
  const answer = await text(page, "#answer");
  const cases = {
    "broken.json": [
      '{"version": 1, "tables": [\n{"name": "t", "columns": 7}]}',
      /broken\.json: .*line 2/,
    ],
    "empty.jsonl": ["", /empty\.jsonl: .*empty/],
    "sheet.xlsx": ["PK\x03\x04 and so on", /sheet\.xlsx: .*CSV/],
  };
  for (const [name, [content, message]] of Object.entries(cases)) {
    await open(page, file(name, content));
    assert.match(await text(page, "[role=alert]"), message);
    assert.equal(await text(page, "#answer"), answer);
  }
  await page.getByLabel("Pin it as it is").check();
  await settled(page);
  assert.match(await text(page, "#tables"), /Pinned/);
});

test("a log alone shows the graph, the filters and a script; dropped statistics complete it", async (t) => {
  const page = await visit(t);
  await open(page, shop().log);
  assert.equal(await page.locator("#answer").count(), 0);
  assert.equal(await page.locator(".node").count(), 3);
  assert.match(await text(page, "#log"), /items\.product_id/);
  assert.match(await text(page, "#statistics"), /A plan needs .*items/);
  const scripts = new Set();
  for (const platform of await page.getByLabel("Platform").locator("option").allInnerTexts()) {
    await choose(page, "Platform", platform);
    scripts.add(await download(page, () => click(page, "Download the script")));
  }
  assert.ok(scripts.size >= 3 && [...scripts].every((script) => script.includes("items")));

  const statistics = {
    version: 1,
    tables: [{ name: "items", bytes: "90GB", rows: 1e9, columns: [] }],
  };
  statistics.tables[0].columns.push({ name: "product_id", type: "long", min: 0, max: 1e6 });
  const dataTransfer = await page.evaluateHandle((json) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([json], "anything.txt"));
    return transfer;
  }, JSON.stringify(statistics));
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await page.locator("#answer", { hasText: "Some tables are left out" }).waitFor();
});

test("a folder's files are told apart by content, compressed or not", async (t) => {
  const page = await visit(t);
  const { log, statistics } = shop();
  await open(page, log, statistics);
  const answer = await text(page, "#answer");
  mkdirSync(join(scratch, "export"));
  file("export/1", jsonLines(SHOP_QUERIES.slice(0, 9)));
  file("export/2", gzipSync(jsonLines(SHOP_QUERIES.slice(9))));
  file("export/3", readFileSync(statistics));
  file("export/notes.txt", "");
  await page.getByLabel("Open a folder").setInputFiles(join(scratch, "export"));
  await page.getByText("2 files; no queries in export/notes.txt").waitFor();
  await settled(page);
  assert.equal(await text(page, "#answer"), answer);
});

test("skipped queries and findings are shown with their reasons", async (t) => {
  const page = await visit(t);
  const odd = [
    { sql: "SELECT * FROM items WHERE abs(price) = 3" },
    { sql: `SELECT ${"(".repeat(10_000)}1${")".repeat(10_000)} FROM items` },
    { sql: `SELECT * FROM items WHERE ${"(".repeat(120)}price = 1${")".repeat(120)}` },
    { sql: `SELECT * FROM ${"(SELECT * FROM ".repeat(100)}items${") t".repeat(100)}` },
  ];
  await open(page, file("odd.jsonl", jsonLines([...SHOP_QUERIES, ...odd])), shop().statistics);
  assert.match(await text(page, "#log"), /Nested more than.*Findings.*abs.*Fix: /s);
  assert.match(await text(page, "#answer h2"), /^Scan/);
});

test("measured bytes check the prediction, and a later log confirms the gain", async (t) => {
  const page = await visit(t);
  const { statistics } = shop();
  await open(page, history("off.csv", 5e9), statistics);
  assert.match(await text(page, "#log"), /off by over twofold/);
  assert.match(await adviceFor(page, "items").innerText(), /Unconfirmed/);

  await open(page, history("before.csv", 4e11));
  assert.doesNotMatch(await text(page, "#tables"), /Unconfirmed/);
  for (const [bytes, verdict] of [
    [1e10, /^Confirmed/],
    [39e10, /^Not confirmed/],
  ]) {
    await page.getByLabel("Open a later log").setInputFiles(history("later.csv", bytes, 16));
    await settled(page);
    assert.match(await text(page, "#confirm [role=status]"), verdict);
  }
});

test("reading a large log shows progress and can be cancelled", async (t) => {
  const page = await visit(t);
  await open(page, ...Object.values(shop()));
  const answer = await text(page, "#answer");
  // 20 GB that take 1 MB of memory, so that it cannot end before the click.
  const dataTransfer = await page.evaluateHandle((lines) => {
    const piece = new Blob([lines.repeat(Math.ceil(1e6 / lines.length))]);
    const transfer = new DataTransfer();
    transfer.items.add(new File(Array(20_000).fill(piece), "huge.jsonl"));
    return transfer;
  }, jsonLines(SHOP_QUERIES));
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await page.getByText(/huge\.jsonl: [\d.]+ .B of [\d.]+ GB/).waitFor();
  await click(page, "Cancel");
  assert.equal(await text(page, "#answer"), answer);
  await page.getByLabel("Pin it as it is").check();
  await settled(page);
  assert.match(await text(page, "#tables"), /Pinned/);
});
