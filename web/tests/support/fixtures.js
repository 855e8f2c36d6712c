// Inputs for the tests, and the command line to check the page against.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "./site.js";

const BINARY = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"), "release", "lakeplan");

export const scratch = mkdtempSync(join(tmpdir(), "lakeplan-web-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export function lakeplan(...args) {
  const options = { encoding: "utf8", maxBuffer: 1 << 28, stdio: ["ignore", "pipe", "pipe"] };
  return execFileSync(BINARY, args, options);
}

export function file(name, content) {
  const path = join(scratch, name);
  writeFileSync(path, content.constructor === Object ? JSON.stringify(content) : content);
  return path;
}

export function jsonLines(records) {
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}

/** A table at Summary level, with whole-number columns. */
export function table(name, gigabytes, columns) {
  const column = (name) => ({ name, type: "long", min: 0, max: 999_999, distinct: 1_000_000 });
  return { name, rows: gigabytes * 1e7, bytes: `${gigabytes}GB`, columns: columns.map(column) };
}

/** A week of queries, each made by `sql` from a range of keys. */
export function week(sql, { count = 20, first = 2, ...fields } = {}) {
  return Array.from({ length: 7 }, (_, day) => ({
    sql: sql(`BETWEEN ${day * 120_000} AND ${day * 120_000 + 9000}`),
    time: new Date(Date.UTC(2026, 10, first + day, 9)).toISOString(),
    count,
    ...fields,
  }));
}

export const SHOP_TABLES = [
  table("orders", 90, ["id", "customer_id", "day"]),
  table("items", 300, ["order_id", "product_id", "price"]),
  table("customers", 20, ["id", "region"]),
];

export const BY_ORDER = (range) =>
  `SELECT * FROM orders o JOIN items i ON o.id = i.order_id WHERE o.id ${range}`;

export const SHOP_QUERIES = [
  ...week(BY_ORDER),
  ...week((range) => `SELECT * FROM items WHERE product_id ${range}`, { count: 6 }),
  ...week((range) => `SELECT * FROM customers WHERE region ${range}`),
];

export function shop() {
  return {
    log: file("shop.jsonl", jsonLines(SHOP_QUERIES)),
    statistics: file("shop-stats.json", { version: 1, tables: SHOP_TABLES }),
  };
}

/** Tables in stars of ten, each joined to its hub and filtered. */
export function many(count) {
  const name = (number) => `warehouse.subject_${number}`;
  const numbers = Array.from({ length: count }, (_, number) => number);
  const tables = numbers.map((n) => table(name(n), 5 + ((n * 37) % 400), ["id", "hub_id", "day"]));
  const queries = numbers.flatMap((n) => {
    const join = `${name(n)} t JOIN ${name(n - (n % 10))} hub ON t.hub_id = hub.id`;
    return week((range) => `SELECT * FROM ${join} WHERE t.day ${range}`, { count: 3 + (n % 17) });
  });
  return {
    log: file(`many-${count}.jsonl`, jsonLines(queries)),
    statistics: file(`many-${count}.json`, { version: 1, tables }),
  };
}
