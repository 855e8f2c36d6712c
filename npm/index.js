import { readFileSync } from "node:fs";
import * as planner from "./wasm/planner.js";

planner.initSync({ module: readFileSync(new URL("./wasm/planner_bg.wasm", import.meta.url)) });

const OPTIONS = [
  "engine",
  "method",
  "metric",
  "budget",
  "storageBudget",
  "fileSize",
  "horizon",
  "discount",
  "pins",
  "allowReplace",
  "fitted",
  "schema",
];

function bytes(name, input) {
  if (input instanceof Uint8Array) return input;
  if (input === undefined || input === null) throw new TypeError(`plan() needs the ${name}`);
  return new TextEncoder().encode(typeof input === "string" ? input : JSON.stringify(input));
}

export function plan({ log, statistics, ...options }) {
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown) throw new TypeError(`unknown option ${unknown}; use: ${OPTIONS.join(", ")}`);
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const inputs = [bytes("log", log), bytes("statistics", statistics)];
  return JSON.parse(planner.plan(...inputs, Object.fromEntries(given)));
}

export function withBudget(plan, budget) {
  return JSON.parse(planner.with_budget(JSON.stringify(plan), budget?.toString()));
}

export function ddl(plan) {
  return planner.script(JSON.stringify(plan), false);
}

export function dbt(plan) {
  return planner.script(JSON.stringify(plan), true);
}

export function link(plan, { page = "http://127.0.0.1:8080/", title = "", disguise = false } = {}) {
  return `${page}#${planner.fragment(JSON.stringify(plan), title, disguise)}`;
}

export function openLink(link) {
  return JSON.parse(planner.open(link));
}
