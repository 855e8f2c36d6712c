import assert from "node:assert/strict";
import { test } from "node:test";
import { choose, click, settled, site, text, type, visit } from "./support/page.js";

const lesson = (t, slug) => visit(t, { address: `${site.url}#learn/${slug}` });

async function slide(page, label, value) {
  await page.getByRole("slider", { name: label }).fill(`${value}`);
  await settled(page);
}

async function filesRead(page) {
  const captions = await page.locator("figcaption span").allInnerTexts();
  return captions.map((caption) => Number(caption.match(/\d+/)[0]));
}

test("skipping: only ordered files are skipped", async (t) => {
  const page = await lesson(t, "skipping");
  const [unordered, narrow] = await filesRead(page);
  await slide(page, "Days", 150);
  const [, wide] = await filesRead(page);
  assert.ok(unordered === 20 && narrow <= 3 && wide >= 9, `${unordered} ${narrow} ${wide}`);
});

test("curves: the box drags, and a flat one defeats the sort alone", async (t) => {
  const page = await lesson(t, "curves");
  const query = await text(page, "pre");
  const square = page.locator(".squares svg").last();
  await square.dragTo(square, { targetPosition: { x: 30, y: 30 } });
  assert.notEqual(await text(page, "pre"), query);
  await slide(page, "Width", 1000);
  await slide(page, "Height", 20);
  const [sorted, zOrder, hilbert] = await filesRead(page);
  assert.ok(sorted === 40 && zOrder < 20 && hilbert < 20, `${sorted} ${zOrder} ${hilbert}`);
});

test("the most-filtered column is the wrong key until its filter is narrow", async (t) => {
  const page = await lesson(t, "wrong-key");
  assert.match(await text(page, "tr.lit"), /liquid\(customer\)/);
  await slide(page, "Rows that they keep", 5);
  assert.match(await text(page, "tr.lit"), /liquid\(day/);
});

test("a join key helps only where a filter reaches it", async (t) => {
  const page = await lesson(t, "join-key");
  const helped = async () =>
    (await page.locator("td.wide").allInnerTexts()).map(
      (share) => Number.parseInt(share.replace(">", ""), 10) < 30,
    );
  const expected = {
    "On the join key": [true, true],
    "On region, whose stores are numbered together": [false, true],
    "On size, whose stores are spread out": [false, false],
    None: [false, false],
  };
  for (const [filter, engines] of Object.entries(expected)) {
    await choose(page, "Filter", filter);
    assert.deepEqual(await helped(), engines, filter);
  }
});

test("a sum and a product rank a fast, frequent join differently", async (t) => {
  const page = await lesson(t, "score");
  assert.match(await text(page, "tbody tr"), /0\.547, second\s+0\.024, third/);
  await slide(page, "How slow", 50);
  assert.match(await text(page, "tbody tr"), /0\.700, first\s+0\.300, first/);
});

test("the greedy loses, step by step", async (t) => {
  const page = await lesson(t, "greedy");
  const next = page.getByRole("button", { name: "Next step" });
  while (await next.count()) await click(page, "Next step");
  assert.match(await text(page, "ol"), /^Clustering clicks with visits .* Taken/);
  assert.match(
    await text(page, ".card"),
    /with orders, payments, refunds.*gets \d+% of the optimum/s,
  );
});

test("drift alone does not pay for a rewrite", async (t) => {
  const page = await lesson(t, "drift");
  const figures = () => page.locator(".figure strong").allInnerTexts();
  assert.deepEqual(await figures(), ["Plan again", "Keep"]);
  await slide(page, "Queries that moved", 90);
  assert.equal((await figures())[1], "Rewrite");
});

test("a teacher's exercise reaches a student, who tries keys before the answer", async (t) => {
  const teacher = await lesson(t, "write");
  await type(teacher, "Title", "Homework <b>1</b>");
  await type(teacher, "SQL", "SELECT FROM WHERE ((");
  assert.ok(await teacher.locator(".note.warning").count());
  await type(teacher, "SQL", "SELECT * FROM rides WHERE driver < 300");
  const address = await teacher
    .getByRole("link", { name: "Open it as a student" })
    .getAttribute("href");

  const student = await visit(t, { address });
  assert.equal(await text(student, "h1"), "Homework <b>1</b>");
  await student.getByLabel("rating", { exact: true }).check();
  await click(student, "Try these keys");
  const results = student.getByRole("group", { name: "Results" });
  assert.match(await results.innerText(), /liquid\(rating\).*more\s+your try/s);
  assert.doesNotMatch(await results.innerText(), /the answer/);
  await click(student, "Reveal the answer");
  assert.match(await text(student, "tr.lit"), /driver.*less\s+the answer/s);

  assert.match(
    await text(await visit(t, { address: address.slice(0, -9) }), "[role=alert]"),
    /cut off/,
  );
});
