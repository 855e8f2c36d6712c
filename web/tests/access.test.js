import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import axe from "axe-core";
import { shop } from "./support/fixtures.js";
import { click, exportedPlan, open, settled, text, visit } from "./support/page.js";
import { serve } from "./support/site.js";

const SCREENS = {
  "light and wide": { colorScheme: "light" },
  "dark, on a dense phone": {
    colorScheme: "dark",
    viewport: { width: 360, height: 740 },
    deviceScaleFactor: 3,
  },
};

async function check(page, where) {
  await settled(page);
  const { violations } = await page.evaluate(() =>
    axe.run({ preload: false, resultTypes: ["violations"] }),
  );
  const faults = violations.map(({ id, nodes }) => `${where}: ${id} at ${nodes[0].html}`);
  assert.deepEqual(faults, []);
  const spare = await page.evaluate(() => innerWidth - document.documentElement.scrollWidth);
  assert.ok(spare >= 0, `${where} scrolls sideways`);
}

for (const [name, screen] of Object.entries(SCREENS)) {
  test(`${name}: axe finds nothing, and nothing overflows`, async (t) => {
    const page = await visit(t, { ...screen, prepare: axe.source });
    await page.getByLabel("Use fitted layouts").check();
    await settled(page);
    await page.getByRole("button", { name: "See its cuts" }).first().click();
    for (const more of await page.locator(".more > summary").all()) await more.click();
    await check(page, "the plan");
    const [pixels, width] = await page.locator("canvas").evaluate((c) => [c.width, c.clientWidth]);
    assert.equal(pixels, width * (screen.deviceScaleFactor ?? 1));
    for (const dialog of ["Share", "Session"]) {
      await click(page, dialog);
      await check(page, dialog);
      await page.keyboard.press("Escape");
    }
    await open(page, shop().log);
    await check(page, "a log alone");
    await page.getByRole("link", { name: "Learn" }).click();
    await settled(page);
    for (const link of await page.getByLabel("Lessons").getByRole("link").all()) {
      await link.click();
      await check(page, await link.innerText());
    }
    await page.getByRole("link", { name: "Open it as a student" }).click();
    await check(page, "an exercise");
  });
}

test("the theme can be switched, and is remembered", async (t) => {
  const page = await visit(t, { colorScheme: "light" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await click(page, "Dark theme");
  await page.reload();
  await settled(page);
  assert.notEqual(await background(), light);
});

test("the keyboard alone moves the budget, selects a table and shares", async (t) => {
  const page = await visit(t);
  const tabTo = async (target) => {
    for (
      let presses = 0;
      !(await target.evaluate((it) => it === document.activeElement));
      presses++
    ) {
      assert.ok(presses < 80);
      await page.keyboard.press("Tab");
    }
  };
  await tabTo(page.getByRole("button", { name: "Share" }));
  await page.keyboard.press("Enter");
  await tabTo(page.getByRole("button", { name: "Copy link" }));
  await page.keyboard.press("Escape");
  await tabTo(page.getByLabel("Rewrite budget"));
  await page.keyboard.press("Home");
  assert.equal(await text(page, "#answer h2"), "This budget buys no rewrite");
  await tabTo(page.getByRole("button", { name: "orders", exact: true }));
  await page.keyboard.press("Enter");
  assert.equal(await text(page, "#why h2"), "Why: orders");
});

test("it plans offline after the first visit", async (t) => {
  const server = await serve();
  t.after(server.stop);
  const page = await visit(t, { address: server.url });
  await page.evaluate(() => navigator.serviceWorker.ready);
  server.stop();
  await page.reload();
  await settled(page);
  await open(page, ...Object.values(shop()));
  assert.match(await text(page, "#answer h2"), /of 3 tables/);
});

test("the first view needs at most 1.5 MB gzipped, and previews the real plan", async (t) => {
  const server = await serve({ withheld: /worker/ });
  t.after(server.stop);
  const page = await visit(t, { address: server.url, serviceWorkers: "block" });
  await page.locator("#ddl", { hasText: "CLUSTER BY" }).waitFor();
  const total = server.served.reduce((sum, body) => sum + gzipSync(body).length, 0);
  assert.ok(total <= 1_500_000, `${total} bytes`);

  const [preview, real] = [await exportedPlan(page), await exportedPlan(await visit(t))];
  const gap = Math.abs(preview.scan_bytes_after - real.scan_bytes_after) / real.scan_bytes_before;
  assert.ok(gap < 0.05, "renew web/src/preview.txt");
});
