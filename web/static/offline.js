// Serves the site from the network where it can, and otherwise from the last visit.

const CACHE = `lakeplan ${registration.scope}`;
const FILES = [
  "./",
  "icon.svg",
  "style.css",
  "start-page.js",
  "page.js",
  "page_bg.wasm",
  "start-worker.js",
  "worker.js",
  "worker_bg.wasm",
];

addEventListener("install", (event) => {
  skipWaiting();
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(FILES)));
});

addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("fetch", (event) => {
  const path = new URL(event.request.url).pathname.replace(/index\.html$/, "");
  const file = FILES.find((name) => new URL(name, registration.scope).pathname === path);
  if (file) event.respondWith(newest(file));
});

async function newest(file) {
  const cache = await caches.open(CACHE);
  try {
    // Revalidated, so that a new page never meets an old worker.
    const response = await fetch(file, { cache: "no-cache" });
    if (response.ok) cache.put(file, response.clone());
    return response;
  } catch {
    return (await cache.match(file)) ?? Response.error();
  }
}
