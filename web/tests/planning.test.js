import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { file, lakeplan, many, scratch, shop } from "./support/fixtures.js";
import {
  adviceFor,
  choose,
  click,
  download,
  exported,
  exportedPlan,
  open,
  pick,
  settled,
  text,
  type,
  visit,
} from "./support/page.js";

test("real tables: upload, move the slider, and download the command line's DDL", async (t) => {
  const [demo, statistics, plan] = ["demo", "stats.json", "plan.json"].map((n) => join(scratch, n));
  const log = join(demo, "log.jsonl");
  lakeplan("demo", demo, "--scale", "0.05", "--file-size", "256KB");
  lakeplan("stats", join(demo, "lake"), "--log", log, "-o", statistics);
  const byCommand = (...flags) => {
    const settings = ["--file-size", "256KB", "--metric", "files", ...flags];
    lakeplan("plan", "--log", log, "--stats", statistics, "-o", plan, ...settings);
    return lakeplan("ddl", plan);
  };

  const page = await visit(t);
  await open(page, log, statistics);
  await type(page, "File size", "256KB");
  await choose(page, "Count", "Whole files");
  const unlimited = await download(page, () => click(page, "Download DDL"));
  assert.match(unlimited, /CLUSTER BY/);
  assert.equal(unlimited, byCommand());
  assert.deepEqual(await exportedPlan(page), JSON.parse(readFileSync(plan, "utf8")));
  assert.equal(await exported(page, "dbt config"), lakeplan("ddl", plan, "--format", "dbt"));
  assert.ok(lakeplan("link", plan).length < 2000);

  await page.getByLabel("Rewrite budget").press("ArrowLeft");
  const limited = await download(page, () => click(page, "Download DDL"));
  assert.notEqual(limited, unlimited);
  assert.equal(limited, byCommand("--budget", `${(await exportedPlan(page)).rewrite_bytes}`));
});

test("every example gives an answer, the first with no click", async (t) => {
  const page = await visit(t);
  assert.match(await text(page, "#answer h2"), /^Scan \d+% less by rewriting/);
  assert.ok(await page.locator(".edge.aligned").count());
  assert.match(await adviceFor(page, "lineitem").innerText(), /l_orderkey/);
  await pick(page, "Examples", "A star schema");
  assert.match(await adviceFor(page, "sales").innerText(), /Rewrite.*store_key/s);
  await choose(page, "Engine", "Spark 4");
  assert.doesNotMatch(await adviceFor(page, "sales").innerText(), /liquid\([^)]*store_key/);
});

test("a table, a join or a query lights up everywhere", async (t) => {
  const page = await visit(t);
  const { log, statistics } = shop();
  await open(page, log, statistics);
  const lit = () =>
    Promise.all(
      [".node", ".edge", "#tables tr", "#queries tr"].map((part) =>
        page.locator(`${part}.lit`).count(),
      ),
    );
  await page.locator(".node", { hasText: "items" }).locator("circle").click();
  assert.deepEqual(await lit(), [1, 1, 1, 2]);
  assert.equal(await text(page, "#why h2"), "Why: items");
  await page.locator("summary", { hasText: "Joins as a table" }).click();
  await click(page, "items.order_id = orders.id");
  assert.deepEqual(await lit(), [2, 1, 2, 1]);
  await page.locator("#queries .sql", { hasText: "FROM customers" }).click();
  assert.deepEqual(await lit(), [1, 0, 1, 1]);
});

test("a table's view shows runners-up, winners, losers and the files that a query reads", async (t) => {
  const page = await visit(t);
  await click(page, "lineitem");
  assert.ok((await page.getByRole("group", { name: "Layouts" }).locator("tbody tr").count()) > 1);
  assert.ok(await page.locator("#why .gain").count());
  const filesRead = async () => {
    const captions = await page.locator("#why figcaption span").allInnerTexts();
    return captions
      .map((caption) => caption.replaceAll(",", "").match(/\d+/g))
      .map(([read, all]) => read / all);
  };
  const [before, after] = await filesRead();
  assert.ok(before === 1 && after < 0.5, `${before} ${after}`);
  await page
    .locator("#why tr", { has: page.locator(".loss") })
    .first()
    .getByRole("button")
    .click();
  const [today, later] = await filesRead();
  assert.ok(today < later, `${today} ${later}`);
});

test("each what-if moves the plan, and undo brings it back", async (t) => {
  const page = await visit(t);
  const { log, statistics } = shop();
  await open(page, log, statistics);
  const start = await text(page, "#answer");
  const weight = page.locator("#queries tr", { hasText: "JOIN items" }).getByLabel("Weight");
  const weigh = async (value) => {
    await weight.fill(value);
    await weight.press("Enter");
  };
  await page.locator("summary", { hasText: "Prices and more" }).click();
  const changes = {
    pin: () => page.getByLabel("Pin it as it is").check(),
    keys: () => type(page, "Try your own keys", "price"),
    "leave out": () => weigh("0"),
    reweigh: () => weigh("3"),
    engine: () => choose(page, "Engine", "Trino"),
    method: () => choose(page, "Method", "Paper, greedy"),
    "file size": () => type(page, "File size", "8GB"),
    horizon: () => type(page, "Horizon, weeks", "12"),
    price: () => type(page, "Rewrite price", "30"),
    budget: () => type(page, "Budget", "30%"),
  };
  for (const [name, change] of Object.entries(changes)) {
    await change();
    await settled(page);
    assert.notEqual(await text(page, "#answer"), start, name);
    await click(page, "Undo");
    assert.equal(await text(page, "#answer"), start, name);
  }
  await click(page, "Redo");
  assert.notEqual(await text(page, "#answer"), start);
  await page.keyboard.press("Control+z");
  await settled(page);
  assert.equal(await text(page, "#answer"), start);
});

test("a what-if that cannot be planned is explained and taken back", async (t) => {
  const page = await visit(t);
  const start = await text(page, "#answer");
  await type(page, "Try your own keys", "no_such_column");
  assert.match(await text(page, "#why [role=alert]"), /no column `no_such_column`.*l_orderkey/);
  await type(page, "Try your own keys", "hilbert(l_orderkey, l_partkey)");
  assert.match(await text(page, ".status [role=alert]"), /cannot be laid out/);
  assert.equal(await text(page, "#answer"), start);
  assert.ok(await page.getByRole("button", { name: "Undo" }).isDisabled());
});

test("plans compare side by side, and against the baselines", async (t) => {
  const page = await visit(t);
  assert.match(
    await text(page, "#compare"),
    /Today's layouts.*most-filtered.*paper's plan.*This plan/s,
  );
  await click(page, "Set this plan aside");
  assert.equal(await page.locator(".differs").count(), 0);
  await page.getByLabel("Rewrite budget").press("Home");
  await page.locator(".differs", { hasText: "lineitem" }).waitFor();
  await click(page, "Price them under this budget");
  assert.ok((await exportedPlan(page)).baselines.every((way) => way.rewrite_bytes === 0));
  await click(page, "Compare with the paper's");
  await page.locator(".differs", { hasText: "Paper, greedy" }).waitFor();
});

test("the timeline marks drift, and a picked window is planned alone", async (t) => {
  const page = await visit(t);
  await pick(page, "Examples", "A drifting workload");
  const weeks = page.locator(".timeline button");
  const marked = (await weeks.allInnerTexts()).map((week) => week.includes("plan again"));
  assert.deepEqual(marked, [false, false, false, true, false, false]);
  const keysIn = async (week) => {
    await weeks.nth(week).click();
    await settled(page);
    return (await exportedPlan(page)).tables.find(({ name }) => name === "lineitem").layout.columns;
  };
  assert.ok(!(await keysIn(0)).includes("l_partkey"));
  assert.ok((await keysIn(5)).includes("l_partkey"));
});

test("200 tables: labels do not collide, and the graph pans and zooms", async (t) => {
  const page = await visit(t);
  const { log, statistics } = many(200);
  await open(page, log, statistics);
  assert.equal(await page.locator(".node").count(), 200);
  const labels = () =>
    page
      .locator(".labelled text")
      .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));
  const far = await labels();
  const overlap = (a, b) =>
    a !== b && a.left < b.right && b.left < a.right && Math.abs(a.top - b.top) < 12;
  assert.ok(far.length > 10 && far.every((a) => a.height > 10 && !far.some((b) => overlap(a, b))));
  for (let step = 0; step < 6; step++) await page.getByLabel("Zoom in").click();
  const near = await labels();
  assert.ok(near.length > far.length);
  await page.locator(".diagram").press("ArrowLeft");
  assert.equal(Math.round((await labels())[0].left - near[0].left), 40);
  await page
    .locator(".diagram")
    .dragTo(page.locator(".diagram"), { targetPosition: { x: 9, y: 9 } });
  assert.ok((await labels())[0].left < near[0].left);
});

test("a first plan comes before the final one, which can be stopped and taken up again", async (t) => {
  // Holds back the final plan of the opened files, and every call to that worker after it.
  const prepare = () => {
    const post = Worker.prototype.postMessage;
    Worker.prototype.postMessage = function (call) {
      const isFinal = /^{"Plan".*"quick":false/.test(call.request) && call.parts.length > 1;
      this.isHeld ||= isFinal && !globalThis.released;
      if (!this.isHeld) post.call(this, call);
    };
  };
  const page = await visit(t, { prepare });
  await page.getByLabel("Open log and statistics").setInputFiles(Object.values(many(70)));
  await page.getByText("This is a first plan").waitFor();
  await page.locator("#queries").waitFor();
  await click(page, "Cancel");
  assert.match(await text(page, "#answer h2"), /of 64 tables/);
  await page.evaluate("globalThis.released = true");
  await click(page, "Plan again");
  assert.match(await text(page, "#answer h2"), /of 70 tables/);
});

test("plan.json from the command line opens in the page", async (t) => {
  const { log, statistics } = shop();
  const plan = file(
    "shop-plan.json",
    lakeplan("plan", "--log", log, "--stats", statistics, "--json"),
  );
  const page = await visit(t);
  await open(page, plan);
  assert.equal(await exported(page, "DDL script"), lakeplan("ddl", plan));
});
