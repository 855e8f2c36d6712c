import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { inflateRawSync } from "node:zlib";
import { file, lakeplan, many, scratch } from "./support/fixtures.js";
import {
  click,
  download,
  exported,
  exportedPlan,
  open,
  settled,
  shareLink,
  site,
  text,
  type,
  visit,
} from "./support/page.js";

test("fitted layouts are priced, switched on and drawn, and their cuts stay out of links", async (t) => {
  const [demo, statistics, saved] = ["demo", "stats.json", "p.json"].map((n) => join(scratch, n));
  const log = join(demo, "log.jsonl");
  lakeplan("demo", demo, "--scale", "0.05", "--file-size", "256KB");
  lakeplan("stats", join(demo, "lake"), "--log", log, "-o", statistics);
  const flags = ["--file-size", "256KB", "--fitted", "-o", saved];
  lakeplan("plan", "--log", log, "--stats", statistics, ...flags);

  const page = await visit(t);
  await open(page, log, statistics);
  await type(page, "File size", "256KB");
  const promise = await page.getByText("the plan would scan").innerText();
  assert.doesNotMatch(await text(page, "#tables"), /fitted/);

  await page.getByLabel("Use fitted layouts").check();
  await settled(page);
  const [, promised] = promise.match(/would scan (.+?) instead/);
  assert.ok((await text(page, "#answer .figure strong")).endsWith(`→ ${promised}`), promise);
  assert.equal(await download(page, () => click(page, "Download DDL")), lakeplan("ddl", saved));

  const plan = await exportedPlan(page);
  const { name, layout } = plan.tables.find((table) => table.layout.kind === "fitted");
  const cuts = layout.cuts.filter(Boolean);
  await click(
    page,
    "See its cuts",
    page.locator("#fitted tr", { hasText: new RegExp(`^${name} `) }),
  );
  assert.match(await text(page, ".cuts figcaption"), new RegExp(`make ${cuts.length + 1} files`));
  assert.equal(await text(page, ".cuts [title]"), `${layout.columns[cuts[0][0]]} < ${cuts[0][1]}`);

  const link = await shareLink(page);
  const packed = Buffer.from(link.split("#plan=1.")[1], "base64url").subarray(0, -4);
  const report = await exported(page, "Report as one HTML file");
  const shared = inflateRawSync(packed).toString("latin1") + report;
  const dates = cuts.map(([, value]) => value).filter((value) => /^\d{4}-/.test(value));
  const leaked = dates.filter((date) => shared.includes(date));
  assert.deepEqual([dates.length > 0, leaked], [true, []]);

  const colleague = await visit(t, { address: link });
  await click(colleague, name, colleague.locator("#tables"));
  assert.equal(await text(colleague, "#answer h2"), await text(page, "#answer h2"));
  assert.match(await text(colleague, "#why"), /a link leaves them out/);
  await colleague.locator("#ddl", { hasText: "NO STATEMENT: its cut values" }).waitFor();
  await open(colleague, file("fitted.json", plan));
  await click(colleague, name, colleague.locator("#tables"));
  assert.equal(await text(colleague, ".cuts figcaption"), await text(page, ".cuts figcaption"));
});

test("on many tables the fitted plan is worked out only when asked for", async (t) => {
  const page = await visit(t);
  await open(page, ...Object.values(many(20)));
  await click(page, "Work out what they would add");
  await page.getByText("No table gains from one").waitFor();
});

test("the lesson's tree is fine where the queries are", async (t) => {
  const page = await visit(t, { address: `${site.url}#learn/fitted` });
  await page.locator(".cuts").waitFor();
  await settled(page);
  const inRegion = (svg) =>
    [...svg.querySelectorAll(".file")].filter(
      (f) => Math.max(f.x.baseVal.value, f.y.baseVal.value) < 370,
    ).length;
  const maps = await page.locator(".squares svg").all();
  const [curve, tree] = await Promise.all(maps.map((map) => map.evaluate(inRegion)));
  assert.ok(tree > 2 * curve, `${curve} ${tree}`);
  const bars = await page.locator("td.wide .bar span").all();
  assert.ok((await bars[1].evaluate((bar) => Number.parseFloat(bar.style.width))) < 70);
});
