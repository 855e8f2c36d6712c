import start from "./page.js";

await start();
document.getElementById("loading").remove();
// Absent where the page is served without TLS from another machine.
await navigator.serviceWorker?.register("offline.js");
