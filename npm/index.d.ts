export type Engine = "spark" | "spark3" | "databricks" | "trino" | "athena" | "duckdb";

/** A file's content, or the JSON that it would hold. */
export type Input = string | Uint8Array | object;

export interface PlanOptions {
  /** A query log in any format that lakeplan reads, compressed or not. */
  log: Input;
  /** What `lakeplan stats` writes, or `CREATE TABLE` text. */
  statistics: Input;
  engine?: Engine;
  method?: "replay" | "paper-greedy" | "paper-exact";
  metric?: "columns" | "files";
  /** The most to rewrite, such as `40%` or `500GB`. */
  budget?: string;
  /** The most that the tables may grow. */
  storageBudget?: string;
  /** Such as `128MB`. Without it, the planner chooses for each table. */
  fileSize?: string;
  /** In weeks. */
  horizon?: number;
  /** A rate per week. */
  discount?: number;
  /** `table` keeps a table as it is, and `table=liquid(a, b)` gives it a layout. */
  pins?: string[];
  /** Tables that may be replaced, which changes their id and stops their streams. */
  allowReplace?: string[];
  /** Also try trees of cuts fitted to the log. Their values are in the plan, and in no link. */
  fitted?: boolean;
  /** `catalog.schema` or `schema`, for table names that have none. */
  schema?: string;
}

export interface Layout {
  kind:
    | "none"
    | "compact"
    | "partition"
    | "liquid"
    | "zorder"
    | "sort"
    | "hilbert"
    | "range-zorder"
    | "fitted";
  columns: string[];
  file_bytes?: number;
}

export interface TablePlan {
  name: string;
  action: "keep" | "rewrite";
  reason: string;
  layout: Layout;
  rewrite_bytes: number;
  scan_bytes_before: number;
  scan_bytes_after: number;
}

/** The same as `plan.json`. Scan bytes are totals over the log. */
export interface Plan {
  version: number;
  scan_bytes_before: number;
  scan_bytes_after: number;
  scan_bytes_after_range: [number, number];
  rewrite_bytes: number;
  npv_bytes: number;
  payback_days: number | null;
  tables: TablePlan[];
  frontier: { rewrite_bytes: number; scan_bytes_after: number; npv_bytes: number }[];
  queries: { total: number; understood: number };
  assumptions: string[];
}

/** Runs on the calling thread. Throws where an input cannot be read. */
export function plan(options: PlanOptions): Plan;

/** The same plan under another budget, or under none, without planning again. */
export function withBudget(plan: Plan, budget?: string): Plan;

export function ddl(plan: Plan): string;

export function dbt(plan: Plan): string;

/** A link to the page, holding names and totals only. */
export function link(
  plan: Plan,
  options?: { page?: string; title?: string; disguise?: boolean },
): string;

export function openLink(link: string): Plan;
