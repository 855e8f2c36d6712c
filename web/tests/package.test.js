import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { dbt, ddl, link, openLink, plan, withBudget } from "../../npm/index.js";
import { file, lakeplan, SHOP_QUERIES, SHOP_TABLES, scratch, shop } from "./support/fixtures.js";
import { ROOT } from "./support/site.js";

const inputs = { log: SHOP_QUERIES, statistics: { version: 1, tables: SHOP_TABLES } };

test("the package gives the command line's plan, DDL and link", () => {
  const { log, statistics } = shop();
  const flags = [
    "--engine",
    "databricks",
    "--budget",
    "80%",
    "--file-size",
    "1GB",
    "--pin",
    "orders",
  ];
  const expected = lakeplan("plan", "--log", log, "--stats", statistics, ...flags, "--json");
  const path = file("expected.json", expected);
  const options = { engine: "databricks", budget: "80%", fileSize: "1GB", pins: ["orders"] };
  const result = plan({
    log: readFileSync(log),
    statistics: readFileSync(statistics, "utf8"),
    ...options,
  });
  assert.deepEqual(result, JSON.parse(expected));
  assert.equal(ddl(result), lakeplan("ddl", path));
  assert.equal(dbt(result), lakeplan("ddl", path, "--format", "dbt"));
  assert.equal(link(result), lakeplan("link", path).trim());
  assert.equal(openLink(link(result)).scan_bytes_after, result.scan_bytes_after);
  assert.equal(withBudget(result, "0%").rewrite_bytes, 0);
});

test("bad input throws an error that names it", () => {
  assert.throws(() => plan({ ...inputs, budget: "lots" }), /`lots` is not a budget/);
  assert.throws(() => plan({ ...inputs, fileBytes: 1 }), /unknown option fileBytes/);
  assert.throws(() => plan({ log: inputs.log }), /needs the statistics/);
});

test("the packed package installs, type-checks and plans", () => {
  const run = (program, ...args) => execFileSync(program, args, { cwd: scratch, encoding: "utf8" });
  file("package.json", { type: "module" });
  const packed = run("npm", "pack", "--silent", join(ROOT, "npm")).trim();
  run("npm", "install", "--offline", "--no-audit", packed);
  file(
    "use.ts",
    `import { type Plan, plan } from "lakeplan";
     const result: Plan = plan({ ...${JSON.stringify(inputs)}, engine: "spark" });
     console.log(result.tables.map((table) => table.action).join());
     // @ts-expect-error: no such engine
     export const never = () => plan({ log: "", statistics: "", engine: "abacus" });`,
  );
  run(join(ROOT, "node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "use.ts");
  assert.equal(run("node", "use.js").trim(), "rewrite,rewrite,rewrite");
});
