// Finds and starts Chromium. Run as a script, it fails where there is none.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

function find() {
  const folders = process.env.PATH.split(delimiter);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  const places = [process.env.CHROMIUM, ...onPath, ON_MACOS, chromium.executablePath()];
  return places.find((place) => place && existsSync(place));
}

export function launch() {
  return chromium.launch({ executablePath: find(), args: ["--disable-gpu", "--disable-quic"] });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) process.exitCode = find() ? 0 : 1;
