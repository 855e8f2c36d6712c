import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { inflateRawSync } from "node:zlib";
import { file, jsonLines, lakeplan, many, shop, table, week } from "./support/fixtures.js";
import {
  click,
  download,
  exported,
  open,
  settled,
  shareLink,
  site,
  text,
  visit,
} from "./support/page.js";

const REPORT = "Report as one HTML file";

function decoded(link) {
  return inflateRawSync(
    Buffer.from(link.split("#plan=1.")[1], "base64url").subarray(0, -4),
  ).toString("latin1");
}

test("a link shows the plan to someone else, and is the command line's link", async (t) => {
  const { log, statistics } = shop();
  const author = await visit(t);
  await open(author, log, statistics);
  const link = await shareLink(author, { title: "Shop, week 45" });
  const plan = file("plan.json", lakeplan("plan", "--log", log, "--stats", statistics, "--json"));
  assert.equal(lakeplan("link", plan, "--title", "Shop, week 45", "--page", site.url).trim(), link);
  assert.equal(lakeplan("ddl", link), lakeplan("ddl", plan));

  const reader = await visit(t, { address: link });
  assert.equal(await text(reader, "h1"), "Shop, week 45");
  for (const part of ["#answer", "#tables", "#graph"]) {
    assert.equal(await text(reader, part), await text(author, part));
  }
  assert.equal(await exported(reader, "DDL script"), lakeplan("ddl", plan));
  await reader.getByLabel("Rewrite budget").press("Home");
  assert.equal(await text(reader, "#answer h2"), "This budget buys no rewrite");
});

test("opening a link leaves one's own session as it was", async (t) => {
  const page = await visit(t);
  const link = await shareLink(page);
  assert.ok(link.length < 2000, `${link.length}`);
  const { log, statistics } = shop();
  await open(page, log, statistics);
  const own = await text(page, "#answer");
  await page.goto(link);
  await settled(page);
  assert.notEqual(await text(page, "#answer"), own);
  await page.getByRole("link", { name: "Plan", exact: true }).click();
  await settled(page);
  assert.equal(await text(page, "#answer"), own);
});

test("no planted value reaches the link, the report or a plain saved session", async (t) => {
  const marked = {
    ...table("secrets", 200, ["id"]),
    id: "MARKER-id",
    location: "s3://MARKER-bucket/secrets",
    comment: "MARKER comment",
    properties: { owner: "MARKER owner" },
  };
  marked.columns.push({
    name: "email",
    type: "string",
    min: "MARKER-a",
    max: "MARKER-z",
    distinct: 1e6,
    comment: "MARKER",
  });
  const byPath = table("delta.`/home/MARKER/events`", 80, ["id"]);
  const queries = [
    ...week(() => "SELECT * /* MARKER */ FROM secrets WHERE email = 'MARKER-m' AND id < 777123", {
      user: "MARKER",
    }),
    ...week(
      (range) =>
        `SELECT * FROM delta.\`/home/MARKER/events\` e JOIN secrets s ON e.id = s.id WHERE e.id ${range}`,
    ),
    { sql: "SELECT MARKER FROM (((" },
  ];
  const page = await visit(t);
  await open(
    page,
    file("MARKER.jsonl", jsonLines(queries)),
    file("MARKER.json", { version: 1, tables: [marked, byPath] }),
  );
  assert.match(await text(page, "#queries"), /MARKER/);
  const report = await exported(page, REPORT);
  const link = decoded(await shareLink(page));
  await click(page, "Session");
  const saved = await download(page, () => click(page, "Save the session"));
  for (const shared of [link, report, decoded(`#${JSON.parse(saved).source.Plan}`)]) {
    assert.match(shared, /secrets/);
    assert.doesNotMatch(shared + saved, /marker\b|777123/i);
  }
});

test("a disguise hides the names, and the dialog shows what goes in", async (t) => {
  const page = await visit(t);
  await click(page, "Share");
  assert.match(await page.getByLabel("Names in the link").innerText(), /lineitem: l_orderkey/);
  await click(page, "Close");
  const link = await shareLink(page, { disguise: true });
  assert.doesNotMatch(decoded(link), /lineitem|orderkey/);
  assert.match(await text(await visit(t, { address: link }), "#tables"), /table_1.*column_1/s);
});

test("hostile names are only ever text", async (t) => {
  const names = [
    "<script>alert(1)</script>",
    "a'; DROP TABLE t; --",
    '<img src=x onerror="alert(1)">',
  ];
  const [one, other, column] = names;
  const tables = [table(one, 100, [column]), table(other, 50, [column])];
  const sql = (range) =>
    `SELECT * FROM \`${one}\` a JOIN \`${other}\` b USING (\`${column}\`) WHERE a.\`${column}\` ${range}`;
  const page = await visit(t);
  await open(
    page,
    file("<b>.jsonl", jsonLines(week(sql))),
    file("odd.json", { version: 1, tables }),
  );
  const link = await shareLink(page, { title: `</title>${one}` });
  const report = file("report.html", await exported(page, REPORT));
  const views = [
    page,
    await visit(t, { address: link }),
    await visit(t, { address: pathToFileURL(report).href }),
  ];
  for (const view of views) {
    assert.equal(await view.locator("main :is(script, img), body > script").count(), 0);
    assert.equal(await text(view, "h1"), `</title>${one}`);
    for (const name of names.slice(1))
      assert.ok((await text(view, "#tables")).includes(name), name);
  }
  const statements = (await exported(page, "DDL script")).replace(/^--.*$/gm, "");
  assert.match(statements, /CLUSTER BY/);
  assert.doesNotMatch(statements.replace(/`[^`]*`/g, ""), /DROP|<script|<img/);
});

test("the report is one file with the answer, the graph and the DDL", async (t) => {
  const page = await visit(t);
  const report = await exported(page, REPORT);
  assert.doesNotMatch(report, /<script|\b(src|href)=|url\(/);
  const opened = await visit(t, { address: pathToFileURL(file("example.html", report)).href });
  assert.equal(await text(opened, "#answer"), await text(page, "#answer"));
  assert.equal(
    await opened.locator(".node.rewritten").count(),
    await page.locator(".node.rewritten").count(),
  );
  assert.match(await text(opened, "#ddl"), /CLUSTER BY/);
});

test("a cut or altered link gets a clear message", async (t) => {
  const page = await visit(t);
  const link = await shareLink(page);
  const altered = link.slice(0, -60) + (link.at(-60) === "A" ? "B" : "A") + link.slice(-59);
  for (const damaged of [link.slice(0, -25), altered]) {
    const reader = await visit(t, { address: damaged });
    assert.match(await text(reader, "[role=alert]"), /cut off or altered/);
  }
});

test("50 tables fit in a link, and a plan too large for one is offered as a file", async (t) => {
  const page = await visit(t);
  await open(page, ...Object.values(many(50)));
  assert.ok((await shareLink(page)).length < 8000);
  await open(page, ...Object.values(many(240)));
  const answer = await text(page, "#answer");
  await click(page, "Share");
  const plan = file(
    "plan.lakeplan",
    await download(page, () => click(page, "Download the plan as a file")),
  );
  const reader = await visit(t);
  await open(reader, plan);
  assert.equal(await text(reader, "#answer"), answer);
  assert.match(lakeplan("ddl", plan), /of 240 tables/);
});
