// Serves the built site under a sub-path, as a static host would.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const DIST = join(ROOT, "dist");
const FOLDER = "/some/path/";
const TYPES = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/** `served` collects every file that was sent. Those that match `withheld` are not found. */
export async function serve({ withheld } = {}) {
  const served = [];
  const server = createServer(async (request, response) => {
    const name = request.url === FOLDER ? "index.html" : basename(request.url);
    const isOffered = request.url.startsWith(FOLDER) && !withheld?.test(name);
    const body = isOffered && (await readFile(join(DIST, name)).catch(() => {}));
    if (body) served.push(body);
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(name)] ?? "text/plain" });
    response.end(body || "not found");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${server.address().port}${FOLDER}`, served, stop };
}
